"""The synchrony analysis: the difference between lies and truths, and two tests of surrogates."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Unpack

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from dyadecode.analyses import baselines
from dyadecode.analyses.context import Analysis, Options, open_analysis
from dyadecode.analyses.synchrony import wording
from dyadecode.analyses.synchrony.contrasts import (
    Contrast,
    labels_follow_order,
    lie_minus_truth,
    mean_by_dyad,
    repeats_questions,
)
from dyadecode.analyses.synchrony.family import Cell, Family, beating_all, strongest
from dyadecode.analyses.synchrony.surrogates import KINDS, alike_trials, measure_trials
from dyadecode.eeg.synchrony import MEASURES, Pairs
from dyadecode.evaluate.data import Data, Values
from dyadecode.evaluate.result import Exclusion, Result
from dyadecode.evaluate.strata import LEVELS, WIDTH
from dyadecode.pipeline.epochs import has_signals, paired_sessions
from dyadecode.runtime.errors import DesignError, InputError, suggest
from dyadecode.study.signal_settings import BANDS
from dyadecode.study.study import StudyLike


def synchrony(
    study: StudyLike,
    *,
    pairs: Pairs = "matched",
    bands: str | Sequence[str] = tuple(BANDS),
    measures: str | Sequence[str] = tuple(MEASURES),
    **options: Unpack[Options],
) -> Result:
    """Test whether the partners' brains keep time differently during lies, and at all.

    Parameters
    ----------
    study : path
        A manifest or its folder, with both partners' EEG.
    pairs : "matched" | "all" | sequence of (str, str)
        The channel pairs to average: each site with the same site, every pair, or the listed
        pairs of a deceiver's and an observer's channel.
    bands, measures : str | sequence of str
        The family that p is corrected over. By default, four bands and five measures.
    **options
        As for `h1`. Nothing is fitted, so ``model`` and ``brain`` have no effect, and
        ``permutations`` only when it is 0.

    Returns
    -------
    Result
        The lie-minus-truth difference in the band and measure with the strongest evidence, by a
        two-sided sign flip over dyads. `parts` holds each of those, as in ``plv_alpha``, and two
        tests against other trials and other dyads: ``coupling`` asks whether real partners beat
        them, and ``beyond_surrogates`` whether they do so by a margin that depends on the label.
    """
    bands, measures = _chosen("band", bands, BANDS), _chosen("measure", measures, MEASURES)
    with open_analysis(study, options, roles=("deceiver", "observer")) as opened:
        analysis = replace(opened, settings=opened.settings | {"brain": "both", "model": None})
        values, cells, unmeasured = _measure(analysis, pairs, bands, measures)
        data, seed = analysis.data, analysis.seed if analysis.permutations else None
        by_label = partial(lie_minus_truth, data, covariates=analysis.selection.covariates)
        contrast = by_label(values[:, 0])
        if not contrast.dyads:
            raise DesignError(
                "In no dyad can the label be told from trial order, the question and `adjust`."
            )
        of_lying = Family(cells, two_sided=True, seed=seed, circles=_circles(data))
        tests = of_lying.test(contrast, "lie_minus_truth")
        coupling = _beat_surrogates(
            "coupling",
            "that the partners are coupled beyond the stimuli that they share",
            Family(cells, two_sided=False, seed=seed),
            partial(mean_by_dyad, data),
            values,
        )
        beyond = _beat_surrogates(
            "beyond_surrogates",
            "that coupling differs between lies and truths",
            of_lying,
            by_label,
            values,
        )
        result = strongest("synchrony", tests)
        parts = {part.analysis: part for part in (coupling, beyond) if part is not None}
        result = replace(
            result,
            conclusion=wording.on_lying(result, tests.values(), beyond),
            notes=_notes(data, result, coupling),
            excluded=[*unmeasured, *_without_value(data, contrast)],
            parts=parts | tests,
            tables={"levels": _levels(data, values, cells)},
        )
        return analysis.finish(result, pairs=pairs, bands=bands, measures=measures)


def _chosen(kind: str, names: str | Sequence[str], known: Collection[str]) -> list[str]:
    asked = [str(name).lower() for name in ([names] if isinstance(names, str) else names)]
    for name in asked or [""]:
        if name not in known:
            raise InputError(f"There is no {kind} {name!r}. {suggest(name, known)}")
    return [name for name in known if name in asked]


def _measure(
    analysis: Analysis, pairs: Pairs, bands: list[str], measures: list[str]
) -> tuple[Values, list[Cell], list[Exclusion]]:
    """Return values of shape (trials, `KINDS`, cells), the cells, and the bands that do not fit."""
    if not has_signals(analysis.study):
        raise DesignError("Synchrony needs two people's EEG recordings, and the study has none.")
    data, covariates = analysis.data, analysis.selection.covariates
    alike = [name for name in analysis.settings["adjust"] if name not in covariates]
    sessions = paired_sessions(analysis.study, data.trials)
    values = measure_trials(data, sessions, alike_trials(data, alike), pairs, bands)
    fits = np.asarray(np.isfinite(values[:, 0, :, 0]).any(axis=0))
    reason = "it needs a higher sampling rate, or an epoch that holds a whole cycle"
    if not fits.any():
        raise DesignError(f"Synchrony cannot be measured in {' or '.join(bands)}: {reason}.")
    kept = [band for band, fit in zip(bands, fits, strict=True) if fit]
    values = values[:, :, fits][..., [name in measures for name in MEASURES]]
    return (
        values.reshape(len(values), len(KINDS), -1),
        [(measure, band) for band, measure in product(kept, measures)],
        [Exclusion(what=f"band {band}", reason=reason) for band in bands if band not in kept],
    )


def _beat_surrogates(
    name: str, claim: str, family: Family, reduce: Callable[[Values], Contrast], values: Values
) -> Result | None:
    """Test the partner's excess over their own other trials, and over a stranger's excess.

    A stranger's plain synchrony would be no control: partners may simply be alike, as in their
    alpha frequency. The stranger's excess keeps what is left of the stimulus and nothing else.
    """
    partner, other_trials, stranger, strangers_trials = values.transpose(1, 0, 2)
    excess = partner - other_trials
    contrasts = {
        "other_trials": reduce(excess),
        "other_dyads": reduce(excess - (stranger - strangers_trials)),
    }
    tests = {
        key: family.test(contrast, "partner_minus_surrogate")
        for key, contrast in contrasts.items()
        if contrast.dyads
    }
    if not tests:
        return None
    result = strongest(name, beating_all(tests))
    return replace(result, conclusion=wording.on_surrogates(result, claim, 1 + family.two_sided))


def _circles(data: Data) -> dict[str, int]:
    """Number the dyads so that those linked by a shared deceiver have one number."""
    deceives = pd.crosstab(data.trials["dyad"], data.trials["deceiver"])
    _, numbers = connected_components(deceives.to_numpy() @ deceives.to_numpy().T)
    return dict(zip(deceives.index, numbers.tolist(), strict=True))


def _notes(data: Data, result: Result, coupling: Result | None) -> list[str]:
    notes = []
    if coupling is None:
        notes.append("Coupling was not tested: no trial has a like one to serve as its surrogate.")
    else:
        notes.append(coupling.conclusion or "")
        if "other_dyads" not in next(iter(coupling.parts.values())).parts:
            notes.append("No other dyad has matching trials, so other trials are the only control.")
    if (count := result.settings["n_independent"]) < len(result.units):
        notes.append(f"Dyads that share a deceiver count as one, which leaves {count}.")
    blind = baselines.without_brain(data)
    left_open = ["trial_order", *["question"] * (not repeats_questions(data))]
    by_session = (data.trials[WIDTH] == LEVELS.index("person")).any()
    is_strong = any(blind.get(name, 0) >= baselines.STRONG_LINK for name in left_open)
    if by_session or is_strong or labels_follow_order(data):
        notes.append(
            "The labels follow the session, trial order or question, so the plain difference may "
            "be theirs. Rely on beyond_surrogates, which removes it."
        )
    return notes


def _without_value(data: Data, contrast: Contrast) -> list[Exclusion]:
    reason = "its labels cannot be told from trial order, the question and `adjust`"
    lost = [dyad for dyad in data.trials["dyad"].unique() if dyad not in contrast.dyads]
    return [Exclusion(what=f"dyad {dyad}", reason=reason) for dyad in lost]


def _levels(data: Data, values: Values, cells: list[Cell]) -> pd.DataFrame:
    """Tabulate each dyad's plain mean in each cell, by label and by kind of partner."""
    index = pd.MultiIndex.from_tuples(cells, names=["measure", "band"])
    keys = [data.trials["dyad"], data.trials["label"].map({0: "truth", 1: "lie"})]
    means = {
        kind: pd.DataFrame(values[:, number], columns=index)
        .groupby(keys, sort=False)
        .mean()
        .stack(index.names, future_stack=True)
        for number, kind in enumerate(KINDS)
    }
    return pd.DataFrame(means).reset_index()
