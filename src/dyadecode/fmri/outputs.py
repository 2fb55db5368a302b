"""Save a result's brain maps as NIfTI files."""

from pathlib import Path

from dyadecode.evaluate.result import Result
from dyadecode.fmri.grid import Grid
from dyadecode.fmri.images import write_map
from dyadecode.runtime.errors import InputError

_METHODS = ("naive", "dual_goal")
_MAPS = ("auroc", "t", "tfce", "p", "significant_t", "control_auroc", "weights")


def write_maps(result: Result, folder: str | Path) -> list[Path]:
    """Write each map of a `searchlight` result to `folder`, and return the paths.

    Outside the mask p is 1, and the other maps are 0.
    """
    if "grid_voxels" not in result.arrays:
        raise InputError(f"The {result.analysis} result holds no brain maps. Run searchlight.")
    grid, written = Grid.from_arrays(result.arrays), []
    for name in (f"{method}_{kind}" for method in _METHODS for kind in _MAPS):
        path = Path(folder) / f"{name}.nii.gz"
        if name in result.arrays:
            write_map(result.arrays[name], grid, path, outside=float(name.endswith("_p")))
            written.append(path)
        else:
            # An earlier run's p map must not stay beside this run's other maps.
            path.unlink(missing_ok=True)
    return written
