"""The published analysis of the signalling games (Lee et al., 2024)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import stats

from dyadecode.analyses import choosers
from dyadecode.analyses.confound.analysis import compare_corrections
from dyadecode.analyses.confound.behaviour import without_brain
from dyadecode.analyses.context import Analysis, Options, open_analysis
from dyadecode.analyses.searchlight.analysis import map_spheres
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.result import Result, Unit
from dyadecode.pipeline.sources import load_sources
from dyadecode.study.columns import describe_columns, voxel_names
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study

# The tolerances are the rounding of the published figures.
_BEHAVIOUR: dict[str, dict[str, float]] = {
    "n_people": {"value": 33, "tolerance": 0.5},
    "selfish_rate_deception": {"value": 0.546, "tolerance": 0.0005},
    "selfish_rate_control": {"value": 0.619, "tolerance": 0.0005},
    "rate_difference": {"value": -0.073, "p": 0.0074, "tolerance": 0.001},
    "rate_correlation": {"value": 0.28, "p": 0.11, "tolerance": 0.005},
}
# Where our result holds each neural figure, and what was published.
_NEURAL: dict[str, tuple[str, dict[str, Any]]] = {
    "naive_subject_accuracy": (
        "confound/naive/subject_accuracy",
        {"value": 0.788, "p_below": 0.001},
    ),
    "naive_auroc": ("confound/naive/deception", {"value": 0.566, "p": 0.004}),
    "naive_subject_correlation": (
        "confound/naive/subject_correlation",
        {"value": 0.39, "p": 0.021},
    ),
    "naive_control_correlation": ("confound/naive/correlation", {"value": 0.084, "p": 0.014}),
    "naive_subject_control": ("confound/naive/subject_control_accuracy", {"value": 0.697}),
    "naive_control_auroc": ("confound/naive/control", {"value": 0.554}),
    "subject_task_difference": (
        "confound/naive/subject_deception_minus_control",
        {"value": 0.091, "p": 0.45},
    ),
    "auroc_task_difference": (
        "confound/naive/deception_minus_control",
        {"value": 0.012, "p": 0.71},
    ),
    "dual_goal_correlation": ("confound/dual_goal/correlation", {"value": -0.0067, "p": 0.85}),
    "dual_goal_auroc": ("confound/dual_goal/deception", {"value": 0.560, "p": 0.01}),
    "dual_goal_high_confound": ("confound/dual_goal/high_confound", {"value": 0.533, "p": 0.0177}),
    **{
        f"dual_goal_over_{other}": (
            f"confound/dual_goal/high_confound/minus_{other}",
            {"p_below": 0.05},
        )
        for other in ("region_removal", "relabel", "regress_out")
    },
    "searchlight_control": ("searchlight/overgeneralisation", {"p": 0.003}),
    **{
        f"voxels_generalising_at_{limit:g}": (
            f"searchlight/overgeneralisation/share_at_{limit:g}",
            {"value": share},
        )
        for limit, share in {0.05: 0.18, 0.1: 0.28, 0.2: 0.39, 0.5: 0.66, 0.8: 0.88}.items()
    },
}
_CHANCE = {"auroc": 0.5, "accuracy": 0.5}
_OUR_P = (
    "Our p for the decoders comes from refitted permutations. The table paper_t_tests has t-tests "
    "over held-out people, for comparison only: they reject about 15% of null studies."
)


def reproduce_signalling(study: Study, **options: Unpack[Options]) -> Result:
    """Repeat the behavioural analysis and, if the preprocessed images are there, the neural one."""
    sources = load_sources(study)
    with open_analysis(replace(study, table=_events(sources)), options, all_tasks=True) as analysis:
        result = _behaviour(analysis)
        files = list(sources.recordings["file"])
        if absent := [name for name in files if not Path(name).is_file()]:
            note = (
                f"The {len(_NEURAL)} neural figures (the decoders, the corrections and the "
                f"searchlight) were not computed: {len(absent)} of {len(files)} preprocessed runs "
                f"are missing, such as {study.relative(absent[0])}. docs/fmri.md tells how to "
                "download the images and run fMRIPrep."
            )
            parts = dict(_neural_parts(Result(analysis="reproduce")))
            return analysis.finish(replace(result, parts=result.parts | parts, notes=[note]))
        analysis = replace(analysis, study=study)
        return analysis.finish(_with_brains(result, analysis))


def _events(sources: Sources) -> FeatureTable:
    """Stand the trials in for a feature table, so that they are selected as in any analysis."""
    assert sources.trials is not None
    blank = np.zeros((len(sources.trials), 1), np.float32)
    data = Data(sources.trials, blank, describe_columns(voxel_names([0])))
    return FeatureTable(data, [], sources.notes, sources.input_hashes)


def _behaviour(analysis: Analysis) -> Result:
    choosers.require_control(analysis.data.trials)
    data, excluded = choosers.usable_trials(analysis.data, choosers.ONE_SIDED)
    rates = choosers.selfish_rates(data.trials.assign(label=data.labels % 2))
    deception, control = rates["deception"], rates["control"]
    sizes = data.trials.groupby("dyad", sort=False).size()

    def averaged(statistic: str, values: pd.Series) -> dict[str, Any]:
        units = [
            Unit(dyad=dyad, value=float(value), n_trials=int(sizes[dyad]))
            for (dyad, _), value in values.items()
        ]
        return {"statistic": statistic, "value": float(values.mean()), "units": units}

    def tested(test: Any) -> dict[str, Any]:
        return {"p": float(test.pvalue), "ci": tuple(map(float, test.confidence_interval()))}

    paired, related = stats.ttest_rel(deception, control), stats.pearsonr(deception, control)
    difference = averaged("rate_difference", deception - control) | tested(paired)
    found = {
        "n_people": {"statistic": "people", "value": len(rates)},
        "selfish_rate_deception": averaged("proportion", deception),
        "selfish_rate_control": averaged("proportion", control),
        "rate_difference": difference | {"settings": {"t": paired.statistic, "df": paired.df}},
        "rate_correlation": {"statistic": "correlation", "value": float(related.statistic)}
        | tested(related),
    }
    return Result(
        analysis="reproduce",
        **difference,
        n_trials=len(data.labels),
        conclusion=(
            f"{len(rates)} people chose selfishly in {deception.mean():.1%} of the deception game "
            f"against {control.mean():.1%} of the control game (p = {paired.pvalue:.2g}), and the "
            f"two rates correlate at r = {related.statistic:.2f} (p = {related.pvalue:.2g})."
        ),
        excluded=excluded,
        parts={
            name: _beside(Result(analysis=name, **found[name]), published)
            for name, published in _BEHAVIOUR.items()
        },
        baselines=without_brain(data),
        tables={"selfish_rates": rates.reset_index()},
    )


def _with_brains(result: Result, analysis: Analysis) -> Result:
    whole = compare_corrections(analysis, as_published=True)
    spheres = map_spheres(analysis, singly=True)
    full = Result(analysis="reproduce", parts={"confound": whole, "searchlight": spheres})
    parts = dict(_neural_parts(full))
    notes = [_OUR_P, *whole.notes]
    if "overgeneralisation" not in spheres.parts:
        notes.append("The searchlight has no significant voxel whose generalisation could count.")
    tables = {"paper_t_tests": _paper_t_tests(parts), **whole.tables, **spheres.tables}
    return replace(
        result,
        parts=result.parts | parts,
        notes=notes,
        tables=result.tables | tables,
        conclusion=f"{result.conclusion} {whole.conclusion}",
    )


def _neural_parts(full: Result) -> Iterator[tuple[str, Result]]:
    missing = Result(analysis="missing")
    for name, (path, published) in _NEURAL.items():
        part = reduce(lambda result, key: result.parts.get(key, missing), path.split("/"), full)
        yield name, _beside(replace(part, analysis=name, parts={}), published)


def _beside(part: Result, published: dict[str, Any]) -> Result:
    if part.value is not None and "value" in published:
        published = published | {"difference": part.value - published["value"]}
        if "tolerance" in published:
            published["within_tolerance"] = abs(published["difference"]) <= published["tolerance"]
    return replace(part, published=dict(published))


def _paper_t_tests(parts: dict[str, Result]) -> pd.DataFrame:
    rows = []
    for name, part in parts.items():
        values = np.array([unit["value"] for unit in part.units], dtype=float)
        if len(values) and np.nanstd(values) > 1e-6:
            chance = _CHANCE.get(part.statistic or "", 0.0)
            test = stats.ttest_1samp(values, chance, nan_policy="omit")
            rows.append({"result": name, "t": test.statistic, "p_for_comparison": test.pvalue})
    return pd.DataFrame(rows)
