"""Brain maps as three projections, each showing the strongest voxel along the line of sight."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage

from dyadecode.evaluate.data import Values
from dyadecode.evaluate.result import Result
from dyadecode.fmri.grid import Grid
from dyadecode.report.figures import generic, style

_METHODS = {"naive": "Naive", "dual_goal": "Dual-goal"}
_VIEWS = {"back – front": (1, 2), "left – right": (0, 2), "left – right, from above": (0, 1)}


def figures(result: Result) -> dict[str, Figure]:
    """Draw the significant voxels, each task's AUROC, the whole-brain weights and the null."""
    if "grid_voxels" not in result.arrays:
        return {}
    grid, drawn = Grid.from_arrays(result.arrays), {}
    if "naive_significant_t" in result.arrays:
        title = "Searchlight: voxels that predict lying (TFCE, corrected p ≤ 0.05)"
        drawn["significant"] = _maps(result, grid, "significant_t", title, "t")
    drawn["auroc"] = _maps(result, grid, "auroc", "Searchlight: lie against truth", "AUROC", 0.5)
    if "naive_control_auroc" in result.arrays:
        title = "The same models in the control task"
        drawn["control"] = _maps(result, grid, "control_auroc", title, "AUROC", 0.5)
    drawn["weights"] = _maps(result, grid, "weights", "Whole-brain weights (not tested)", "weight")
    if len(result.arrays.get("null", ())):
        drawn["null"] = style.new_figure(5, 3.2)
        generic.draw_null(drawn["null"].subplots(), result)
    return drawn


def _maps(
    result: Result, grid: Grid, kind: str, title: str, unit: str, centre: float = 0
) -> Figure:
    maps = {
        label: result.arrays[f"{name}_{kind}"]
        for name, label in _METHODS.items()
        if f"{name}_{kind}" in result.arrays
    }
    reach = max(float(np.abs(values - centre).max()) for values in maps.values()) or 1.0
    norm = Normalize(centre - reach, centre + reach)
    figure = style.new_figure(8.5, 0.5 + 2.4 * len(maps))
    rows: Any = figure.subfigures(len(maps), 1, squeeze=False)
    for row, (label, values) in zip(rows[:, 0], maps.items(), strict=True):
        _draw_row(row, values, grid, norm, centre, label, unit)
    figure.suptitle(title, x=0.01, ha="left")
    return figure


def _draw_row(
    row: SubFigure, values: Values, grid: Grid, norm: Normalize, centre: float, *words: str
) -> None:
    label, unit = words
    panels = row.subplots(1, len(_VIEWS))
    for axes, (name, view) in zip(panels, _VIEWS.items(), strict=True):
        image = _project(axes, values, grid, view, norm, centre)
        axes.set_xlabel(f"{name} (mm)", color=style.MUTED)
    panels[0].set_ylabel(label, fontweight="bold")
    row.colorbar(image, ax=panels, label=unit, shrink=0.8)


def _project(
    axes: Axes, values: Values, grid: Grid, view: tuple[int, int], norm: Normalize, centre: float
) -> AxesImage:
    """Bin by position in millimetres, so that any orientation of the image is drawn upright."""
    places, steps = grid.millimetres()[:, view], np.abs(grid.affine[view, :3]).max(axis=1)
    low = places.min(axis=0)
    cells = np.rint((places - low) / steps).astype(np.intp)
    picture = np.full(cells.max(axis=0) + 1, np.nan)
    # Of several voxels in one cell, the one assigned last stays.
    order = np.argsort(np.abs(values - centre))
    picture[tuple(cells[order].T)] = values[order]
    start, end = low - steps / 2, low + steps * (np.array(picture.shape) - 0.5)
    placed: dict[str, Any] = {"origin": "lower", "extent": (start[0], end[0], start[1], end[1])}
    outline = np.where(np.isnan(picture), np.nan, 0)
    axes.imshow(outline.T, cmap=ListedColormap([style.GRID]), interpolation="nearest", **placed)
    shown = np.where(picture == centre, np.nan, picture)
    axes.spines[:].set_visible(False)
    return axes.imshow(shown.T, style.DIVERGING, norm, interpolation="nearest", **placed)
