"""Synchrony by band and measure: lies against truths, and partners against surrogates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dyadecode.eeg.synchrony import MEASURES
from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.report.figures import style
from dyadecode.study.signal_settings import BANDS

_TITLES = {
    "coupling": "Coupling: real partners minus their other trials",
    "beyond_surrogates": "Beyond surrogates: coupling during lies minus coupling during truths",
}
_SPREAD = 0.22  # of the space between two bands


def figures(result: Result) -> dict[str, Figure]:
    """Draw the lie-minus-truth difference, and each test against surrogates that ran."""
    if not _cells(result):
        return {}
    drawn = {"difference": _grid(result, "Synchrony during lies minus synchrony during truths")}
    for name, title in _TITLES.items():
        if name in result.parts:
            drawn[name] = _grid(result.parts[name], title)
    return drawn


def _cells(result: Result) -> dict[tuple[str, str], Result]:
    return {
        (part.settings["measure"], part.settings["band"]): part
        for name, part in result.parts.items()
        if name not in _TITLES
    }


def _grid(result: Result, title: str) -> Figure:
    cells = _cells(result)
    measures = [name for name in MEASURES if any(name in cell for cell in cells)]
    bands = [name for name in BANDS if any(name in cell for cell in cells)]
    figure = style.new_figure(max(7.5, 1.9 * len(measures)), 3.5)
    row = figure.subplots(1, len(measures), squeeze=False)[0]
    for measure, axes in zip(measures, row, strict=True):
        axes.axhline(0, color=style.MUTED, linewidth=0.8)
        for position, band in enumerate(bands):
            _draw_cell(axes, position, cells[measure, band])
        axes.set_xticks(range(len(bands)), bands)
        axes.set_xlim(-0.6, len(bands) - 0.4)
        axes.margins(y=0.12)
        axes.locator_params(axis="y", nbins=5)
        axes.tick_params(labelsize=7)
        axes.set_title(wording.caption(MEASURES[measure]), fontsize=8.5)
    row[0].set_ylabel("Difference")
    figure.suptitle(title, x=0.01, ha="left")
    figure.supxlabel(
        "Grey: dyads. Bars: mean and 95% interval. Orange: corrected p (above) at most .05.",
        fontsize=8,
        color=style.MUTED,
    )
    return figure


def _draw_cell(axes: Axes, position: int, cell: Result) -> None:
    values = np.array([unit["value"] for unit in cell.units], dtype=float)
    offsets = np.linspace(-_SPREAD, _SPREAD, len(values) + 2)[1:-1]
    axes.plot(position + offsets, values, "o", color=style.NULL, markersize=3)
    found = wording.is_significant(cell)
    colour = style.ORANGE if found else style.BLUE
    if cell.ci is not None:
        axes.vlines(position, *cell.ci, color=colour, linewidth=2, zorder=3)
    axes.plot(
        position, cell.value or 0, "D" if found else "o", color=colour, markersize=5, zorder=4
    )
    if found:
        where, label = axes.get_xaxis_transform(), wording.p_value(cell.p)
        axes.text(
            position, 0.99, label, transform=where, ha="center", va="top", fontsize=6, c=colour
        )
