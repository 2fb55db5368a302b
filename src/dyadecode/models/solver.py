"""L2 logistic regression for many labellings of one matrix at once.

Every step is a matrix product in float32. The bound XᵀX/4 + λI on the Hessian is factorised once
and preconditions a limited-memory BFGS iteration for all labellings. The iteration keeps nothing
per row, so the matrix may arrive in blocks.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
from scipy import linalg

from dyadecode.evaluate.data import Labels, Matrix
from dyadecode.runtime.kernels import kernel

logger = logging.getLogger(__name__)

Blocks: TypeAlias = Callable[[], Iterable[tuple[slice, Matrix]]]
"""Yields a training matrix, whose columns have mean zero, as (rows, their values)."""

Precondition: TypeAlias = Callable[[Matrix], Matrix]
"""Solves (XᵀX/4 + λI) s = g for each column g."""

_MEMORY = 8
_MOST_STEPS = 2000
_TOLERANCE = 2e-2
_TOLERANCE_PER_ROW = 1e-4
_TIGHTEST_TOLERANCE = 1e-4
_LOOSEST_TOLERANCE = 7e-2
_NEGLIGIBLE_EIGENVALUE = 1e-7
_LEAST_PENALTY = 2e-7  # of the trace of XᵀX; below it, a float32 factorisation can fail
_NEGLIGIBLE_LOSS = 1e-7  # a warm start can lie so close that only rounding is left to gain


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


def principal_scores(train: Matrix, test: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Rotate a wide matrix onto its principal axes, which an L2 penalty does not notice.

    Returns the training rows, the test rows and the diagonal of the new XᵀX.
    """
    values, vectors = spectrum(train @ train.T)
    kept = values > _NEGLIGIBLE_EIGENVALUE * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    lengths = np.sqrt(values)
    return vectors * lengths, (test @ train.T) @ (vectors / lengths), values


def solve(
    blocks: Blocks,
    labels: Labels,
    penalty: float,
    precondition: Precondition,
    start: Matrix | None = None,
) -> Matrix:
    """Minimise the summed log loss plus penalty × |weights|² / 2 for every labelling.

    Parameters
    ----------
    blocks : callable
    labels : ndarray, shape (rows, labellings)
        1, 0, or negative for a row to ignore.
    penalty : float
        1 / C in scikit-learn's terms. The intercept is not penalised.
    precondition : callable
    start : ndarray | None
        An earlier solution to start from.

    Returns
    -------
    ndarray, shape (columns + 1, labellings)
        The weights, then the intercept.
    """
    labels = np.ascontiguousarray(labels)
    if start is None:
        point, gradient = _start(blocks, labels)
    else:
        point = start.copy()
        gradient = _gradient(blocks, labels, point, penalty)
    solution, active = np.empty_like(point), np.arange(labels.shape[1])
    search = _Search(precondition, len(labels))
    for count in range(1, _MOST_STEPS + 1):
        step = search.next_step(gradient)
        point += step
        settled = search.settled(point, _tolerance(count, len(labels)))
        if settled.any():
            solution[:, active[settled]] = point[:, settled]
            if settled.all():
                return solution
            going = np.flatnonzero(~settled)
            active, point, labels = active[going], point.take(going, 1), labels.take(going, 1)
            search.keep(going)
        gradient = _gradient(blocks, labels, point, penalty)
    logger.warning("%d logistic fits did not converge. Raise the penalty.", len(active))
    solution[:, active] = point
    return solution


def _tolerance(count: int, n_rows: int) -> float:
    """Return the relative size of step at which the AUROC is within 1e-3 of its limit.

    A problem that needs many steps is ill conditioned, and its steps understate its error. An early
    step overstates it, and with many rows the pairs average out what is left.
    """
    tolerance = max(_TOLERANCE / count**2, n_rows * _TOLERANCE_PER_ROW / count**4)
    return min(max(tolerance, _TIGHTEST_TOLERANCE), _LOOSEST_TOLERANCE)


def _start(blocks: Blocks, labels: Labels) -> tuple[Matrix, Matrix]:
    """Return the model with only an intercept, and its gradient, which needs no logits."""
    rate = _lie_rate(labels)
    products = None
    for rows, block in blocks():
        residuals = np.empty(labels[rows].shape, np.float32)
        residuals[:] = 2 * rate - 1
        _to_residuals(residuals, labels[rows], np.zeros_like(rate))
        product = block.T @ residuals
        products = product if products is None else products + product
    assert products is not None
    gradient = np.concatenate([products, np.zeros_like(rate)[None]])
    point = np.zeros_like(gradient)
    rate = rate.clip(1e-6, 1 - 1e-6)
    point[-1] = np.log(rate / (1 - rate))
    return point, gradient


def _gradient(blocks: Blocks, labels: Labels, point: Matrix, penalty: float) -> Matrix:
    gradient = np.float32(penalty) * point
    gradient[-1] = 0
    half = point * np.float32(0.5)
    for rows, block in blocks():
        residuals = block @ half[:-1]
        residuals += half[-1]
        np.tanh(residuals, out=residuals)
        _to_residuals(residuals, labels[rows], gradient[-1])
        gradient[:-1] += block.T @ residuals
    return gradient


@kernel
def _lie_rate(labels: Labels) -> Matrix:
    lies, present = np.zeros(labels.shape[1], np.int32), np.zeros(labels.shape[1], np.int32)
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            lies[column] += labels[row, column] > 0
            present[column] += labels[row, column] >= 0
    rate = np.empty(labels.shape[1], np.float32)
    for column in range(labels.shape[1]):
        rate[column] = lies[column] / max(present[column], 1)
    return rate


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


@kernel
def _dot(left: Matrix, right: Matrix) -> Matrix:
    sums = np.zeros(left.shape[1], np.float32)
    for row in range(left.shape[0]):
        for column in range(left.shape[1]):
            sums[column] += left[row, column] * right[row, column]
    return sums


class _Search:
    """Limited-memory BFGS directions, one independent search per column."""

    def __init__(self, precondition: Precondition, n_rows: int) -> None:
        self._precondition, self._n_rows = precondition, n_rows
        # Each memory is a step, the change in the gradient, that change preconditioned, and the
        # inverse of the curvature along the step.
        self._memories: list[list[Matrix]] = []
        self._last: list[Matrix] = []
        self._decrease: list[Matrix] = []

    def next_step(self, gradient: Matrix) -> Matrix:
        bounded = np.empty_like(gradient)
        bounded[:-1] = self._precondition(gradient[:-1])
        bounded[-1] = gradient[-1] * (4 / self._n_rows)
        step = self._quasi_newton(gradient, bounded) if self._last else -bounded
        self._last = [step, gradient, bounded]
        decrease = np.abs(_dot(step, gradient))
        self._decrease = [decrease, np.maximum(decrease, (self._decrease or [decrease])[-1])]
        return step

    def settled(self, point: Matrix, tolerance: float) -> np.typing.NDArray[np.bool_]:
        """Tell where the last step was small both in the weights and in the loss."""
        step, (decrease, largest) = self._last[0][:-1], self._decrease
        short = _dot(step, step) <= tolerance**2 * _dot(point[:-1], point[:-1])
        flat = decrease <= tolerance**2 * largest + _NEGLIGIBLE_LOSS
        return (short & flat) | (decrease < 1e-12)

    def keep(self, columns: np.typing.NDArray[np.intp]) -> None:
        for arrays in (*self._memories, self._last, self._decrease):
            arrays[:] = [array.take(columns, -1) for array in arrays]

    def _quasi_newton(self, gradient: Matrix, bounded: Matrix) -> Matrix:
        previous, old_gradient, old_bounded = self._last
        change, bounded_change = gradient - old_gradient, bounded - old_bounded
        curvature, bound = _dot(previous, change), _dot(change, bounded_change)
        usable = (curvature > 1e-30) & (bound > 1e-30)
        inverse: Matrix = np.divide(usable, np.where(usable, curvature, 1), dtype=np.float32)
        self._memories = [
            *self._memories[1 - _MEMORY :],
            [previous, change, bounded_change, inverse],
        ]

        remainder, direction, shares = gradient.copy(), bounded.copy(), []
        for step, change, bounded_change, inverse in reversed(self._memories):
            shares.append(inverse * _dot(step, remainder))
            remainder -= shares[-1] * change
            direction -= shares[-1] * bounded_change
        direction *= np.where(usable, curvature / np.maximum(bound, 1e-30), np.float32(1))
        for step, change, _, inverse in self._memories:
            direction += (shares.pop() - inverse * _dot(change, direction)) * step

        # There is no line search: a step that overshot badly is halved instead of followed up.
        overshot = _dot(previous, gradient) > 2 * self._decrease[0]
        return np.where(overshot, previous * np.float32(-0.5), -direction)
