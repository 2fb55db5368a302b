"""What cleaning did to each recording, for a reviewer to check."""

import gc
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dyadecode.report.figures import style

_CARDS_ACROSS = 3
_CARDS_PER_PAGE = 12
_MOST_NAMED_ROWS = 64
_LINE_WIDTH = 46
_DECIBELS_BELOW_SIGNAL = 25


def quality_pages(quality: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """Draw an overview of all recordings, then a card for each, twelve to a figure.

    Parameters
    ----------
    quality : DataFrame
        `FeatureTable.quality`. Without counts of trials there is nothing to draw, and without
        spectra there are no cards.
    """
    if not len(quality) or "lies_kept" not in quality:
        return
    rows = quality.to_dict("records")
    yield "overview", _overview(rows)
    rows = [row for row in rows if _items(row, "spectrum_before")]
    for first in range(0, len(rows), _CARDS_PER_PAGE):
        if first:
            gc.collect()  # a figure refers to itself, so the pages already saved would pile up
        page = rows[first : first + _CARDS_PER_PAGE]
        yield f"recordings-{first + 1}-to-{first + len(page)}", _cards(page)


@style.styled()
def _overview(rows: list[dict[str, Any]]) -> Figure:
    figure = style.new_figure(9, 1.9 + 0.15 * min(len(rows), _MOST_NAMED_ROWS))
    panels = [_draw_trials, _draw_channels, _draw_components]
    if any(pd.notna(row.get("residual_ms")) for row in rows):
        panels.append(_draw_alignment)
    grid = figure.subplots(1, len(panels), sharey=True)
    for draw, axes in zip(panels, grid, strict=True):
        draw(axes, rows)
        axes.grid(axis="y")
        axes.tick_params(axis="y", length=0)
    named = range(0, len(rows), -(-len(rows) // _MOST_NAMED_ROWS))
    grid[0].set_yticks(named, [_name(rows[row]) for row in named], fontsize=7)
    grid[0].set_ylim(len(rows) - 0.3, -0.7)
    figure.legend(loc="outside lower center", ncols=4)
    figure.suptitle("Quality of each recording", x=0.01, ha="left")
    return figure


def _draw_trials(axes: Axes, rows: list[dict[str, Any]]) -> None:
    for label, colour, marker in (("lies", style.LIE, "o"), ("truths", style.TRUTH, "x")):
        kept = [100 * row[f"{label}_kept"] / row[label] if row[label] else np.nan for row in rows]
        axes.plot(kept, range(len(rows)), marker, color=colour, markersize=4, label=label)
    axes.set_xlim(min(axes.get_xlim()[0], 78), 102)
    axes.set(title="Trials kept", xlabel="%")


def _draw_channels(axes: Axes, rows: list[dict[str, Any]]) -> None:
    counts = [len(_items(row, "bad_channels")) for row in rows]
    axes.barh(range(len(rows)), counts, color=style.MUTED)
    _count_axis(axes, "Bad channels", max(counts))


def _draw_components(axes: Axes, rows: list[dict[str, Any]]) -> None:
    kinds = [Counter(part["kind"] for part in _items(row, "removed_components")) for row in rows]
    eyes, muscles = ([count[kind] for count in kinds] for kind in ("eye", "muscle"))
    axes.barh(range(len(rows)), eyes, color=style.PURPLE, label="eye")
    axes.barh(range(len(rows)), muscles, left=eyes, color=style.GREEN, label="muscle")
    _count_axis(axes, "Components removed", max(count.total() for count in kinds))


def _draw_alignment(axes: Axes, rows: list[dict[str, Any]]) -> None:
    residuals = np.array([row["residual_ms"] for row in rows], dtype=float)
    axes.barh(range(len(rows)), np.nan_to_num(residuals), color=style.MUTED)
    axes.set(title="Alignment", xlabel="Worst residual (ms)", xlim=(0, None))


def _count_axis(axes: Axes, title: str, most: int) -> None:
    axes.set(title=title, xlabel="Count", xlim=(0, max(most, 3) * 1.05))
    axes.locator_params(axis="x", integer=True, nbins=5)


@style.styled()
def _cards(rows: list[dict[str, Any]]) -> Figure:
    """Lay the cards out by hand: constrained layout would take seconds for each figure."""
    captions = [_caption(row) for row in rows]
    plot, title, heading = 1.15, 0.3, 0.45
    text = 0.42 + 0.135 * max(caption.count("\n") + 1 for caption in captions)
    height = heading + -(-len(rows) // _CARDS_ACROSS) * (title + plot + text)
    figure = style.new_figure(9, height)
    style.fix_layout(figure)
    for index, (row, caption) in enumerate(zip(rows, captions, strict=True)):
        down, across = divmod(index, _CARDS_ACROSS)
        bottom = height - heading - down * (title + plot + text) - title - plot
        axes = figure.add_axes((0.07 + 0.315 * across, bottom / height, 0.27, plot / height))
        _draw_spectra(axes, row)
        axes.set_ylabel("" if across else "dB re 1 µV²/Hz", fontsize=8)
        axes.text(0, -0.36 / plot, caption, transform=axes.transAxes, va="top", fontsize=7)
    figure.legend(figure.axes[0].lines, ["before", "after"], loc="upper right", ncols=2)
    figure.suptitle("The median channel's spectrum", x=0.01, y=1 - 0.1 / height, ha="left")
    return figure


def _draw_spectra(axes: Axes, row: dict[str, Any]) -> None:
    frequencies = np.array(row["frequencies"])[1:]
    before, after = (np.array(row[f"spectrum_{when}"])[1:] for when in ("before", "after"))
    axes.plot(frequencies, before, color=style.NULL, linewidth=2)
    axes.plot(frequencies[: len(after)], after, color=style.BLUE, linewidth=1)
    if len(before):
        top = max(before.max(), after.max(initial=-np.inf))
        axes.set_ylim(np.median(before) - _DECIBELS_BELOW_SIGNAL, top + 3)
    axes.set_xlim(0, None)
    axes.set_title(_name(row), fontsize=8)
    axes.set_xlabel("Hz", fontsize=8, labelpad=1)
    axes.tick_params(labelsize=7)
    axes.locator_params(nbins=4)


def _caption(row: dict[str, Any]) -> str:
    bad = [style.shorten(name) for name in _items(row, "bad_channels")]
    removed = [
        f"{part['kind']} at {style.shorten(part['channel'])} ({part['variance']:.0%})"
        for part in _items(row, "removed_components")
    ]
    ran_ica = pd.notna(row.get("n_components"))
    lines = [
        f"Kept {row['lies_kept']} of {row['lies']} lies, "
        f"{row['truths_kept']} of {row['truths']} truths",
        f"Bad channels: {', '.join(bad) or 'none'}",
        f"Removed: {', '.join(removed) or 'none'}" if ran_ica else "No ICA",
    ]
    if pd.notna(row.get("residual_ms")):
        lines.append(
            "Clock: {offset:+.3f} s, {drift_ppm:+.0f} ppm, residual {residual_ms:.1f} ms".format(
                **row
            )
        )
    elif isinstance(row.get("alignment"), str):
        lines.append(f"Clock: {row['alignment']}")
    return "\n".join(textwrap.fill(line, _LINE_WIDTH, max_lines=3) for line in lines)


def _name(row: dict[str, Any]) -> str:
    name = f"{style.shorten(row['person'], 12)}, session {style.shorten(row['session'], 10)}"
    if row["dyad"] != row["person"]:
        name = f"{style.shorten(row['dyad'], 12)}: {name}"
    run = row.get("run")
    return f"{name}, run {style.shorten(run, 6)}" if pd.notna(run) and run else name


def _items(row: dict[str, Any], key: str) -> list[Any]:
    """Return a cell that holds a list. Datasets that come cleaned have no such cell."""
    cell = row.get(key)
    return list(cell) if isinstance(cell, list | tuple | np.ndarray) else []
