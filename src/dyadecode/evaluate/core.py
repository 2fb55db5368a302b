"""The one loop for cross-validation and permutation. It holds no statistical policy."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.data import Data, Labels, Matrix, Rows, Split, Values
from dyadecode.runtime.memory import require_memory
from dyadecode.runtime.parallel import inside_task, map_tasks

Predict: TypeAlias = Callable[[Labels], Matrix]
"""Maps training labels (training rows × labellings) to scores (test rows × labellings × outputs).

Test rows are those of `Split.test_rows`. Training rows labelled `ABSENT` must not be learnt from.
"""

Scorer: TypeAlias = Callable[[Data, Rows, Labels, Matrix], NDArray[Any]]
"""Reduces one test set's rows, labels (rows × labellings) and scores to (labellings × ...)."""

_BATCH_CELLS = 2**23
_LABELLINGS_WORTH_TIMING = 20


class Learner(ABC):
    """Learns from many labellings of the same training rows."""

    threadsafe = True
    """False for a learner that holds the GIL or global state, and so needs processes."""

    task_size = 1024
    """Labellings per task. Each task prepares its split anew, and is the unit of resuming."""

    @abstractmethod
    def prepare(self, data: Data, split: Split) -> Predict:
        """Do all the work that needs no labels, and return the function that does the rest."""

    def batch_size(self, data: Data, split: Split) -> int:
        """Return how many labellings one prediction may hold in memory."""
        return max(16, _BATCH_CELLS // len(split.train))

    def task_bytes(self, data: Data, split: Split) -> float:
        """Estimate the memory that one task needs."""
        return 12.0 * (len(split.train) + len(split.test_rows)) * int(data.X.shape[1])

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float | None:
        """Estimate one split's time on one core; by default, from a fit to the true labels."""
        if n_labellings < _LABELLINGS_WORTH_TIMING:
            return None
        predict = self.prepare(data, split)
        start = time.perf_counter()
        predict(data.labels[split.train, None])
        return (time.perf_counter() - start) * n_labellings


class Relabeller(Protocol):
    """A sequence of labellings, where labelling i depends on the seed and i alone."""

    def __call__(self, data: Data) -> Labels:
        """Return the labellings, shape (trials, labellings)."""


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found, by the name of each test set.

    Attributes
    ----------
    values : dict of str to ndarray, shape (labellings, ...)
        The scorer's output. Labelling 0 is the observed one; the relabellers' follow in order.
    scores : dict of str to ndarray, shape (test rows, outputs)
        Held-out scores under the observed labels, if they were asked for.
    blocks : tuple of slice
        Where each relabeller's labellings lie.
    """

    values: dict[str, NDArray[Any]]
    scores: dict[str, Matrix]
    blocks: tuple[slice, ...]

    def stack(self, names: Sequence[str] | None = None) -> Values:
        """Return the values of the named test sets, or of all: (sets, labellings, ...)."""
        return np.stack([self.values[name] for name in (self.values if names is None else names)])


@dataclass(frozen=True)
class _Job:
    data: Data
    learner: Learner
    scorer: Scorer
    labels: Labels
    keep_scores: bool


def evaluate(
    data: Data,
    splits: Sequence[Split],
    learner: Learner,
    scorer: Scorer,
    *relabellers: Relabeller,
    keep_scores: bool = False,
    description: str = "Fitting",
) -> Evaluation:
    """Fit and score every split under the observed labels and under every other labelling.

    Parameters
    ----------
    data : Data
    splits : sequence of Split
    learner : Learner
    scorer : Scorer
    *relabellers : Relabeller
        Several share each split's preparation. With none, only the observed labels are fitted.
    keep_scores : bool
        Keep the held-out scores under the observed labels.
    description : str
        Shown beside the progress bar.
    """
    labellings = [data.labels[:, None], *(relabeller(data) for relabeller in relabellers)]
    edges = np.cumsum([block.shape[1] for block in labellings]).tolist()
    labels, copies = _distinct(np.hstack(labellings))
    del labellings
    total = labels.shape[1]
    job = _Job(data, learner, scorer, labels, keep_scores)
    tasks = [
        (split, range(start, min(start + learner.task_size, total)))
        for split in splits
        for start in range(0, total, learner.task_size)
    ]
    seconds, task_bytes = (None, 0.0) if inside_task() else _estimate(job, splits)
    outcomes = map_tasks(
        _run_task,
        job,
        tasks,
        description=description,
        processes=not learner.threadsafe,
        resume=True,
        seconds=seconds,
        task_bytes=task_bytes,
    )
    chunks: dict[str, list[NDArray[Any]]] = {}
    scores: dict[str, Matrix] = {}
    for values, observed in outcomes:
        scores |= observed
        for name, value in values:
            chunks.setdefault(name, []).append(value)
    return Evaluation(
        {name: np.concatenate(parts)[copies] for name, parts in chunks.items()},
        scores,
        tuple(map(slice, edges, edges[1:])),
    )


def _distinct(labels: Labels) -> tuple[Labels, Rows]:
    """Fit equal labellings once, so that they tie exactly whatever the rounding."""
    numbers: dict[bytes, int] = {}
    keys = (hashlib.sha1(column).digest() for column in np.ascontiguousarray(labels.T))
    copies = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    if len(numbers) < len(copies):
        labels = labels.take(np.unique(copies, return_index=True)[1], axis=1)
    return labels, copies


def _estimate(job: _Job, splits: Sequence[Split]) -> tuple[float | None, float]:
    by_size = sorted(splits, key=lambda split: len(split.train))
    task_bytes = job.learner.task_bytes(job.data, by_size[-1])
    require_memory(
        task_bytes,
        f"Fitting {len(by_size[-1].train):,} trials of {job.data.X.shape[1]:,} features",
        "List fewer `features`, shorten the `epoch`, or select trials with --where.",
    )
    seconds = job.learner.seconds(job.data, by_size[len(splits) // 2], job.labels.shape[1])
    return None if seconds is None else seconds * len(splits), task_bytes


def _run_task(
    job: _Job, task: tuple[Split, range]
) -> tuple[list[tuple[str, NDArray[Any]]], dict[str, Matrix]]:
    split, chunk = task
    predict = job.learner.prepare(job.data, split)
    step = job.learner.batch_size(job.data, split)
    values, observed = [], {}
    for start in range(chunk.start, chunk.stop, step):
        labels = job.labels[:, start : min(start + step, chunk.stop)]
        scores = predict(labels[split.train])
        offset = 0
        for name, rows in split.tests.items():
            own = scores[offset : offset + len(rows)]
            offset += len(rows)
            values.append((name, job.scorer(job.data, rows, labels[rows], own)))
            if job.keep_scores and start == 0:
                observed[name] = own[:, 0].copy()
    return values, observed
