"""Work through a feature matrix in pieces, so that no step needs a second one."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from dyadecode.evaluate.data import Matrix

_CELLS_AT_ONCE = 2**21


def pieces(length: int, breadth: int) -> Iterator[slice]:
    """Cut `length` rows or columns, of `breadth` cells each, into runs of a bounded size."""
    step = max(1, _CELLS_AT_ONCE // max(1, breadth))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def rearrange(X: Matrix, rows: ArrayLike, columns: ArrayLike) -> Matrix:
    """Return ``X[np.ix_(rows, columns)]`` in the memory of `X`, whose content is lost.

    `X` is in C order, and no row or column is named twice.
    """
    rows, columns = np.asarray(rows, np.intp), np.asarray(columns, np.intp)
    same_columns = np.array_equal(columns, np.arange(X.shape[1]))
    if same_columns and np.array_equal(rows, np.arange(len(X))):
        return X
    arranged = X.reshape(-1)[: len(rows) * len(columns)].reshape(len(rows), len(columns))
    place_of, row_at = np.arange(len(X)), np.arange(len(X))
    for piece in pieces(len(rows), X.shape[1]):
        sources, targets = place_of[rows[piece]], np.arange(piece.start, piece.stop)
        values = X[sources]
        # Rows that lie in the way move to the places that this piece frees.
        in_the_way, freed = np.setdiff1d(targets, sources), sources[sources >= piece.stop]
        X[freed], row_at[freed] = X[in_the_way], row_at[in_the_way]
        place_of[row_at[freed]] = freed
        arranged[piece] = values if same_columns else values.take(columns, axis=1)
    return arranged
