"""Feature matrices that are read on demand, so that selecting from a table never copies it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dyadecode.evaluate.arrays import Matrix, Rows


class Features(ABC):
    """A float32 matrix of trials by columns. Throughout, `columns` of None means all."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """Trials and columns."""

    @abstractmethod
    def fill(self, out: Matrix, rows: Rows, columns: Rows | None) -> None:
        """Write these rows and columns into `out`."""

    def read(self, rows: Rows, columns: Rows | None = None, out: Matrix | None = None) -> Matrix:
        """Return a copy of these rows and columns, in `out` if that is given."""
        if out is None:
            width = self.shape[1] if columns is None else len(columns)
            out = np.empty((len(rows), width), np.float32)
        self.fill(out, rows, columns)
        return out

    @cached_property
    def whole(self) -> Matrix:
        """The matrix, held in memory from now on."""
        return self.read(np.arange(self.shape[0]))

    def __getstate__(self) -> dict[str, Any]:
        # What is derived on demand must not change a job's hash.
        return {name: value for name, value in vars(self).items() if name != "whole"}


class Stored(Features):
    """A matrix in memory."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix = self.whole = matrix

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._matrix), self._matrix.shape[1]

    def fill(self, out: Matrix, rows: Rows, columns: Rows | None) -> None:
        from dyadecode.evaluate import gather  # loads Numba, which a cached table does not need

        if columns is None:
            gather.copy_rows(self._matrix, rows, out)
        else:
            gather.copy_cells(self._matrix, rows, columns, out)

    def __reduce__(self) -> tuple[type["Stored"], tuple[Matrix]]:
        return Stored, (self._matrix,)


@dataclass(eq=False)
class Subset(Features):
    """Some rows and columns of `source`. None keeps them all."""

    source: Features
    rows: Rows | None
    columns: Rows | None

    @property
    def shape(self) -> tuple[int, int]:
        n_rows, width = self.source.shape
        return (
            n_rows if self.rows is None else len(self.rows),
            width if self.columns is None else len(self.columns),
        )

    def fill(self, out: Matrix, rows: Rows, columns: Rows | None) -> None:
        if self.columns is not None:
            columns = self.columns if columns is None else self.columns[columns]
        self.source.fill(out, rows if self.rows is None else self.rows[rows], columns)
