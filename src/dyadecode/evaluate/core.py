"""The one loop for cross-validation and permutation. It holds no statistical policy."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.data import Data, Labels, Matrix, Rows, Split, Values
from dyadecode.evaluate.labellings import Labellings
from dyadecode.runtime.memory import require_memory
from dyadecode.runtime.parallel import inside_task, map_tasks

Predict: TypeAlias = Callable[[Labels], Matrix]
"""Maps training labels (training rows × labellings) to scores (test rows × labellings × outputs).

Test rows are those of `Split.test_rows`. Training rows labelled `ABSENT` must not be learnt from.
"""

Part: TypeAlias = Callable[[str], Matrix]
"""Scores the named test set: (its rows × labellings × some of the outputs)."""

Stream: TypeAlias = Callable[[Labellings], Iterable[Part]]
"""Does what `Predict` does, in parts whose outputs follow one another."""

Scorer: TypeAlias = Callable[[Data, Rows, Labels, Matrix], NDArray[Any]]
"""Reduces one test set's rows, labels (rows × labellings) and scores to (labellings × ...).

For a learner with several parts it must keep the outputs apart, on the next axis.
"""

NOTHING, FIRST = slice(0), slice(1)
"""Choices of outputs."""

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

    def stream(self, data: Data, split: Split) -> Stream:
        """Return what the core calls. Override it to hold less than all labels and all scores."""
        return as_stream(self.prepare(data, split), split)

    def batch_size(self, data: Data, split: Split) -> int:
        """Return how many labellings one prediction may hold in memory."""
        return max(16, _BATCH_CELLS // len(split.train))

    def task_bytes(self, data: Data, split: Split) -> float:
        """Estimate the memory that one task needs."""
        return 12.0 * (len(split.train) + split.n_test_rows) * data.shape[1]

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float | None:
        """Estimate one split's time on one core; by default, from a fit to the true labels."""
        if n_labellings < _LABELLINGS_WORTH_TIMING:
            return None
        predict = self.prepare(data, split)
        start = time.perf_counter()
        predict(data.labels[split.train, None])
        return (time.perf_counter() - start) * n_labellings


def as_stream(predict: Predict, split: Split) -> Stream:
    """Return a stream of one part, which holds all the scores."""

    def parts(labels: Labellings) -> list[Part]:
        scores, spans = predict(labels[:]), split.spans
        return [lambda name: scores[spans[name]]]

    return parts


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
    scores : dict of str to ndarray, shape (test rows, kept outputs)
        Held-out scores under the observed labels.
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
    labels: Labellings
    keep: slice


def evaluate(
    data: Data,
    splits: Sequence[Split],
    learner: Learner,
    scorer: Scorer,
    *relabellers: Relabeller,
    keep: slice = NOTHING,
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
    keep : slice
        The outputs whose held-out scores, under the observed labels, are kept.
    description : str
        Shown beside the progress bar.
    """
    blocks = [data.labels[:, None], *(relabeller(data) for relabeller in relabellers)]
    edges = np.cumsum([block.shape[1] for block in blocks]).tolist()
    labels = Labellings.of(blocks)
    del blocks
    # Equal labellings are fitted once, so that they tie exactly whatever the rounding.
    labels, copies = labels.distinct()
    found = evaluate_labellings(data, splits, learner, scorer, labels, keep, description)
    for name, values in found.values.items():
        found.values[name] = values[copies]
    return Evaluation(found.values, found.scores, tuple(map(slice, edges, edges[1:])))


def evaluate_labellings(
    data: Data,
    splits: Sequence[Split],
    learner: Learner,
    scorer: Scorer,
    labels: Labellings,
    keep: slice = NOTHING,
    description: str = "Fitting",
) -> Evaluation:
    """Do what `evaluate` does, for just these labellings of all trials."""
    total = labels.shape[1]
    job = _Job(data, learner, scorer, labels, keep)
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
    while outcomes:
        values, observed = outcomes.pop(0)
        scores |= observed
        for name, value in values:
            chunks.setdefault(name, []).append(value)
    return Evaluation({name: np.concatenate(chunks.pop(name)) for name in list(chunks)}, scores, ())


def _estimate(job: _Job, splits: Sequence[Split]) -> tuple[float | None, float]:
    by_size = sorted(splits, key=lambda split: len(split.train))
    task_bytes = job.learner.task_bytes(job.data, by_size[-1])
    require_memory(
        task_bytes,
        f"Fitting {len(by_size[-1].train):,} trials of {job.data.shape[1]:,} features",
        "List fewer `features`, shorten the `epoch`, or select trials with --where.",
    )
    seconds = job.learner.seconds(job.data, by_size[len(splits) // 2], job.labels.shape[1])
    return None if seconds is None else seconds * len(splits), task_bytes


def _run_task(
    job: _Job, task: tuple[Split, range]
) -> tuple[list[tuple[str, NDArray[Any]]], dict[str, Matrix]]:
    split, chunk = task
    stream = job.learner.stream(job.data, split)
    n_batches = -(-len(chunk) // job.learner.batch_size(job.data, split))
    edges = [chunk.start + len(chunk) * index // n_batches for index in range(n_batches + 1)]
    values, observed = [], dict[str, list[Matrix]]()
    for start, stop in pairwise(edges):
        labels = job.labels.batch(slice(start, stop))
        reduced: dict[str, list[NDArray[Any]]] = {name: [] for name in split.tests}
        for part in stream(labels.of_rows(split.train)):
            for name, rows in split.tests.items():
                scores = part(name)
                reduced[name].append(job.scorer(job.data, rows, labels[rows], scores))
                if job.keep != NOTHING and start == 0:
                    observed.setdefault(name, []).append(scores[:, 0].copy())
                del scores  # or it would stay beside the next
            del part
        values += [(name, _side_by_side(parts)) for name, parts in reduced.items()]
    return values, {name: np.hstack(own)[:, job.keep].copy() for name, own in observed.items()}


def _side_by_side(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
