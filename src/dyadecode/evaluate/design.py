"""What is done to features before a model sees them. None of it uses labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dyadecode.evaluate.centring import Centred
from dyadecode.evaluate.data import Data, Matrix, Rows, Split, Values
from dyadecode.evaluate.strata import STRATUM
from dyadecode.runtime.kernels import kernel

CELLS_KEPT_IN_MEMORY = 20_000_000
"""A larger training matrix is prepared anew, run by run, whenever it is read."""

_TEST_CELLS_KEPT_IN_MEMORY = 2**21
_ROUNDING = 1e-5
_LEAST_SHARE_TO_SUBTRACT = 0.75
_LEAST_SHARE_OF_A_COLUMN_LEFT = 0.1


@dataclass(frozen=True)
class Preparation:
    """The steps from features to a model's input, in the order in which they run.

    Attributes
    ----------
    center : str | None
        The trial column within whose groups features are centred. The training rows and each test
        set are centred apart. With None, the training rows' mean is taken from all.
    detrend : bool
        Also remove each group's linear trend over trials, in groups of at least eight rows.
    adjust : tuple of str
        Numeric trial columns to regress out, with coefficients from the training rows.
    scale : bool
        Divide by the training rows' standard deviation.
    windows : {"each", "mean", "both"}
        How the windows of one channel and feature enter. "both" gives a linear model the same
        answer as adding their mean, with the weight of all of them, but adds no column.
    """

    center: str | None = STRATUM
    detrend: bool = False
    adjust: tuple[str, ...] = ()
    scale: bool = True
    windows: Literal["each", "mean", "both"] = "each"

    def fit(self, data: Data, split: Split) -> "Design":
        """Learn the steps from a split's training rows."""
        return Design(self, data, split)


class Design:
    """A split's prepared features. Training columns have mean zero.

    Attributes
    ----------
    shape : (int, int)
        Training rows and columns.
    weights : ndarray, shape (columns,)
        What each column was multiplied by; 0 for a column that does not vary.
    """

    def __init__(self, steps: Preparation, data: Data, split: Split) -> None:
        self._steps, self._data, self._split = steps, data, split
        self.shape = (len(split.train), data.shape[1])
        self._train = self._centred(split.train)
        self._mix = _window_mix(steps.windows, data.series) if steps.windows != "each" else None
        self._kept: Matrix | None = None
        self._kept_tests: Matrix | None = None
        if self.shape[0] * self.shape[1] <= CELLS_KEPT_IN_MEMORY:
            self._kept = np.empty(self.shape, np.float32)
            for run in self._train.runs:
                self._train.features(run, self._kept[run])

        # Each step below changes the kept matrix in place, and it ends up prepared.
        self._coefficients = self._fit_covariates()
        squares = np.zeros(self.shape[1])
        for run, block in self._read():
            _add_squares(self._residuals(block, self._train, run), squares)
        self.weights = self._fit_weights(squares / self.shape[0])
        if self._kept is not None:
            self._finish(self._kept)

    def blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """Yield the training matrix in runs of rows. A large one is never held whole."""
        for run, block in self._read():
            if self._kept is None:
                self._finish(self._residuals(block, self._train, run))
            yield run, block

    def gram(self) -> Matrix:
        """Return XᵀX of the training matrix."""
        gram = self._gram_by_subtraction()
        return _gram(block for _, block in self.blocks()) if gram is None else gram

    def train(self) -> Matrix:
        """Return the whole training matrix."""
        if self._kept is None:
            self._kept = np.empty(self.shape, np.float32)
            for run in self._train.runs:
                block = self._train.features(run, self._kept[run])
                self._finish(self._residuals(block, self._train, run))
        return self._kept

    def release(self) -> None:
        """Let go of the training matrix, where only the test rows are still to be read."""
        self._kept = None

    def test(self) -> Matrix:
        """Return the rows of all test sets, one set after another."""
        matrix = np.empty((self._split.n_test_rows, self.shape[1]), np.float32)
        for name, span in self._split.spans.items():
            for run, block in self._prepare_test(name):
                matrix[span][run] = block
        return matrix

    def test_blocks(self, name: str) -> Iterable[tuple[slice, Matrix]]:
        """Yield one test set in runs of rows."""
        if self._split.n_test_rows * self.shape[1] > _TEST_CELLS_KEPT_IN_MEMORY:
            return self._prepare_test(name)
        if self._kept_tests is None:
            self._kept_tests = self.test()
        return [(slice(None), self._kept_tests[self._split.spans[name]])]

    def _prepare_test(self, name: str) -> Iterator[tuple[slice, Matrix]]:
        centred = self._centred(self._split.tests[name], self._train)
        for run in centred.runs:
            block = self._residuals(centred.features(run), centred, run)
            if (vectors := self._split.projections.get(name)) is not None:
                block -= (block @ vectors[1])[:, None] * vectors[0]
            yield run, self._finish(block)

    def _centred(self, rows: Rows, train: Centred | None = None) -> Centred:
        steps = self._steps
        return Centred(self._data, rows, steps.center, steps.detrend, steps.adjust, train)

    def _read(self) -> Iterator[tuple[slice, Matrix]]:
        for run in self._train.runs:
            yield run, self._train.features(run) if self._kept is None else self._kept[run]

    def _gram_by_subtraction(self) -> Matrix | None:
        """Take the few other rows from the product of all rows, which every fold shares."""
        steps, data, train = self._steps, self._data, self._split.train
        if steps.center is None or steps.adjust:
            return None
        if not _LEAST_SHARE_TO_SUBTRACT <= len(train) / data.shape[0] < 1:
            return None
        everything = np.arange(data.shape[0])
        others, groups = np.delete(everything, train), data.codes(steps.center)
        if np.isin(groups[others], groups[train]).any():
            return None

        def product(rows: Rows) -> Matrix:
            centred = self._centred(rows)
            return _gram(map(centred.features, centred.runs))

        whole = data.derived(("gram", steps.center, steps.detrend), lambda: product(everything))
        gram = whole - product(others)
        # Where the other rows held most of a column's variance, rounding spoils what is left.
        if (gram.diagonal() < _LEAST_SHARE_OF_A_COLUMN_LEFT * whole.diagonal()).any():
            return None
        return self._finish(np.ascontiguousarray(self._finish(gram).T))

    def _fit_covariates(self) -> Matrix | None:
        if not self._steps.adjust:
            return None
        inverse = np.linalg.pinv(self._train.covariates.astype(np.float64), rcond=_ROUNDING)
        coefficients = sum(inverse[:, run] @ block for run, block in self._read())
        return np.asarray(coefficients, dtype=np.float32)

    def _fit_weights(self, variance: Values) -> Matrix:
        floor: Values | float = 0.0
        if self._coefficients is not None:
            # What is left of a copy of a covariate is rounding error, and still follows it.
            spread = np.linalg.qr(self._train.covariates.astype(np.float64), mode="r")
            floor = _ROUNDING**2 * np.square(spread @ self._coefficients).sum(0) / self.shape[0]
        varies = variance > floor
        deviation = np.sqrt(np.where(varies, variance, 1.0)) if self._steps.scale else 1.0
        return np.asarray(varies / deviation, dtype=np.float32)

    def _residuals(self, block: Matrix, centred: Centred, run: slice) -> Matrix:
        if self._coefficients is not None:
            block -= centred.covariates[run] @ self._coefficients
        return block

    def _finish(self, block: Matrix) -> Matrix:
        block *= self.weights
        if self._mix is not None:
            _mix_windows(block, self._data.series, *self._mix)
        return block


def _gram(blocks: Iterable[Matrix]) -> Matrix:
    products = (block.T @ block for block in blocks)
    gram: Matrix = next(products)
    for product in products:
        gram += product
    return gram


def _window_mix(windows: str, series: Rows) -> tuple[Matrix, Matrix] | None:
    """Return, per column, the weights of the column itself and of the sum of its series."""
    sizes = np.bincount(series)[series]
    if sizes.max() == 1:
        return None
    if windows == "mean":
        own, summed = np.zeros(len(sizes)), 1 / np.sqrt(sizes)
    else:
        # The symmetric square root of I + 11ᵀ.
        own, summed = np.ones(len(sizes)), np.where(sizes > 1, (np.sqrt(1 + sizes) - 1) / sizes, 0)
    return own.astype(np.float32), summed.astype(np.float32)


@kernel
def _add_squares(block: Matrix, squares: Values) -> None:
    for row in range(block.shape[0]):
        for column in range(block.shape[1]):
            squares[column] += np.float64(block[row, column]) ** 2


@kernel
def _mix_windows(block: Matrix, series: Rows, own: Matrix, summed: Matrix) -> None:
    sums = np.empty(series.max() + 1, np.float32)
    for row in range(block.shape[0]):
        values = block[row]
        sums[:] = 0
        for column in range(len(values)):
            sums[np.uintp(series[column])] += values[column]
        for column in range(len(values)):
            total = sums[np.uintp(series[column])]
            values[column] = own[column] * values[column] + summed[column] * total
