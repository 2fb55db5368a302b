"""The people whose choices can be compared between a deception task and its control."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dyadecode.analyses.context import Analysis
from dyadecode.analyses.nulls import nulls_for, questions_lost
from dyadecode.analyses.transfer import smallest_p_note
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.relabel import Given, Hand, HandByBlock
from dyadecode.evaluate.result import Exclusion
from dyadecode.evaluate.splits import people_recur
from dyadecode.models.corrections.choices import CONTROL
from dyadecode.models.linear import LinearModel, LogisticMaps
from dyadecode.models.tpls.grid import TPLSGrid
from dyadecode.runtime.errors import DesignError, InputError

TASKS = ("deception", "control")
ONE_SIDED = 0.1
"""Lee et al. (2024) exclude anyone who made either choice less often than this, in either task."""

FEWEST_DYADS = 3

_PLAYER = ["dyad", "deceiver"]
_MODELS = {"tpls": TPLSGrid, "logistic": LogisticMaps}


def task_of(trials: pd.DataFrame) -> pd.Series:
    """Return each trial's task in lower case. Without the column, all are of the deception task."""
    return trials.get("task", pd.Series(TASKS[0], trials.index)).str.casefold()


def has_control(trials: pd.DataFrame) -> bool:
    """Tell whether any trial is of the control task."""
    return bool((task_of(trials) == "control").any())


def require_control(trials: pd.DataFrame) -> None:
    """Refuse trials without a control task."""
    if not has_control(trials):
        raise DesignError(
            "Telling lies from a confound needs a control task: a task column that is deception "
            "or control, and trials of both."
        )


def selfish_rates(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the share of label 1, with a row for each dyad and deceiver and a column per task."""
    rates = trials.assign(task=task_of(trials)).groupby([*_PLAYER, "task"], sort=False)["label"]
    return rates.mean().unstack(sort=False).reindex(columns=list(TASKS))


def two_sided_choosers(data: Data, one_sided: float = ONE_SIDED) -> tuple[Data, list[Exclusion]]:
    """Keep those who made both choices in both tasks, and raise control labels by `CONTROL`.

    The rule treats both labels and both tasks alike, so it is the same under every null.
    """
    trials, task = data.trials, task_of(data.trials)
    known = task.isin(TASKS)
    excluded = [
        Exclusion(what=f"{count} trials of the task {name!r}", reason="not deception or control")
        for name, count in task[~known].fillna("").value_counts().items()
    ]
    rates = selfish_rates(trials[known])
    faults = {player: next(_faults(own, one_sided), None) for player, own in rates.iterrows()}
    for (dyad, person), fault in faults.items():
        if fault:
            what = person if person == dyad else f"dyad {dyad}, deceiver {person}"
            excluded.append(Exclusion(what=what, reason=fault))
    sound = [player for player, fault in faults.items() if not fault]
    kept = known & pd.MultiIndex.from_frame(trials[_PLAYER]).isin(sound)
    labels = data.labels + CONTROL * (task == "control").to_numpy(np.int8, na_value=0)
    return data.assign(label=labels, task=task).select(rows=kept), excluded


def check_one_sided(one_sided: float) -> None:
    """Refuse a threshold that is not a share below one half."""
    if not 0 <= one_sided < 0.5:
        raise InputError(f"one_sided is a share from 0 to below 0.5, such as 0.1, not {one_sided}.")


def usable_trials(data: Data, one_sided: float) -> tuple[Data, list[Exclusion]]:
    """Return `two_sided_choosers`, or without a control task the deception trials of everyone."""
    if has_control(data.trials):
        data, excluded = two_sided_choosers(data, one_sided)
    else:
        data, excluded = data.select(rows=task_of(data.trials).isin(TASKS)), []
    # Holding out a dyad must leave enough for inner folds.
    if (n_dyads := data.trials["dyad"].nunique()) < FEWEST_DYADS:
        reasons = "; ".join(dict.fromkeys(entry["reason"] for entry in excluded))
        raise DesignError(
            f"This analysis needs at least {FEWEST_DYADS} dyads, or people recorded alone, but "
            f"{n_dyads} can be used." + (f" Left out: {reasons}." if reasons else "")
        )
    return data, excluded


@dataclass(frozen=True)
class Hands:
    """H1's hand nulls, what each loses of the link with questions, and notes on the schedule."""

    labellings: Sequence[Given] = ()
    lost: Sequence[float] = ()
    notes: Sequence[str] = ()


def deception_hands(data: Data, n: int, seed: int) -> Hands:
    """Return H1's hand nulls on the deception trials, with the control task's labels kept."""
    rows = data.labels < CONTROL
    own = data.select(rows=rows)
    nulls, notes = nulls_for(own, "dyad", n, seed)
    hands = [null for null in nulls.values() if isinstance(null, Hand | HandByBlock)]
    labellings = []
    for hand in hands:
        labels = np.repeat(data.labels[:, None], n, axis=1)
        labels[rows] = hand(own)
        labellings.append(Given(labels))
    return Hands(labellings, questions_lost(own, hands), notes)


def swap_units(data: Data) -> list[str]:
    """Name each column whose groups swap their labels as one. A test must beat all these swaps.

    Where people play in several dyads, a swap by dyad breaks up a person's own signature and a swap
    by person breaks up a dyad's, so either null alone can be too narrow.
    """
    return ["dyad", "deceiver"] if people_recur(data) else ["dyad"]


def fewest_swaps(data: Data, permutations: int) -> int:
    """Count the labellings of the smallest swap null. A few groups allow only a few patterns."""
    return min(permutations, *(2 ** data.trials[by].nunique() - 1 for by in swap_units(data)))


def reach_note(data: Data, permutations: int) -> list[str]:
    """Say so if the swaps are too few for any test to reach significance."""
    if not permutations:
        return []
    by = min(swap_units(data), key=lambda by: data.trials[by].nunique())
    n_swaps, n_groups = fewest_swaps(data, permutations), data.trials[by].nunique()
    return smallest_p_note(n_swaps, permutations, n_groups, f"{by}s")


def linear_model(analysis: Analysis) -> LinearModel:
    """Return the chosen model in the form that shows its weights."""
    name = analysis.settings["model"]
    if name not in _MODELS:
        raise DesignError(
            f"This analysis works on a model's weights, so it takes --model {' or '.join(_MODELS)},"
            f" not {name}."
        )
    model: LinearModel = _MODELS[name](analysis.preparation())
    return model


def _faults(rates: pd.Series, one_sided: float) -> Iterator[str]:
    for task, rate in rates.items():
        rarer = round(min(rate, 1 - rate), 9)
        if np.isnan(rate):
            yield f"no trials of the {task} task"
        elif rarer == 0 or rarer < one_sided:
            share = f"over {1 - one_sided:.0%}" if one_sided else "all"
            yield f"the same choice in {share} of the {task} task's trials"
