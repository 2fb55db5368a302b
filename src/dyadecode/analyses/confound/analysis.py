"""The naive decoder and its four corrections, in both tasks (Lee et al., 2024)."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from dyadecode.analyses import choosers
from dyadecode.analyses.confound import behaviour
from dyadecode.analyses.confound.measures import AUROCS, Measured, measure, sweep
from dyadecode.analyses.confound.subjects import subject_level
from dyadecode.analyses.confound.wording import conclusion, notes_on
from dyadecode.analyses.context import Analysis, Options, open_analysis
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.result import Result
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.models.corrections.dual_goal import OMEGAS
from dyadecode.models.corrections.learner import METHODS, Corrections
from dyadecode.pipeline.sources import load_sources
from dyadecode.runtime.errors import InputError
from dyadecode.study.study import StudyLike

CUTOFFS = (0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.99)


def confound(
    study: StudyLike,
    *,
    cutoff: float = CUTOFFS[0],
    one_sided: float = choosers.ONE_SIDED,
    **options: Unpack[Options],
) -> Result:
    """Test whether a lie decoder fires on a control task, before and after four corrections.

    Parameters
    ----------
    study : path | DataFrame
        Any study whose ``task`` column is ``deception`` or ``control``. In the control task,
        label 1 is the confounded (selfish) choice.
    cutoff : float
        Region removal drops the features whose control contrast has a lower p than this.
    one_sided : float
        Exclude whoever made either choice in less than this share of either task's trials.
    **options
        See `Options`. ``model`` is ``tpls`` or ``logistic``.

    Returns
    -------
    Result
        `parts` are ``naive``, ``region_removal``, ``relabel``, ``regress_out`` and ``dual_goal``.
        Each holds the AUROCs ``deception``, ``control`` and ``high_confound``, and what
        docs/fmri.md lists beside them. `value` is dual-goal tuning's deception AUROC, and `p` the
        larger of its deception and high-confound p: a trace of lying must pass both.
    """
    if not 0 <= cutoff <= 1:
        raise InputError(f"cutoff is a p-value from 0 to 1, not {cutoff}.")
    choosers.check_one_sided(one_sided)
    with open_analysis(study, options, all_tasks=True) as analysis:
        if analysis.study.manifest.trials and analysis.study.table is None:
            # A trials table answers at once, where the features might take an hour.
            choosers.require_control(load_sources(analysis.study).trials)
        result = compare_corrections(analysis, cutoff=cutoff, one_sided=one_sided)
        return analysis.finish(result, cutoff=cutoff, one_sided=one_sided)


def compare_corrections(
    analysis: Analysis,
    *,
    cutoff: float = CUTOFFS[0],
    one_sided: float = choosers.ONE_SIDED,
    as_published: bool = False,
) -> Result:
    """Run `confound` on an open analysis.

    `as_published` leaves every dyad out singly, and tests the subject level too.
    """
    choosers.require_control(analysis.data.trials)
    data, excluded = choosers.usable_trials(analysis.data, one_sided)
    learner = Corrections(choosers.linear_model(analysis), cutoff)
    seed, images = analysis.seed, subject_level(analysis, data)
    splits = leave_dyads_out(data, seed=seed, singly=as_published)
    n = analysis.permutations
    hands = choosers.deception_hands(data, 0 if as_published else n, seed)
    trials = measure(
        data, splits, learner, permutations=n, seed=seed, hands=hands, description="Confound"
    )
    subjects = measure(
        images,
        leave_dyads_out(images, seed=seed, singly=as_published),
        learner,
        permutations=analysis.permutations if as_published else 0,
        seed=seed,
        description="Subject level",
    )
    between = {name: trials.between_methods(name) for name in AUROCS}
    parts = {method: _method(method, trials, subjects, between) for method in METHODS}
    deception, high = (parts["dual_goal"].parts[name] for name in ("deception", "high_confound"))
    result = replace(
        deception,
        analysis="confound",
        p=None if deception.p is None or high.p is None else max(deception.p, high.p),
        parts=parts,
        excluded=excluded,
        baselines=behaviour.without_brain(data),
        tables={
            "sweep": sweep(data, splits, replace(learner, cutoffs=CUTOFFS, omegas=(*OMEGAS,))),
            "tuning": learner.describe(data, splits),
        },
    )
    notes = [*choosers.reach_note(data, n), *notes_on(result, data), *hands.notes]
    return replace(result, notes=notes, conclusion=conclusion(result))


def _method(
    method: str,
    trials: Measured,
    subjects: Measured,
    between: dict[str, dict[tuple[str, str], Result]],
) -> Result:
    parts = {}
    for name in AUROCS:
        own = {part.analysis: part for pair, part in between[name].items() if pair[0] == method}
        parts[name] = replace(trials.test(method, name), parts=own)
    high = parts["high_confound"]
    parts["high_confound"] = replace(high, parts=high.parts | _by_order(high, trials.data))
    parts["game_offset"] = trials.test(method, "game_offset")
    parts["correlation"] = trials.test(method, "correlation", "correlation")
    parts["deception_minus_control"] = trials.between_tasks(method)
    by_subject = {
        "subject_accuracy": subjects.test(method, "deception", "accuracy"),
        "subject_control_accuracy": subjects.test(method, "control", "accuracy"),
        "subject_correlation": subjects.test(method, "correlation", "correlation"),
        "subject_deception_minus_control": subjects.between_tasks(method, "accuracy_difference"),
    }
    parts |= {name: replace(part, analysis=name) for name, part in by_subject.items()}
    return Result(analysis=method, parts=parts)


def _by_order(high_confound: Result, data: Data) -> dict[str, Result]:
    """Game and run coincide, so whatever differs between first and second runs enters the score."""
    first = data.trials.groupby("dyad", sort=False)["task"].first()
    parts = {}
    for task in choosers.TASKS:
        units = [unit for unit in high_confound.units if first[unit["dyad"]] == task]
        if values := [unit["value"] for unit in units if unit["value"] is not None]:
            name, value = f"{task}_first", float(np.mean(values))
            parts[name] = Result(analysis=name, statistic="auroc", value=value, units=units)
    return parts
