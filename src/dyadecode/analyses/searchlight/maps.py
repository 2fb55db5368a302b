"""Held-out AUROC maps, and their TFCE test with refitted permutations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyadecode.analyses.choosers import Hands
from dyadecode.evaluate.core import Relabeller, evaluate
from dyadecode.evaluate.data import ABSENT, Data, Labels, Matrix, Rows, Split, Values
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.relabel import Given
from dyadecode.evaluate.scores import Auroc
from dyadecode.evaluate.splits import dyad_names
from dyadecode.evaluate.strata import STRATUM
from dyadecode.fmri.grid import Grid
from dyadecode.fmri.tfce import tfce
from dyadecode.models.corrections.choices import (
    ALTRUISTIC,
    CONTROL,
    LIE,
    SELFISH,
    TRUTH,
    binary,
    testing_only,
)
from dyadecode.models.searchlight import Searchlight
from dyadecode.runtime.parallel import map_tasks

_CHOICES = {"deception": (LIE, TRUTH), "control": (SELFISH, ALTRUISTIC)}
_LARGEST_T = 50.0  # reached only where nearly everyone has the same AUROC
_CELLS_IN_A_TASK = 2**24
_MOST_LABELLINGS_IN_A_TASK = 50
_SECONDS_TO_ENHANCE_A_VOXEL = 4e-7


@dataclass(frozen=True)
class _Job:
    data: Data
    splits: Sequence[Split]
    learner: Searchlight
    grid: Grid
    lead: Values | float = 0.0


def centred(data: Data) -> Data:
    """Centre the voxels within strata. No stratum spans two dyads, so once serves every fold."""
    everything = Split(np.arange(len(data.labels)), {})
    return Data(data.trials, Preparation(scale=False).fit(data, everything).train(), data.columns)


def aurocs(data: Data, splits: Sequence[Split], learner: Searchlight, tasks: list[str]) -> Matrix:
    """Return every dyad's held-out AUROC: (tasks, methods, dyads, spheres)."""
    found = evaluate(data, splits, learner, partial(_score, tasks), description="Searchlight")
    values = found.stack(dyad_names(data))[:, 0].astype(np.float32)
    return values.reshape(*values.shape[:2], -1, len(learner.spheres)).transpose(1, 2, 0, 3)


def control_by_person(data: Data, splits: Sequence[Split], learner: Searchlight) -> Matrix:
    """Regroup the control task's AUROCs by deceiver: (people, spheres), with the dyads' mean.

    A dyad's AUROC weights its deceivers by their pairs. Swapping one person's control labels
    therefore mirrors their row about one half, and changes no other.
    """
    dyads, people, strata = (data.codes(name) for name in ("dyad", "deceiver", STRATUM))
    # Each altruistic trial pairs with every selfish one of its stratum.
    pairs = (data.labels == ALTRUISTIC) * np.bincount(strata, data.labels == SELFISH)[strata]
    apart = []
    for split in splits:
        rows = split.test_rows
        players = data.codes("dyad", "deceiver")[rows]
        numbers = np.unique(players)
        apart.append(Split(split.train, {str(own): rows[players == own] for own in numbers}))
    found = evaluate(data, apart, learner, partial(_score, ["control"]), description="By person")
    gains = np.zeros((people.max() + 1, len(learner.spheres)), np.float32)
    for name, rows in (test for split in apart for test in split.tests.items()):
        if own := pairs[rows].sum():
            share = own / pairs[dyads == dyads[rows[0]]].sum()
            gains[people[rows[0]]] += share * (found.values[name][0, 0] - 0.5)
    return np.asarray(0.5 + gains * len(gains) / (dyads.max() + 1), dtype=np.float32)


def t_map(by_dyad: Matrix) -> Values:
    """Return the t statistic of the AUROC above one half, over the first axis."""
    return _t(_moments(by_dyad), len(by_dyad))


def _moments(by_dyad: NDArray[Any]) -> Values:
    gains = by_dyad - 0.5
    return np.stack([gains.sum(axis=0, dtype=float), np.square(gains, dtype=float).sum(axis=0)])


def _t(moments: Values, n_dyads: int) -> Values:
    mean, square = moments / n_dyads
    error = np.sqrt(np.maximum(square - mean**2, 0) / (n_dyads - 1))
    t = mean / np.maximum(error, 1e-9)
    return np.asarray(np.clip(np.nan_to_num(t), -_LARGEST_T, _LARGEST_T))


def enhance(t: Values, grid: Grid) -> Values:
    """Return the TFCE of one value per column."""
    return tfce(grid.volume(t))[grid.mask]


def null_maxima(
    data: Data,
    splits: Sequence[Split],
    learner: Searchlight,
    grid: Grid,
    hands: Hands,
    swaps: Sequence[Relabeller],
) -> Values:
    """Return each method's largest TFCE under each hand, then swap: (nulls, labellings, methods).

    Hands by position are raised in every sphere, for the reason that `nulls.raised` gives.
    """
    job, relabellers = _Job(data, splits, learner, grid), [*hands.labellings, *swaps]
    nulls = [relabeller(data) for relabeller in relabellers]
    lost = [*hands.lost, *[0.0] * len(swaps)]
    if not any(lost):
        return _run_nulls(job, nulls, lost)[0]
    by_question, lead = _run_nulls(job, nulls[:1], lost[:1])
    others, _ = _run_nulls(replace(job, lead=np.fmax(lead, 0)), nulls[1:], lost[1:])
    return np.concatenate([by_question, others])


def _run_nulls(job: _Job, nulls: list[Labels], lost: list[float]) -> tuple[Values, Values]:
    """Return the maxima, and each output's mean AUROC above one half.

    All labellings' maps would not fit in memory, so each task takes a few through all the folds.
    """
    data, splits, learner = job.data, job.splits, job.learner
    step = _CELLS_IN_A_TASK // (len(learner.spheres) * max(len(split.tests) for split in splits))
    step = max(1, min(step, _MOST_LABELLINGS_IN_A_TASK))
    tasks = [
        (null[:, start : start + step], share)
        for null, share in zip(nulls, lost, strict=True)
        for start in range(0, null.shape[1], step)
    ]
    total = sum(null.shape[1] for null in nulls)
    seconds = sum(learner.seconds(data, split, total) for split in splits)
    outcomes = map_tasks(
        _maxima,
        job,
        tasks,
        description="Searchlight permutations",
        resume=True,
        seconds=seconds + total * job.grid.mask.size * _SECONDS_TO_ENHANCE_A_VOXEL,
        task_bytes=learner.task_bytes(data, splits[0]) + 40.0 * _CELLS_IN_A_TASK,
    )
    maxima = np.concatenate([own for own, _ in outcomes])
    lead = sum((own for _, own in outcomes), np.zeros(1)) / total
    return maxima.reshape(len(nulls), total // len(nulls), -1), lead


def _maxima(job: _Job, task: tuple[Labels, float]) -> tuple[Values, Matrix]:
    labels, share = task
    data, scorer = job.data.assign(label=labels[:, 0]), partial(_score, ["deception"])
    splits = testing_only(job.splits, (labels < CONTROL).any(axis=1))
    folds = (evaluate(data, [own], job.learner, scorer, Given(labels[:, 1:])) for own in splits)
    moments = sum((_moments(found.stack() + share * job.lead) for found in folds), np.zeros(1))
    n_dyads = sum(len(split.tests) for split in splits)
    maps = _t(moments, n_dyads).reshape(-1, len(job.learner.spheres))
    maxima = np.array([enhance(t, job.grid).max() for t in maps]).reshape(labels.shape[1], -1)
    return maxima, (moments[0].sum(axis=0) / n_dyads).astype(np.float32)


def _score(tasks: list[str], data: Data, rows: Rows, labels: Labels, scores: Matrix) -> Matrix:
    """Return one dyad's AUROCs: (labellings, tasks, outputs)."""
    values = []
    for task in tasks:
        choices = binary(labels, *_CHOICES[task])
        own = (choices != ABSENT).any(axis=1)
        values.append(Auroc()(data, rows[own], choices[own], scores if own.all() else scores[own]))
    return np.stack(values, axis=1, dtype=np.float32)
