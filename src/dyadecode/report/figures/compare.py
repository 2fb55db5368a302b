"""Each source's AUROC, and the differences between them, dyad by dyad."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.report.figures import style

_NAMES = {"peripheral": "eyes, muscles", "observer_within_guess": "observer,\nwithin guess"}


def figures(result: Result) -> dict[str, Figure]:
    """Draw the sources beside their differences."""
    sources = {name: part for name, part in result.parts.items() if part.statistic == "auroc"}
    differences = {name: part for name, part in result.parts.items() if name not in sources}
    figure = style.new_figure(9.5, 1.5 + 0.45 * len(sources))
    left, right = figure.subplots(1, 2)
    _draw_rows(left, sources, 0.5)
    left.set(title="Decoding a held-out dyad", xlabel="AUROC (grey: dyads; bar: 95% interval)")
    _draw_rows(right, differences, 0)
    right.set(title="Paired by dyad", xlabel="Difference in AUROC")
    return {"sources": figure}


def _draw_rows(axes: Axes, parts: dict[str, Result], nothing: float) -> None:
    axes.axvline(nothing, color=style.MUTED, linewidth=1, linestyle="--")
    for row, part in enumerate(parts.values()):
        values = np.array([unit["value"] for unit in part.units], dtype=float)
        heights = row + np.linspace(-0.18, 0.18, len(values))
        axes.plot(values, heights, "o", color=style.NULL, markersize=3.5)
        colour = style.ORANGE if wording.is_significant(part) else style.BLUE
        if part.ci is not None:
            axes.hlines(row, *part.ci, color=colour, linewidth=2, zorder=3)
        axes.plot(np.array(part.value, dtype=float), row, "o", color=colour, zorder=4)
        if part.p is not None:
            place = axes.get_yaxis_transform()
            axes.text(1.02, row, f"p = {wording.p_value(part.p)}", va="center", transform=place)
    labels = [" − ".join(_NAMES.get(w, w) for w in name.split("_minus_")) for name in parts]
    axes.set_yticks(range(len(parts)), [label.replace(" − ", "\n− ") for label in labels])
    axes.set_ylim(len(parts) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
