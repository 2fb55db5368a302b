"""Copy rows and columns of a matrix in one pass, without temporaries or the GIL."""

import numpy as np

from dyadecode.evaluate.arrays import Matrix, Rows
from dyadecode.runtime.kernels import kernel


@kernel
def copy_rows(matrix: Matrix, rows: Rows, out: Matrix) -> None:
    """Write ``matrix[rows]`` into `out`."""
    for row in range(len(rows)):
        source, target = matrix[rows[row]], out[row]
        for column in range(len(target)):
            target[column] = source[column]


@kernel
def copy_cells(matrix: Matrix, rows: Rows, columns: Rows, out: Matrix) -> None:
    """Write ``matrix[rows][:, columns]`` into `out`."""
    for row in range(len(rows)):
        source, target = matrix[rows[row]], out[row]
        for column in range(len(target)):
            target[column] = source[np.uintp(columns[column])]
