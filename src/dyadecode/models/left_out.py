"""The model of all columns, and the models that each lack one set of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg

from dyadecode.evaluate.core import Learner, Part, Stream, as_stream
from dyadecode.evaluate.data import Data, Matrix, Rows, Split
from dyadecode.evaluate.design import Design
from dyadecode.evaluate.labellings import Labellings
from dyadecode.evaluate.streaming import Streaming, first_output
from dyadecode.models import solver, wide
from dyadecode.models.logistic import Logistic, held_out
from dyadecode.models.quasi_newton import column_dots

_TOLERANCE_PER_ROOT_ROW = 4e-4
_LOOSEST_TOLERANCE = 4e-2
_MOST_SETS_TOGETHER = 8
_FITS_WORTH_OF_TIME = 0.2


@dataclass(eq=False)
class LeftOut(Streaming):
    """Fit `learner` to all columns, then to all but each of the sets. Each fit is one output.

    Logistic regression prepares all columns once, so if it mixes windows, a set must hold all the
    windows of a channel and feature or none.
    """

    learner: Learner
    sets: Sequence[Rows]

    def __post_init__(self) -> None:
        self.threadsafe, self.task_size = self.learner.threadsafe, self.learner.task_size

    def stream(self, data: Data, split: Split) -> Stream:
        if not isinstance(self.learner, Logistic):
            return partial(self._each_anew, data, split)
        learner = self.learner.with_first_output()
        design = learner.preparation.fit(data, split)
        if design.shape[1] > design.shape[0]:
            return partial(self._by_row_products, learner, design, split)
        return partial(_Whole(learner, design).parts, self.sets)

    def _each_anew(self, data: Data, split: Split, labels: Labellings) -> Iterator[Part]:
        for columns in (self.sets[0][:0], *self.sets):
            rest = data.select(columns=np.delete(np.arange(data.shape[1]), columns))
            yield first_output(self.learner.stream(rest, split)(labels))

    def _by_row_products(
        self, learner: Logistic, design: Design, split: Split, labels: Labellings
    ) -> Iterator[Part]:
        train, test = design.train(), design.test()
        whole = wide.row_products(train, test)
        varies = design.weights > 0
        for columns in (self.sets[0][:0], *self.sets):
            if 2 * varies[columns].sum() > varies.sum():
                # Taken from the whole, so large a part would leave mostly rounding error.
                rest = wide.row_products(np.delete(train, columns, 1), np.delete(test, columns, 1))
            else:
                rest = whole - wide.row_products(train.take(columns, 1), test.take(columns, 1))
            yield from as_stream(learner.on_matrices(*wide.factorise(rest)), split)(labels)

    def batch_size(self, data: Data, split: Split) -> int:
        return self.learner.batch_size(data, split)

    def task_bytes(self, data: Data, split: Split) -> float:
        return 2 * self.learner.task_bytes(data, split)

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float | None:
        once = self.learner.seconds(data, split, n_labellings)
        is_quick = isinstance(self.learner, Logistic) and data.shape[1] <= len(split.train)
        share = _FITS_WORTH_OF_TIME if is_quick else 1
        return None if once is None else once * (1 + share * len(self.sets))


@dataclass(frozen=True)
class _Fitted:
    """The model of all columns, for each labelling.

    Attributes
    ----------
    solution : ndarray, shape (columns + 1, labellings)
    drift : ndarray, shape (columns, labellings)
        How the weights move as the penalty falls by 1.
    curvature, spread : ndarray, shape (labellings,)
        The mean and standard deviation over rows of the loss's curvature, as shares of its bound.
    """

    solution: Matrix
    drift: Matrix
    curvature: Matrix
    spread: Matrix


class _Whole:
    """Finds each smaller model from the whole one, by a Newton step that zeroes the set's weights.

    The step takes the Hessian to be a multiple of its bound, as it nearly is unless the labels can
    be decoded well. Where the rows' curvatures say that this errs too much, the solver goes on.
    """

    def __init__(self, learner: Logistic, design: Design) -> None:
        gram, n_rows = design.gram(), design.shape[0]
        self._learner, self._design = learner, design
        self._variances = gram.diagonal().astype(float) / n_rows
        problem = learner.problems(gram, n_rows)[0]
        self._inverse = np.ascontiguousarray(problem.precondition(np.eye(len(gram), dtype="f4")))
        self._penalty = problem.penalty
        # The pairs of a larger study average out more of the error.
        self._tolerance = min(_TOLERANCE_PER_ROOT_ROW * n_rows**0.5, _LOOSEST_TOLERANCE)

    def parts(self, sets: Sequence[Rows], labels: Labellings) -> Iterator[Part]:
        whole = self._fit(labels)
        yield self._part(whole.solution)
        waiting: list[tuple[Matrix, Rows, solver.Problem]] = []
        for number, columns in enumerate(sets, 1):
            waiting.append(self._step(whole, columns))
            # Sets share their passes over the rows, as far as one fit's memory allows.
            is_full = sum(len(rough) for _, rough, _ in waiting) >= labels.shape[1] / 2
            if is_full or len(waiting) == _MOST_SETS_TOGETHER or number == len(sets):
                yield from map(self._part, self._refined(waiting, labels))
                waiting = []

    def _refined(
        self, steps: Sequence[tuple[Matrix, Rows, solver.Problem]], labels: Labellings
    ) -> Iterator[Matrix]:
        refined = solver.solve(self._design.blocks, labels, *(step[2] for step in steps))
        for (solution, rough, _), better in zip(steps, refined, strict=True):
            solution[:, rough] = better
            yield solution

    def _part(self, solution: Matrix) -> Part:
        return held_out(self._design, [(slice(None), solution)])

    def _fit(self, labels: Labellings) -> _Fitted:
        problem = solver.Problem(self._penalty, partial(np.matmul, self._inverse))
        [solution] = solver.solve(self._design.blocks, labels, problem)
        total, sums, squares = 0.0, *np.zeros((2, labels.shape[1]))
        for rows, block in self._design.blocks():
            halves = (block @ solution[:-1] + solution[-1]) * np.float32(0.5)
            curvatures = (1 - np.tanh(halves) ** 2) * (labels[rows] >= 0)
            # A long row, such as an outlier, makes up more of the Hessian.
            lengths = np.vecdot(block, block)
            total += lengths.sum()
            sums += lengths @ curvatures
            squares += lengths @ curvatures**2
        mean = np.maximum(sums / (total or 1), 1e-3)
        spread = np.sqrt(np.maximum(squares / (total or 1) - mean**2, 0))
        mean = mean.astype(np.float32)
        drift = self._inverse @ solution[:-1] / mean
        return _Fitted(solution, drift, mean, spread.astype(np.float32))

    def _step(self, whole: _Fitted, columns: Rows) -> tuple[Matrix, Rows, solver.Problem]:
        """Return the solution without `columns`, the labellings to refine, and their problem."""
        penalty = self._learner.penalties_for(np.delete(self._variances, columns).sum())[0]
        rows = self._inverse[columns]
        coupling = linalg.cho_solve(linalg.cho_factor(rows[:, columns].astype(float)), rows)
        coupling = coupling.T.astype(np.float32)

        def without(weights: Matrix) -> Matrix:
            weights -= coupling @ weights[columns]
            weights[columns] = 0
            return weights

        solution = whole.solution.copy()
        solution[:-1] += np.float32(self._penalty - penalty) * whole.drift
        weights = without(solution[:-1])
        step, length = weights - whole.solution[:-1], column_dots(weights, weights)
        misfit = np.hypot(whole.spread, whole.curvature - penalty / self._penalty) / whole.curvature
        rough = np.flatnonzero(misfit**2 * column_dots(step, step) > self._tolerance**2 * length)
        # Where some curvatures lie far below the bound, a short step may hide a large error.
        least = np.maximum(whole.curvature - whole.spread, 0)
        return (
            solution,
            rough,
            solver.Problem(
                penalty,
                lambda gradient: without(self._inverse @ gradient),
                labellings=rough,
                start=solution.take(rough, axis=1),
                gained=(np.float32(penalty) * least**2 * length)[rough],
            ),
        )
