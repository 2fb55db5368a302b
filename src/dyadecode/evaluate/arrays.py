"""The kinds of array that the core passes around."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float32]
Values: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = NDArray[np.intp]
Labels: TypeAlias = NDArray[np.int8]

ABSENT = -1
"""In a labelling, marks a trial that is neither trained on nor scored."""
