"""Name places in the brain from an atlas that the user gives."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Rows
from dyadecode.fmri.grid import Grid
from dyadecode.fmri.images import read_volume
from dyadecode.fmri.nuisance import sidecar_path
from dyadecode.runtime.errors import InputError
from dyadecode.study.cells import as_numbers
from dyadecode.study.tables import read_table, require_columns

_MOST_NAMED = 3
_LEAST_SHARE_NAMED = 0.05


@dataclass(frozen=True, eq=False)
class Atlas:
    """The region of each column, where 0 is none, and the regions' names."""

    regions: Rows
    names: dict[int, str]

    def name(self, column: int) -> str:
        """Name one column's region."""
        region = int(self.regions[column])
        return self.names.get(region, f"region {region}" if region else "unlabelled")

    def describe(self, columns: Rows) -> str:
        """Name the regions that hold most of the columns, with their shares."""
        shares = pd.Series(map(self.name, columns)).value_counts(normalize=True)
        named = shares[(shares >= _LEAST_SHARE_NAMED) | (shares == shares.max())]
        return "; ".join(f"{name} {share:.0%}" for name, share in named[:_MOST_NAMED].items())


def read_atlas(path: Path, grid: Grid, names: Path | None = None) -> Atlas:
    """Look up each voxel in an image of region numbers, in the same space at any resolution.

    `names` is a table with the columns ``index`` and ``name``; by default, as in BIDS, the .tsv
    file of the same name.
    """
    values, affine = read_volume(path)
    if np.abs(values - np.rint(values)).max() > 1e-3:
        raise InputError(f"{path} holds fractions. Give an atlas with one whole number per region.")
    inverse = np.linalg.inv(affine)
    places = np.rint(grid.millimetres() @ inverse[:3, :3].T + inverse[:3, 3]).astype(np.intp)
    inside = ((places >= 0) & (places < values.shape)).all(axis=1)
    regions = np.zeros(len(places), np.intp)
    regions[inside] = np.rint(values[tuple(places[inside].T)])
    if not regions.any():
        raise InputError(f"No region of {path} lies in the mask. Give an atlas in the runs' space.")
    beside = sidecar_path(path).with_suffix(".tsv")
    names = names or (beside if beside.is_file() else None)
    return Atlas(regions, _read_names(names) if names else {})


def _read_names(path: Path) -> dict[int, str]:
    table = read_table(path, expect=["index", "name"]).rename(columns=str.lower)
    require_columns(table, ["index", "name"], path.name)
    numbers = as_numbers(table["index"], path.name).dropna()
    return dict(zip(map(int, numbers), table["name"][numbers.index], strict=True))
