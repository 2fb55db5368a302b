"""Where the columns of a feature table lie in the brain."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.data import Rows, Values


@dataclass(frozen=True, eq=False)
class Grid:
    """A brain mask. Columns follow its voxels in C order.

    Attributes
    ----------
    mask : ndarray of bool, shape (x, y, z)
    affine : ndarray, shape (4, 4)
        From voxel indices to millimetres.
    """

    mask: NDArray[np.bool_]
    affine: Values

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Grid":
        """Rebuild a grid from `to_arrays`, as kept in a result or a feature table's details."""
        voxels = np.zeros(np.prod(arrays["grid_shape"]), dtype=bool)
        voxels[arrays["grid_voxels"]] = True
        return cls(voxels.reshape(arrays["grid_shape"]), arrays["grid_affine"])

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return a compact form."""
        shape = np.array(self.mask.shape)
        return {"grid_shape": shape, "grid_voxels": self.voxels, "grid_affine": self.affine}

    @property
    def voxels(self) -> Rows:
        """Each column's flat index in the grid."""
        return np.flatnonzero(self.mask)

    def volume(self, values: NDArray[Any], outside: float = 0) -> NDArray[Any]:
        """Place one value per column in a 3D array."""
        volume = np.full(self.mask.shape, outside, dtype=values.dtype)
        volume[self.mask] = values
        return volume

    def millimetres(self) -> Values:
        """Return each column's position, shape (columns, 3)."""
        positions: Values = np.argwhere(self.mask) @ self.affine[:3, :3].T + self.affine[:3, 3]
        return positions

    def spheres(self, radius: float) -> NDArray[np.int32]:
        """Return the columns within `radius` voxels of each column, padded with -1."""
        reach = int(radius)
        steps = np.array(list(product(range(-reach, reach + 1), repeat=3)))
        steps = steps[(steps**2).sum(axis=1) <= radius**2]
        columns = self.volume(np.arange(self.mask.sum(), dtype=np.int32), outside=-1)
        padded = np.pad(columns, reach, constant_values=-1)
        centres = np.argwhere(self.mask) + reach
        return np.stack([padded[tuple((centres + step).T)] for step in steps], axis=1)
