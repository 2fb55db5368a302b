"""Search directions for many preconditioned minimisations at once."""

from collections.abc import Callable

import numpy as np

from dyadecode.evaluate.data import Matrix
from dyadecode.runtime.kernels import kernel

_MEMORY = 8
_NEGLIGIBLE_LOSS = 1e-7  # a warm start can lie so close that only rounding is left to gain


@kernel
def column_dots(left: Matrix, right: Matrix) -> Matrix:
    """Return the dot product of each pair of columns."""
    sums = np.zeros(left.shape[1], np.float32)
    for row in range(left.shape[0]):
        for column in range(left.shape[1]):
            sums[column] += left[row, column] * right[row, column]
    return sums


class Search:
    """Limited-memory BFGS directions, one independent search per column."""

    def __init__(
        self, precondition: Callable[[Matrix], Matrix], n_rows: int, gained: Matrix | None
    ) -> None:
        self._precondition, self._n_rows = precondition, n_rows
        # Each memory is a step, the change in the gradient, that change preconditioned, and the
        # inverse of the curvature along the step.
        self._memories: list[list[Matrix]] = []
        self._last: list[Matrix] = []
        self._decrease = [] if gained is None else [gained]

    def next_step(self, gradient: Matrix) -> Matrix:
        """Return the step from the point that has this gradient: weights, then the intercept."""
        bounded = np.empty_like(gradient)
        bounded[:-1] = self._precondition(gradient[:-1])
        bounded[-1] = gradient[-1] * (4 / self._n_rows)
        step = self._quasi_newton(gradient, bounded) if self._last else -bounded
        self._last = [step, gradient, bounded]
        decrease = np.abs(column_dots(step, gradient))
        self._decrease = [decrease, np.maximum(decrease, (self._decrease or [decrease])[-1])]
        return step

    def settled(self, point: Matrix, tolerance: float) -> np.typing.NDArray[np.bool_]:
        """Tell where the last step was small both in the weights and in the loss."""
        step, (decrease, largest) = self._last[0][:-1], self._decrease
        short = column_dots(step, step) <= tolerance**2 * column_dots(point[:-1], point[:-1])
        flat = decrease <= tolerance**2 * largest + _NEGLIGIBLE_LOSS
        return (short & flat) | (decrease < 1e-12)

    def keep(self, columns: np.typing.NDArray[np.intp]) -> None:
        """Go on with only these searches."""
        for arrays in (*self._memories, self._last, self._decrease):
            arrays[:] = [array.take(columns, -1) for array in arrays]

    def _quasi_newton(self, gradient: Matrix, bounded: Matrix) -> Matrix:
        previous, old_gradient, old_bounded = self._last
        change, bounded_change = gradient - old_gradient, bounded - old_bounded
        curvature, bound = column_dots(previous, change), column_dots(change, bounded_change)
        usable = (curvature > 1e-30) & (bound > 1e-30)
        inverse: Matrix = np.divide(usable, np.where(usable, curvature, 1), dtype=np.float32)
        self._memories = [
            *self._memories[1 - _MEMORY :],
            [previous, change, bounded_change, inverse],
        ]

        remainder, direction, shares = gradient.copy(), bounded.copy(), []
        for step, change, bounded_change, inverse in reversed(self._memories):
            shares.append(inverse * column_dots(step, remainder))
            remainder -= shares[-1] * change
            direction -= shares[-1] * bounded_change
        direction *= np.where(usable, curvature / np.maximum(bound, 1e-30), np.float32(1))
        for step, change, _, inverse in self._memories:
            direction += (shares.pop() - inverse * column_dots(change, direction)) * step

        # There is no line search: a step that overshot badly is halved instead of followed up.
        overshot = column_dots(previous, gradient) > 2 * self._decrease[0]
        return np.where(overshot, previous * np.float32(-0.5), -direction)
