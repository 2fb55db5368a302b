"""Features and covariates less their groups' means and trends, in runs of rows."""

from itertools import pairwise

import numpy as np

from dyadecode.evaluate.data import Data, Matrix, Rows, Values
from dyadecode.runtime.kernels import kernel

_RUN_CELLS = 2**21
_MOST_ROWS_IN_A_RUN = 2048
_FEWEST_ROWS_FOR_A_TREND = 8


class Centred:
    """Some rows, centred within the groups of the trial column `center`.

    With None they are centred as one, on the mean of `train` if that is given. Groups' means are
    taken as each run is read, so nothing is held that grows with the rows times the columns.

    Attributes
    ----------
    runs : list of slice
        They cover the rows, and cut through no group.
    covariates : ndarray, shape (rows, covariates)
    """

    def __init__(
        self,
        data: Data,
        rows: Rows,
        center: str | None,
        detrend: bool,
        covariates: tuple[str, ...],
        train: "Centred | None" = None,
    ) -> None:
        self._features, self._rows = data.features, np.asarray(rows, dtype=np.intp)
        step = min(max(1, _RUN_CELLS // self._features.shape[1]), _MOST_ROWS_IN_A_RUN)
        self.covariates = np.empty((len(rows), 0), np.float32)
        if covariates:
            self.covariates = data.standardised(covariates)[rows]
        self._means: tuple[Matrix, Matrix] | None = None
        if center is None:
            self.runs = [slice(start, start + step) for start in range(0, len(rows), step)]
            self._means = train._means if train and train._means else self._overall_means()
            self.covariates -= self._means[1]
        else:
            times = data.position[rows] if detrend else np.zeros(len(rows))
            self._groups, self._times = _number_groups(data.codes(center)[rows], times)
            self.runs = [slice(*edges) for edges in pairwise(_cuts(self._groups, step))]
            if covariates:
                centre_groups(self.covariates, self._groups, self._times)

    def features(self, run: slice, out: Matrix | None = None) -> Matrix:
        """Return the features of one of `runs`."""
        block = self._features.read(self._rows[run], out=out)
        if self._means is None:
            centre_groups(block, self._groups[run], self._times[run])
        else:
            block -= self._means[0]
        return block

    def _overall_means(self) -> tuple[Matrix, Matrix]:
        sums = np.zeros(self._features.shape[1])
        for run in self.runs:
            sums += self._features.read(self._rows[run]).sum(axis=0, dtype=float)
        covariates = self.covariates.mean(axis=0, dtype=float)
        return (sums / len(self._rows)).astype(np.float32), covariates.astype(np.float32)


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
def _cuts(groups: Rows, step: int) -> list[int]:
    """Return the edges of runs of at least `step` rows, but for the last, that split no group."""
    last = np.empty(groups.max() + 1, np.intp)
    for row in range(len(groups)):
        last[groups[row]] = row
    edges, reach = [0], 0
    for row in range(len(groups)):
        reach = max(reach, last[groups[row]])
        if reach == row and (row + 1 - edges[-1] >= step or row + 1 == len(groups)):
            edges.append(row + 1)
    return edges


@kernel
def centre_groups(block: Matrix, groups: Rows, times: Matrix) -> None:
    """Take each group's mean from its rows in place, and its slope where rows have a time."""
    # Each row points to the next of its group, so that a group is finished while it is in cache.
    lowest, width = groups.min(), block.shape[1]
    heads, following = np.full(groups.max() - lowest + 1, -1), np.empty(len(groups), np.intp)
    for row in range(len(groups) - 1, -1, -1):
        following[row] = heads[groups[row] - lowest]
        heads[groups[row] - lowest] = row
    members, sums = np.empty(len(groups), np.intp), np.empty(width)
    mean, slope = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in heads:
        count, with_trend = 0, False
        for column in range(width):
            sums[column] = slope[column] = 0
        while row >= 0:
            values = block[row]
            for column in range(width):
                sums[column] += values[column]
            members[count], with_trend = row, with_trend or times[row] != 0
            count, row = count + 1, following[row]
        for column in range(width):
            mean[column] = sums[column] / count
        for member in members[:count]:
            values, time = block[member], times[member]
            for column in range(width):
                values[column] -= mean[column]
            for column in range(width if with_trend else 0):
                slope[column] += time * values[column]
        for member in members[: count if with_trend else 0]:
            values, time = block[member], times[member]
            for column in range(width):
                values[column] -= time * slope[column]
