"""L2 logistic regression for many labellings of one matrix at once.

Every step is a matrix product in float32. The bound XᵀX/4 + λI on the Hessian is factorised once
and preconditions a limited-memory BFGS iteration for all labellings. The iteration keeps nothing
per row, so the matrix may arrive in blocks.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from dyadecode.evaluate.data import Labels, Matrix, Rows
from dyadecode.evaluate.labellings import Labellings
from dyadecode.models.quasi_newton import Search
from dyadecode.runtime.kernels import kernel

logger = logging.getLogger(__name__)

Blocks: TypeAlias = Callable[[], Iterable[tuple[slice, Matrix]]]
"""Yields a training matrix, whose columns have mean zero, as (rows, their values)."""

Precondition: TypeAlias = Callable[[Matrix], Matrix]
"""Solves (XᵀX/4 + λI) s = g for each column g."""

_MOST_STEPS = 2000
_TOLERANCE = 2e-2
_TOLERANCE_PER_ROW = 1e-4
_TIGHTEST_TOLERANCE = 1e-4
_LOOSEST_TOLERANCE = 7e-2
_LEAST_PENALTY = 2e-7  # of the trace of XᵀX; below it, a float32 factorisation can fail
_ROWS_COUNTED_AT_ONCE = 4096


def cholesky_preconditioner(gram: Matrix, penalty: float) -> Precondition:
    """Factorise the bound for one penalty. `gram` is overwritten."""
    gram *= 0.25
    gram.flat[:: len(gram) + 1] += penalty
    factor, lower = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    # For small fits, cho_solve's checks take longer than the solve.
    return lambda gradient: linalg.lapack.spotrs(factor, gradient, lower=lower)[0]


def cholesky_preconditioners(gram: Matrix, penalties: Sequence[float]) -> list[Precondition]:
    """Factorise the bound for each penalty. Those that rounding would swamp share one factor."""
    raised = [max(each, _LEAST_PENALTY * float(gram.trace())) for each in penalties]
    *others, last = set(raised)
    factors = {each: cholesky_preconditioner(gram.copy(), each) for each in others}
    factors[last] = cholesky_preconditioner(gram, last)
    return [factors[each] for each in raised]


def spectrum(gram: Matrix) -> tuple[Matrix, Matrix]:
    """Return the eigenvalues of a Gram matrix, none below zero, and its eigenvectors."""
    values, vectors = linalg.eigh(gram.T, driver="evd", overwrite_a=True, check_finite=False)
    return np.maximum(values, 0), vectors


def diagonal_preconditioner(values: Matrix, penalty: float) -> Precondition:
    """Invert the bound where XᵀX is the diagonal `values`."""
    inverse: Matrix = np.reciprocal(values / 4 + penalty, dtype=np.float32)[:, None]
    return lambda gradient: inverse * gradient


@dataclass(frozen=True, eq=False)
class Problem:
    """One model of a training matrix, to be fitted to many labellings.

    Attributes
    ----------
    penalty : float
        1 / C in scikit-learn's terms. The intercept is not penalised.
    precondition : callable
    columns : slice
        The matrix's columns that the model sees.
    labellings : ndarray of int | None
        Those to fit. None means all.
    start : ndarray, shape (columns + 1, labellings) | None
        An earlier solution to start from.
    gained : ndarray, shape (labellings,) | None
        How much loss `start` has shed already. Later steps count as small beside this.
    """

    penalty: float
    precondition: Precondition
    columns: slice = field(default_factory=lambda: slice(None))
    labellings: Rows | None = None
    start: Matrix | None = None
    gained: Matrix | None = None


def solve(blocks: Blocks, labels: Labels | Labellings, *problems: Problem) -> list[Matrix]:
    """Minimise the summed log loss plus penalty × |weights|² / 2 for every labelling.

    The problems share each pass over the matrix.

    Parameters
    ----------
    blocks : callable
    labels : shape (rows, labellings)
        1, 0, or negative for a row to ignore.
    *problems : Problem

    Returns
    -------
    list of ndarray, shape (columns + 1, labellings)
        For each problem, the weights and then the intercept.
    """
    if isinstance(labels, Labellings):
        labels = labels.unpacked_if_small()
    rate = _lie_rate(labels)
    going = fits = [_Fit(problem, rate, labels.shape[0]) for problem in problems]
    for count in range(1, _MOST_STEPS + 1):
        if not (going := [fit for fit in going if len(fit.active)]):
            break
        for rows, block in blocks():
            own = np.ascontiguousarray(labels[rows])
            for fit in going:
                fit.add(block, own)
        for fit in going:
            fit.step(_tolerance(count, labels.shape[0]))
    if unsettled := sum(len(fit.active) for fit in going):
        logger.warning("%d logistic fits did not converge. Raise the penalty.", unsettled)
    return [fit.solution for fit in fits]


class _Fit:
    """One problem's iteration: `add` every block to the gradient, then `step`."""

    def __init__(self, problem: Problem, rate: Matrix, n_rows: int) -> None:
        self._problem = problem
        self._search = Search(problem.precondition, n_rows, problem.gained)
        self._labellings = problem.labellings
        self._rate = rate if problem.labellings is None else rate[problem.labellings]
        self.active = np.arange(len(self._rate))
        self._point = self._half = self._gradient = self.solution = np.empty((0, 0), np.float32)
        self._is_cold = problem.start is None
        if problem.start is not None:
            self._begin(problem.start.copy())

    def add(self, block: Matrix, labels: Labels) -> None:
        block = block[:, self._problem.columns]
        if self._labellings is not None:
            labels = labels.take(self._labellings, axis=1)
        if not len(self._point):
            rate, point = self._rate.clip(1e-6, 1 - 1e-6), (block.shape[1] + 1, len(self._rate))
            self._begin(np.zeros(point, np.float32))
            self._point[-1] = np.log(rate / (1 - rate))
        if self._is_cold:
            # The model with only an intercept needs no logits, and its intercept no gradient.
            residuals = np.empty(labels.shape, np.float32)
            residuals[:] = 2 * self._rate - 1
            _to_residuals(residuals, labels, np.zeros_like(self._rate))
        else:
            residuals = block @ self._half[:-1]
            residuals += self._half[-1]
            np.tanh(residuals, out=residuals)
            _to_residuals(residuals, labels, self._gradient[-1])
        self._gradient[:-1] += block.T @ residuals

    def step(self, tolerance: float) -> None:
        point, self._is_cold = self._point, False
        point += self._search.next_step(self._gradient)
        if point is not self.solution:
            self.solution[:, self.active] = point
        going = np.flatnonzero(~self._search.settled(point, tolerance))
        if len(going) < len(self.active):
            self.active, point = self.active[going], point.take(going, axis=1)
            self._labellings = going if self._labellings is None else self._labellings[going]
            self._search.keep(going)
        self._move_to(point)

    def _begin(self, point: Matrix) -> None:
        self.solution = point
        self._move_to(point)

    def _move_to(self, point: Matrix) -> None:
        self._point, self._half = point, point * np.float32(0.5)
        self._gradient = np.float32(self._problem.penalty) * point
        self._gradient[-1] = 0


def _tolerance(count: int, n_rows: int) -> float:
    """Return the relative size of step at which the AUROC is within 1e-3 of its limit.

    A problem that needs many steps is ill conditioned, and its steps understate its error. An early
    step overstates it, and with many rows the pairs average out what is left.
    """
    tolerance = max(_TOLERANCE / count**2, n_rows * _TOLERANCE_PER_ROW / count**4)
    return min(max(tolerance, _TIGHTEST_TOLERANCE), _LOOSEST_TOLERANCE)


def _lie_rate(labels: Labels | Labellings) -> Matrix:
    lies, present = np.zeros((2, labels.shape[1]), np.int32)
    for start in range(0, labels.shape[0], _ROWS_COUNTED_AT_ONCE):
        _count(np.ascontiguousarray(labels[start : start + _ROWS_COUNTED_AT_ONCE]), lies, present)
    return np.asarray(lies / np.maximum(present, 1), dtype=np.float32)


@kernel
def _count(labels: Labels, lies: NDArray[np.int32], present: NDArray[np.int32]) -> None:
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            lies[column] += labels[row, column] > 0
            present[column] += labels[row, column] >= 0


@kernel
def _to_residuals(values: Matrix, labels: Labels, sums: Matrix) -> None:
    """Turn tanh(logit / 2) into probability minus label, in place, and add up each column."""
    half = np.float32(0.5)
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            label = labels[row, column]
            residual = (half * values[row, column] + half - np.float32(label)) * np.float32(
                label >= 0
            )
            values[row, column] = residual
            sums[column] += residual
