"""The figure of a test: its null distribution beside each dyad's value."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.report.figures import style

_MOST_NAMED_ROWS = 40


def figures(result: Result) -> dict[str, Figure]:
    """Draw whichever of the null and the dyads the result holds, or else its parts."""
    panels = []
    if len(result.arrays.get("null", ())) and result.value is not None:
        panels.append(draw_null)
    if result.units:
        panels.append(draw_units)
    figure = style.new_figure(8.5, height_for(len(result.units or result.parts)))
    panels = panels or [draw_parts]
    for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        panel(axes, result)
    figure.suptitle(wording.title(result.analysis), x=0.01, ha="left")
    return {"test": figure}


def height_for(rows: int) -> float:
    """Return the inches that a panel of this many named rows needs."""
    return max(3.4, 1.3 + 0.15 * min(rows, _MOST_NAMED_ROWS))


def draw_null(axes: Axes, result: Result) -> None:
    """Draw the histogram of the null, with the observed value."""
    assert result.value is not None
    null = np.asarray(result.arrays["null"], dtype=float).ravel()
    null = null[np.isfinite(null)]
    counts, edges = np.histogram(null, bins=min(30, max(5, len(null) // 6)))
    axes.stairs(counts, edges, fill=True, color=style.NULL)
    axes.axvline(result.value, color=style.ORANGE, linewidth=2)
    axes.set(xlabel=wording.statistic(result), ylabel="Null values")
    axes.locator_params(nbins=5)
    axes.set_title(
        f"Observed {wording.number(result.value)}, p = {wording.p_value(result.p)}",
        fontweight="normal",
    )


def draw_units(axes: Axes, result: Result) -> None:
    """Draw each dyad's value, over the mean and its interval."""
    draw_rows(axes, [(unit["dyad"], unit["value"]) for unit in result.units])
    if result.ci is not None and None not in result.ci:
        axes.axvspan(*result.ci, color=style.ORANGE, alpha=0.12, linewidth=0)
    if result.value is not None:
        axes.axvline(result.value, color=style.ORANGE, linewidth=2)
    if result.chance is not None:
        axes.axvline(result.chance, color=style.MUTED, linewidth=1, linestyle="--")
    axes.set(xlabel=wording.statistic(result), ylabel="Dyad")
    shown = {"mean": result.value, "95% interval": result.ci, "chance (dashed)": result.chance}
    legend = [name for name, value in shown.items() if value is not None]
    axes.set_title(", ".join(["Dyads", *legend]), fontweight="normal")


def draw_parts(axes: Axes, result: Result) -> None:
    """Draw the value and interval of each part, or of the result itself."""
    parts = result.parts or {result.analysis: result}
    draw_rows(axes, [(name, part.value) for name, part in parts.items()])
    for row, part in enumerate(parts.values()):
        if part.ci is not None and None not in part.ci:
            axes.hlines(row, *part.ci, color=style.BLUE)
    axes.set_xlabel(", ".join(dict.fromkeys(map(wording.statistic, parts.values()))))


def draw_rows(
    axes: Axes, rows: Sequence[tuple[str, float | None]], color: str = style.BLUE
) -> None:
    """Draw one dot for each named value, from the top down."""
    values = np.array([value for _, value in rows], dtype=float)
    axes.plot(values, range(len(rows)), "o", color=color, markersize=5, zorder=3)
    named = range(0, len(rows), 1 + len(rows) // (_MOST_NAMED_ROWS + 1))
    axes.set_yticks(named, [style.shorten(rows[row][0]) for row in named], fontsize=8)
    axes.set_ylim(len(rows) - 0.3, -0.7)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="y")
