"""One model for each set of columns, such as a window or a channel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dyadecode.evaluate.core import Learner, Part, Stream, as_stream
from dyadecode.evaluate.data import Data, Matrix, Rows, Split
from dyadecode.evaluate.design import Design
from dyadecode.evaluate.labellings import Labellings
from dyadecode.evaluate.streaming import Streaming, first_output
from dyadecode.models import solver, wide
from dyadecode.models.logistic import Logistic, held_out

_BATCH_CELLS = 2**25
_MOST_COLUMNS_TOGETHER = 2048
_MOST_SETS_TOGETHER = 12


@dataclass(eq=False)
class ColumnSets(Streaming):
    """Fit `learner` to each of the sets alone. Each fit is one output.

    Logistic regression prepares several sets at once, so if it mixes windows, a set must hold all
    the windows of a channel and feature or none.
    """

    learner: Learner
    sets: Sequence[Rows]

    def __post_init__(self) -> None:
        self.threadsafe, self.task_size = self.learner.threadsafe, self.learner.task_size

    def stream(self, data: Data, split: Split) -> Stream:
        # Sets are prepared in turn: together their inputs would be a copy of the table or more.
        def parts(labels: Labellings) -> Iterator[Part]:
            if isinstance(self.learner, Logistic):
                for sets in _together(self.sets, len(split.train)):
                    yield from _fit_together(
                        self.learner.with_first_output(), data, split, sets, labels
                    )
            else:
                for columns in self.sets:
                    own = data.select(columns=columns)
                    yield first_output(self.learner.stream(own, split)(labels))

        return parts

    def batch_size(self, data: Data, split: Split) -> int:
        fitting = max(1, _BATCH_CELLS // (split.largest_test * len(self.sets)))
        return min(fitting, self.learner.batch_size(self._widest(data), split))

    def task_bytes(self, data: Data, split: Split) -> float:
        return self.learner.task_bytes(self._widest(data), split) + 12.0 * _BATCH_CELLS

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float | None:
        """Scale up the estimate for a set of the mean width."""
        width = round(np.mean([len(columns) for columns in self.sets]))
        once = self.learner.seconds(_view(data, self._widest_set[:width]), split, n_labellings)
        return None if once is None else once * len(self.sets)

    @property
    def _widest_set(self) -> Rows:
        return max(self.sets, key=len)

    def _widest(self, data: Data) -> Data:
        return _view(data, self._widest_set)


def _view(data: Data, columns: Rows) -> Data:
    """Select columns once for all folds, which then share what is derived from them."""
    return data.derived(("columns", columns.tobytes()), partial(data.select, columns=columns))


def _together(sets: Sequence[Rows], n_rows: int) -> Iterator[list[Rows]]:
    """Gather sets that follow one another and share no column. A wide one stands alone."""
    group: list[Rows] = []
    used: set[int] = set()
    for columns in sets:
        if group and (
            len(group) == _MOST_SETS_TOGETHER
            or len(used) + len(columns) > _MOST_COLUMNS_TOGETHER
            or max(len(group[0]), len(columns)) > n_rows
            or not used.isdisjoint(columns.tolist())
        ):
            yield group
            group, used = [], set()
        group.append(columns)
        used.update(columns.tolist())
    yield group


def _fit_together(
    learner: Logistic, data: Data, split: Split, sets: list[Rows], labels: Labellings
) -> list[Part]:
    design = learner.preparation.fit(_view(data, np.concatenate(sets)), split)
    if len(sets[0]) > design.shape[0]:
        short = wide.factorise(wide.row_products(design.train(), design.test()))
        return list(as_stream(learner.on_matrices(*short), split)(labels))
    edges = np.cumsum([0, *map(len, sets)]).tolist()
    spans = list(map(slice, edges, edges[1:]))
    problems = [
        replace(learner.problems(gram, design.shape[0])[0], columns=span)
        for span, gram in zip(spans, _grams(design, spans), strict=True)
    ]
    solutions = solver.solve(design.blocks, labels, *problems)
    design.release()
    return [held_out(design, list(zip(spans, solutions, strict=True)))]


def _grams(design: Design, spans: list[slice]) -> list[Matrix]:
    if len(spans) == 1:
        return [design.gram()]
    grams = [np.zeros((span.stop - span.start,) * 2, np.float32) for span in spans]
    for _, block in design.blocks():
        for gram, span in zip(grams, spans, strict=True):
            gram += block[:, span].T @ block[:, span]
    return grams
