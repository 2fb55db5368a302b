"""Where the trace lies: sets alone and left out, and activation patterns on the scalp."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from scipy.interpolate import RBFInterpolator

from dyadecode.evaluate.inference import ALPHA
from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.report.figures import style

_MOST_OF_A_KIND = 10
_MAPS_IN_A_ROW = 5
_MOST_MAPS = 20
_FEWEST_CHANNELS_INTERPOLATED = 8
_PIXELS = 96
_NOSE = np.array([[-0.14, 0, 0.14], [0.99, 1.13, 0.99]])
_EDGE_OF_THE_HEAD = 1.1  # in units of the equator's distance from the crown


def figures(result: Result) -> dict[str, Figure]:
    """Draw the ranking and, if any channel has a place, the maps."""
    if "importance" not in result.tables:
        return {}
    drawn = {"ranking": _ranking(result)}
    positions = result.tables["positions"]
    if len(positions):
        drawn["activation_patterns"] = _patterns(result.tables["patterns"].merge(positions))
    return drawn


def _ranking(result: Result) -> Figure:
    kinds = dict(list(result.tables["importance"].groupby("kind", sort=False)))
    heights = [min(len(table), _MOST_OF_A_KIND) + 0.6 for table in kinds.values()]
    figure = style.new_figure(8.5, 1.5 + 0.19 * sum(heights) + 0.15 * len(kinds))
    grid = figure.subplots(
        len(kinds), 2, sharex="col", sharey="row", squeeze=False, height_ratios=heights
    )
    for (kind, table), (left, right) in zip(kinds.items(), grid, strict=True):
        best = table[:_MOST_OF_A_KIND]
        _draw_scores(left, best, "alone", 0.5)
        _draw_scores(right, best, "left_out", 0.0)
        left.axvline(result.value or 0.5, color=style.ORANGE, linewidth=1)
        left.set_yticks(range(len(best)), [style.shorten(name, 22) for name in best["name"]])
        left.set_ylim(len(best) - 0.2, -0.8)
        shown = f"\n{len(best)} of {len(table)}" if len(best) < len(table) else ""
        left.set_ylabel(f"{wording.caption(kind)}{shown}", fontweight="bold")
    grid[0, 0].set_title("Alone (line: all together)", fontweight="normal")
    grid[0, 1].set_title(f"Left out (filled: corrected p ≤ {ALPHA})", fontweight="normal")
    grid[-1, 0].set_xlabel("Held-out AUROC, with 95% interval")
    grid[-1, 1].set_xlabel("AUROC lost without it")
    figure.align_ylabels()
    figure.suptitle(wording.title(result.analysis), x=0.01, ha="left")
    return figure


def _draw_scores(axes: Axes, table: pd.DataFrame, name: str, nothing: float) -> None:
    columns = [name, f"{name}_ci_low", f"{name}_ci_high", f"{name}_p"]
    value, low, high, p = np.array(table[columns], dtype=float).T
    rows = np.arange(len(table))
    axes.axvline(nothing, color=style.MUTED, linewidth=1, linestyle="--")
    axes.hlines(rows, low, np.minimum(high, 1), color=style.NULL, linewidth=2)
    faces = np.where(p <= ALPHA, style.BLUE, "white")
    axes.scatter(value, rows, s=28, facecolors=faces, edgecolors=style.BLUE, zorder=3)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=6)
    axes.grid(axis="y")


def _patterns(patterns: pd.DataFrame) -> Figure:
    """Draw one map for each feature, strongest first, on one colour scale."""
    names = patterns["band"].where(patterns["feature"] == "band_power")
    names = names.fillna(patterns["feature"] + (" " + patterns["band"].astype("string")).fillna(""))
    if patterns["role"].nunique() > 1:
        names = patterns["role"] + " " + names
    maps = [_strongest_window(name, table) for name, table in patterns.groupby(names, sort=False)]
    maps = sorted(maps, key=lambda entry: -entry[1]["pattern"].abs().max())[:_MOST_MAPS]
    limit = maps[0][1]["pattern"].abs().max() or 1.0
    scale = ScalarMappable(Normalize(-limit, limit), style.DIVERGING)
    n_columns, n_rows = min(len(maps), _MAPS_IN_A_ROW), -(-len(maps) // _MAPS_IN_A_ROW)
    figure = style.new_figure(max(5.5, 1.2 + 1.6 * n_columns), 0.7 + 1.9 * n_rows)
    panels = figure.subplots(n_rows, n_columns, squeeze=False).ravel()
    for axes in panels:
        axes.set_axis_off()
    for axes, (title, table) in zip(panels, maps, strict=False):
        _draw_scalp(axes, table, scale)
        axes.set_title(title, fontweight="normal", loc="center", fontsize=9)
    label = "Correlation with the lie score"
    figure.colorbar(scale, ax=list(panels), shrink=min(1, 1.5 / n_rows), aspect=15, label=label)
    figure.suptitle("Activation patterns, each in its strongest window", x=0.01, ha="left")
    return figure


def _strongest_window(name: str, table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    title = style.shorten(name.replace("_", " "), 24)
    window = table["window"].iloc[table["pattern"].abs().argmax()]
    if pd.isna(window):
        return title, table[table["window"].isna()]
    return f"{title}\nw{window:.0f}", table[table["window"] == window]


def _draw_scalp(axes: Axes, table: pd.DataFrame, scale: ScalarMappable) -> None:
    """Interpolate a cap. A few channels say nothing of what lies between, and are drawn as dots."""
    places = table.groupby(["x", "y"], as_index=False)["pattern"].mean()
    xy, values = places[["x", "y"]].to_numpy(), places["pattern"].to_numpy()
    x, y = xy.T
    edge = max(_EDGE_OF_THE_HEAD, 1.03 * np.hypot(x, y).max())
    head = axes.add_patch(Circle((0, 0), edge, fill=False, edgecolor=style.INK, zorder=3))
    axes.plot(*edge * _NOSE, color=style.INK, linewidth=1)
    if len(places) < _FEWEST_CHANNELS_INTERPOLATED:
        axes.scatter(x, y, s=150, c=scale.to_rgba(values), edgecolors=style.MUTED, zorder=4)
    else:
        grid = np.dstack(np.meshgrid(*[np.linspace(-edge, edge, _PIXELS)] * 2)).reshape(-1, 2)
        # A linear kernel does not overshoot between channels, and takes any layout.
        surface = RBFInterpolator(xy, values, kernel="linear")(grid).reshape(_PIXELS, _PIXELS)
        extent = (-edge, edge, -edge, edge)
        image = axes.imshow(scale.to_rgba(surface), origin="lower", extent=extent)
        image.set_clip_path(head)
        axes.scatter(x, y, s=1.5, color=style.INK, linewidths=0)
    axes.set(xlim=(-1.15 * edge, 1.15 * edge), ylim=(-1.1 * edge, 1.2 * edge), aspect="equal")
