"""Which features, bands, channels and scalp regions carry the trace?"""

from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from dyadecode.analyses import baselines
from dyadecode.analyses.conclusions import conclude
from dyadecode.analyses.context import Options, open_analysis
from dyadecode.analyses.families import corrected_tests, output
from dyadecode.analyses.importance.patterns import activation_patterns
from dyadecode.analyses.importance.scalp import locate
from dyadecode.analyses.transfer import Transfer, side_by_side, strata_of, transfer
from dyadecode.eeg.channels import load_montage
from dyadecode.evaluate.core import FIRST
from dyadecode.evaluate.data import Rows
from dyadecode.evaluate.inference import ALPHA
from dyadecode.evaluate.result import Result
from dyadecode.models.column_sets import ColumnSets
from dyadecode.models.left_out import LeftOut
from dyadecode.runtime.errors import DesignError
from dyadecode.study.study import StudyLike

KINDS = ("feature", "band", "channel", "region")
MOST_SETS = 1000

_HOW_TO_READ = (
    "Sets are ranked by their AUROC alone, the significant ones first. Leaving one out costs "
    "little if others repeat it, and can cost much if it only helps to cancel noise."
)

Sets = dict[tuple[str, str], Rows]


def importance(study: StudyLike, *, split: str = "dyad", **options: Unpack[Options]) -> Result:
    """Score each feature, band, channel and scalp region alone and left out, on held-out dyads.

    Parameters
    ----------
    study : path | DataFrame
        A manifest, a folder that holds data_manifest.yaml, or a feature table.
    split : "dyad" | "question"
        What is held out. Holding out questions says nothing about new people.
    **options
        ``permutations``, ``seed``, ``model``, ``brain``, ``where``, ``adjust``, ``jobs`` and
        ``scheduler``; see `Options`.

    Returns
    -------
    Result
        The AUROC of the model of all columns. ``parts["channel"]`` holds each channel's AUROC
        alone, best first, and so do ``feature``, ``band`` and ``region``. Each has a part
        ``left_out``: the AUROC that is lost without it. `p` is corrected over the sets of all
        kinds. The tables are ``importance``, ``patterns`` and ``positions``.
    """
    with open_analysis(study, options, by=strata_of(split)) as analysis:
        data, opened = analysis.data, analysis.study
        channels = data.columns["channel"].dropna().unique()
        places = locate(channels, load_montage(opened.manifest.montage, opened.root))
        sets = _column_sets(data.columns, places["region"])
        test = partial(
            transfer, data, permutations=analysis.permutations, seed=analysis.seed, split=split
        )
        learner, columns = analysis.learner(), list(sets.values())
        left_out = test(LeftOut(learner, columns), keep=FIRST, description="Sets left out")
        alone = test(ColumnSets(learner, columns), description="Sets alone")
        found = side_by_side([left_out, alone])
        assert found.scores is not None
        kinds = _rank(found, sets)
        whole = conclude(found.test("importance"), "a trace of lying in all features together")
        notes = [*found.notes, _HOW_TO_READ]
        if split == "dyad":
            notes += baselines.confound_notes(data, baselines.without_brain(data))
        if unplaced := [name for name in channels if name not in places.index]:
            notes.append(
                f"{len(unplaced)} of {len(channels)} channels, such as {unplaced[0]}, are in no "
                "region and on no map. To place them, set the manifest's montage."
            )
        result = replace(
            whole,
            conclusion=f"{whole.conclusion} {_leaders(kinds)}",
            notes=notes,
            parts=kinds,
            tables={
                "importance": _table(kinds),
                "patterns": activation_patterns(data, found.scores[:, 0], analysis.preparation()),
                "positions": places.rename_axis("channel").reset_index(),
            },
        )
        return analysis.finish(result, split=split)


def _column_sets(columns: pd.DataFrame, regions: pd.Series) -> Sets:
    """Group the columns in every way that divides them. Each head has its own channels."""
    if columns["voxel"].notna().any():
        raise DesignError(
            "importance is for EEG features. To place an fMRI trace, run searchlight."
        )
    keys = columns.assign(region=columns["channel"].map(regions).astype(object))
    if columns["role"].nunique() > 1:
        for kind in ("channel", "region"):
            keys[kind] = keys["role"].str.cat(keys[kind], sep=" ")
    sets = {
        (kind, str(name)): positions
        for kind in KINDS
        for name, positions in keys.groupby(kind).indices.items()
        if len(positions) < len(columns)
    }
    if not 0 < len(sets) <= MOST_SETS:
        raise DesignError(
            f"importance compares up to {MOST_SETS:,} features, bands, channels and regions, but "
            f"the columns' names give {len(sets):,}. Name them as in x_Fz_mean_w0, with at least "
            "two channels or features."
        )
    return sets


def _rank(found: Transfer, sets: Sets) -> dict[str, Result]:
    names, rest = [" ".join(key) for key in sets], 1 + len(sets)
    alone = corrected_tests(found, names, output(slice(rest, None)))
    lost = corrected_tests(
        found, names, lambda auroc: auroc[..., :1] - auroc[..., 1:rest], "auroc_gain"
    )
    kinds = {kind: Result(analysis=kind) for kind, _ in sets}
    # A confound can lift an AUROC, so significant sets come first. Where sets tie, as at an AUROC
    # of 1, the one that is missed more does.
    merit = {
        key: ((alone[key].p or 1) <= ALPHA, alone[key].value, lost[key].value) for key in names
    }
    for (kind, name), key in sorted(
        zip(sets, names, strict=True),
        key=lambda entry: merit[entry[1]],
        reverse=True,
    ):
        left_out = replace(lost[key], analysis="left_out")
        kinds[kind].parts[name] = replace(alone[key], analysis=name, parts={"left_out": left_out})
    return kinds


def _leaders(kinds: dict[str, Result]) -> str:
    firsts = {kind: next(iter(result.parts.values())) for kind, result in kinds.items()}
    named = [
        f"{kind} {part.analysis} ({part.value:.3f})"
        for kind, part in firsts.items()
        if part.p is None or part.p <= ALPHA
    ]
    if not named:
        return "No feature, band, channel or region is significant alone after correction."
    return f"The best alone, by AUROC: {', '.join(named)}."


def _table(kinds: dict[str, Result]) -> pd.DataFrame:
    rows = []
    for kind, result in kinds.items():
        for name, alone in result.parts.items():
            row: dict[str, object] = {"kind": kind, "name": name}
            for prefix, part in (("alone", alone), ("left_out", alone.parts["left_out"])):
                low, high = part.ci or (np.nan, np.nan)
                row |= {prefix: part.value, f"{prefix}_ci_low": low, f"{prefix}_ci_high": high}
                row[f"{prefix}_p"] = np.nan if part.p is None else part.p
            rows.append(row)
    return pd.DataFrame(rows)
