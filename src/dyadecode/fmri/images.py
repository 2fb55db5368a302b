"""Read and write NIfTI files, and check that they belong together."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.data import Matrix
from dyadecode.fmri.grid import Grid
from dyadecode.fmri.nuisance import read_sidecar
from dyadecode.fmri.settings import LONGEST_TR, FmriSettings
from dyadecode.runtime.errors import InputError, require_extra
from dyadecode.runtime.files import atomic_path

_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6, "unknown": 1.0}
_SAME_PLACE_MM = 0.01


def open_image(path: Path) -> Any:
    """Read an image's header."""
    require_extra("fmri", "Reading brain images", "nilearn")
    import nibabel

    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    with _reading(path):
        image = nibabel.load(path)
    if not isinstance(image, nibabel.Nifti1Pair):
        raise InputError(f"{path} is not a NIfTI image. Convert it to .nii or .nii.gz.")
    return image


def read_volume(path: Path) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a 3D image's values, with 0 for NaN, and its affine."""
    image = open_image(path)
    if len(image.shape) < 3 or np.prod(image.shape[3:]) != 1:
        raise InputError(f"{path} has the shape {image.shape}. Give one 3D image.")
    with _reading(path):
        return np.nan_to_num(np.asarray(image.dataobj)).reshape(image.shape[:3]), image.affine


def read_mask(paths: Sequence[Path]) -> Grid:
    """Return the voxels that are above zero in every one of the masks."""
    values, affine = read_volume(paths[0])
    grid = Grid(values > 0, affine)
    for path in paths[1:]:
        require_same_grid(open_image(path), path, grid)
        grid = Grid(grid.mask & (read_volume(path)[0] > 0), affine)
    if not grid.mask.any():
        others = " and in every other run's mask" if len(paths) > 1 else ""
        raise InputError(f"No voxel is above zero in {paths[0]}{others}. Give another mask.")
    return grid


def require_same_grid(image: Any, path: Path, grid: Grid) -> None:
    """Refuse an image whose voxels lie elsewhere than the mask's."""
    if image.shape[:3] != grid.mask.shape:
        found = f"has {image.shape[:3]} voxels, but the mask has {grid.mask.shape}"
    elif not np.allclose(image.affine, grid.affine, rtol=0, atol=_SAME_PLACE_MM):
        found = "has another affine than the mask, so the same voxel lies elsewhere"
    else:
        return
    raise InputError(f"{path} {found}. Bring all runs and the mask to one space and resolution.")


def volume_times(image: Any, path: Path, settings: FmriSettings) -> NDArray[np.float64]:
    """Return the time that each volume of a run stands for, in seconds."""
    if len(image.shape) != 4 or image.shape[3] < 2:
        raise InputError(f"{path} has the shape {image.shape}, but a BOLD run is a 4D image.")
    sidecar = read_sidecar(path)
    tr = settings.tr or sidecar.get("RepetitionTime") or _header_tr(image)
    if not isinstance(tr, int | float) or not 0 < tr <= LONGEST_TR:
        raise InputError(
            f"{path} does not state a usable repetition time. Give it in seconds in the manifest, "
            "as in fmri: {tr: 2.0}."
        )
    # Slice timing correction in fMRIPrep moves every slice to the middle of its volume.
    start = sidecar.get("StartTime", tr / 2 if sidecar.get("SliceTimingCorrected") else 0.0)
    if settings.slice_time_ref is not None:
        start = settings.slice_time_ref * tr
    return np.asarray(start + tr * np.arange(image.shape[3]), dtype=np.float64)


def read_series(path: Path, grid: Grid, smoothing: float) -> Matrix:
    """Return a run's time series in the mask, (volumes, voxels), smoothed by an FWHM in mm."""
    from nilearn.image import smooth_img

    image = open_image(path)
    with _reading(path):
        values = np.asarray((smooth_img(image, smoothing) if smoothing else image).dataobj)
    return np.asarray(values[grid.mask].T, dtype=np.float32)


def write_map(values: NDArray[Any], grid: Grid, path: Path, outside: float = 0) -> None:
    """Write one value per column as a 3D image."""
    require_extra("fmri", "Writing brain images", "nilearn")
    import nibabel

    image = nibabel.Nifti1Image(grid.volume(values.astype(np.float32), outside), grid.affine)
    image.header.set_xyzt_units("mm")
    with atomic_path(path) as scratch:
        image.to_filename(scratch)


def _header_tr(image: Any) -> float | None:
    step, unit = float(image.header.get_zooms()[3]), image.header.get_xyzt_units()[1]
    # A step of 1 without a unit is what a header holds when nobody has set it.
    return None if (step, unit) == (1, "unknown") else round(step * _SECONDS.get(unit, 0), 6)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    try:
        yield
    except (ImageFileError, HeaderDataError, OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read as a NIfTI image: {error}. Copy or download it again."
        ) from error
