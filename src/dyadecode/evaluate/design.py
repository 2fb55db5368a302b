"""What is done to features before a model sees them. None of it uses labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dyadecode.evaluate.data import Data, Matrix, Rows, Split, Values
from dyadecode.evaluate.strata import STRATUM
from dyadecode.runtime.kernels import kernel

_BLOCK_CELLS = 2**22
_MOST_ROWS_IN_A_BLOCK = 2048
_CELLS_KEPT_IN_MEMORY = 2**25
_FEWEST_ROWS_FOR_A_TREND = 8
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
        self.shape = (len(split.train), data.X.shape[1])
        self._spans = _spans(*self.shape)
        self._train = _Centred(steps, data, split.train)
        self._kept: Matrix | None = None
        self._coefficients = self._fit_covariates()
        self._mix = _window_mix(steps.windows, data.series) if steps.windows != "each" else None

        fits = self.shape[0] * self.shape[1] <= _CELLS_KEPT_IN_MEMORY
        kept = np.empty(self.shape, np.float32) if fits else None
        squares = np.zeros(self.shape[1])
        for span in self._spans:
            block = self._residuals(self._train, span, None if kept is None else kept[span])
            _add_squares(block, squares)
        self.weights = self._fit_weights(squares / self.shape[0])
        self._kept = None if kept is None else self._finish(kept)

    def blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """Yield the training matrix in runs of rows. A large one is never held whole."""
        for span in self._spans:
            if self._kept is None:
                yield span, self._finish(self._residuals(self._train, span))
            else:
                yield span, self._kept[span]

    def gram(self) -> Matrix:
        """Return XᵀX of the training matrix."""
        gram = self._gram_by_subtraction()
        return _gram(block for _, block in self.blocks()) if gram is None else gram

    def _gram_by_subtraction(self) -> Matrix | None:
        """Take the few other rows from the product of all rows, which every fold shares."""
        steps, data, train = self._steps, self._data, self._split.train
        everything = np.arange(len(data.X))
        if steps.center is None or steps.adjust:
            return None
        if not _LEAST_SHARE_TO_SUBTRACT <= len(train) / len(everything) < 1:
            return None
        others, groups = np.delete(everything, train), data.codes(steps.center)
        if np.isin(groups[others], groups[train]).any():
            return None

        def product(rows: Rows) -> Matrix:
            centred = _Centred(steps, data, rows)
            return _gram(map(centred.features, _spans(len(rows), self.shape[1])))

        whole = data.derived(("gram", steps.center, steps.detrend), lambda: product(everything))
        gram = whole - product(others)
        # Where the other rows held most of a column's variance, rounding spoils what is left.
        if (gram.diagonal() < _LEAST_SHARE_OF_A_COLUMN_LEFT * whole.diagonal()).any():
            return None
        return self._finish(np.ascontiguousarray(self._finish(gram).T))

    def train(self) -> Matrix:
        """Return the whole training matrix."""
        if self._kept is None:
            self._kept = np.empty(self.shape, np.float32)
            for span in self._spans:
                self._finish(self._residuals(self._train, span, self._kept[span]))
        return self._kept

    def test(self) -> Matrix:
        """Return the rows of all test sets, one set after another."""
        tests = self._split.tests
        matrix = np.empty((sum(map(len, tests.values())), self.shape[1]), np.float32)
        start = 0
        for name, rows in tests.items():
            centred = _Centred(self._steps, self._data, rows, self._train)
            block = self._residuals(centred, slice(None), matrix[start : start + len(rows)])
            if (vectors := self._split.projections.get(name)) is not None:
                block -= (block @ vectors[1])[:, None] * vectors[0]
            start += len(rows)
        return self._finish(matrix)

    def _fit_covariates(self) -> Matrix | None:
        if not self._steps.adjust:
            return None
        inverse = np.linalg.pinv(self._train.covariates.astype(np.float64), rcond=_ROUNDING)
        coefficients = sum(inverse[:, span] @ self._train.features(span) for span in self._spans)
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

    def _residuals(self, centred: "_Centred", span: slice, out: Matrix | None = None) -> Matrix:
        block = centred.features(span, out)
        if self._coefficients is not None:
            block -= centred.covariates[span] @ self._coefficients
        return block

    def _finish(self, block: Matrix) -> Matrix:
        block *= self.weights
        if self._mix is not None:
            _mix_windows(block, self._data.series, *self._mix)
        return block


class _Centred:
    """Some rows' features and covariates, less their groups' means and trends."""

    def __init__(
        self, steps: Preparation, data: Data, rows: Rows, train: "_Centred | None" = None
    ) -> None:
        self._X, self._rows = data.X, np.asarray(rows, dtype=np.intp)
        if steps.center is None:
            codes = np.zeros(len(rows), np.intp)
        else:
            codes = data.codes(steps.center)[rows]
        with_trend = steps.detrend and steps.center is not None
        times = data.position[rows] if with_trend else np.zeros(len(rows))
        self._groups, self._times = _number_groups(codes, times)
        borrowed = train if steps.center is None else None
        self._fit: tuple[Matrix, Matrix] = (
            borrowed._fit
            if borrowed
            else _fit_groups(self._X, self._rows, self._groups, self._times)
        )
        if steps.adjust:
            values = data.standardised(steps.adjust)
            self._covariate_fit: tuple[Matrix, Matrix] = (
                borrowed._covariate_fit
                if borrowed
                else _fit_groups(values, self._rows, self._groups, self._times)
            )
            self.covariates = self._subtract(values, self._covariate_fit, slice(None), None)

    def features(self, span: slice, out: Matrix | None = None) -> Matrix:
        return self._subtract(self._X, self._fit, span, out)

    def _subtract(
        self, X: Matrix, fit: tuple[Matrix, Matrix], span: slice, out: Matrix | None
    ) -> Matrix:
        rows = self._rows[span]
        out = np.empty((len(rows), X.shape[1]), np.float32) if out is None else out
        _subtract_groups(X, rows, self._groups[span], self._times[span], *fit, out)
        return out


def _spans(n_rows: int, width: int) -> list[slice]:
    step = min(max(1, _BLOCK_CELLS // width), _MOST_ROWS_IN_A_BLOCK)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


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
def _number_groups(codes: Rows, times: Values) -> tuple[Rows, Matrix]:
    """Renumber groups from 0, and give each group's times mean 0 and length 1 (or make them 0)."""
    lowest = codes.min()
    numbers = np.full(codes.max() - lowest + 1, -1, np.intp)
    groups = np.empty(len(codes), np.intp)
    counts, sums, squares = np.zeros(len(codes)), np.zeros(len(codes)), np.zeros(len(codes))
    n_groups = 0
    for row in range(len(codes)):
        if numbers[codes[row] - lowest] < 0:
            numbers[codes[row] - lowest] = n_groups
            n_groups += 1
        group = groups[row] = numbers[codes[row] - lowest]
        counts[group] += 1
        sums[group] += times[row]
        squares[group] += times[row] ** 2
    unit = np.zeros(len(codes), np.float32)
    for row in range(len(codes)):
        group = groups[row]
        mean = sums[group] / counts[group]
        spread = squares[group] - mean * sums[group]
        if counts[group] >= _FEWEST_ROWS_FOR_A_TREND and spread > 0.1:
            unit[row] = (times[row] - mean) / np.sqrt(spread)
    return groups, unit


@kernel
def _fit_groups(X: Matrix, rows: Rows, groups: Rows, times: Matrix) -> tuple[Matrix, Matrix]:
    """Return each group's mean and, if any row has a time, its slope."""
    n_groups, width = groups.max() + 1, X.shape[1]
    sums, counts = np.zeros((n_groups, width)), np.zeros(n_groups)
    with_trend = False
    for row in range(len(rows)):
        source, target = X[rows[row]], sums[groups[row]]
        counts[groups[row]] += 1
        with_trend |= times[row] != 0
        for column in range(width):
            target[column] += source[column]
    means = np.empty((n_groups, width), np.float32)
    for group in range(n_groups):
        for column in range(width):
            means[group, column] = sums[group, column] / counts[group]
    slopes = np.zeros((n_groups if with_trend else 1, width), np.float32)
    if with_trend:
        for row in range(len(rows)):
            source, mean, slope = X[rows[row]], means[groups[row]], slopes[groups[row]]
            for column in range(width):
                slope[column] += times[row] * (source[column] - mean[column])
    return means, slopes


@kernel
def _subtract_groups(
    X: Matrix, rows: Rows, groups: Rows, times: Matrix, means: Matrix, slopes: Matrix, out: Matrix
) -> None:
    for row in range(len(rows)):
        source, mean, target = X[rows[row]], means[groups[row]], out[row]
        for column in range(len(target)):
            target[column] = source[column] - mean[column]
        if times[row] != 0:
            time, slope = times[row], slopes[groups[row]]
            for column in range(len(target)):
                target[column] -= time * slope[column]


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
