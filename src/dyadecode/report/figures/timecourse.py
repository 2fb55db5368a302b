"""The time course: AUROC by window, above the lie and truth waveforms."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dyadecode.evaluate.inference import ALPHA
from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.report.figures import generic, style


def figures(result: Result) -> dict[str, Figure]:
    """Draw the curve with any waveforms on one time axis, and the best interval's test."""
    if "windows" not in result.tables:
        return {}
    waveforms = result.tables.get("waveforms", pd.DataFrame({"channel": []}))
    channels = list(waveforms["channel"].unique())
    figure = style.new_figure(9.0, 3.6 + 1.15 * len(channels))
    heights = [2.6] + [1] * len(channels)
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    is_timed = _draw_curve(panels[0], result)
    for axes, channel in zip(panels[1:], channels, strict=True):
        _draw_waveforms(axes, waveforms[waveforms["channel"] == channel])
        axes.set_ylabel(f"{style.shorten(channel, 10)} (µV)")
    if channels:
        title = "Mean waveforms, baseline {:.2f} to {:.2f} s".format(*result.settings["baseline"])
        panels[1].set_title(title, fontweight="normal")
        panels[1].legend(loc="lower right", bbox_to_anchor=(1, 0.92), ncols=3, fontsize=8)
    if is_timed and (answer := result.settings["answer"]):
        for axes in panels:
            span = answer["start"], answer["end"]
            axes.axvspan(*span, color=style.PURPLE, alpha=0.1, linewidth=0, label="answer")
    panels[0].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=6, fontsize=8, borderpad=0)
    lock = result.settings["lock"] or "time zero"
    panels[-1].set_xlabel(f"Seconds from {style.shorten(lock)}" if is_timed else "Window")
    for axes in panels:
        axes.margins(x=0.005)
    figure.align_ylabels()
    figure.suptitle(wording.title(result.analysis), x=0.01, ha="left")
    return {"time_course": figure, "best_interval": generic.figures(result)["test"]}


def _draw_curve(axes: Axes, result: Result) -> bool:
    """Draw the windows against time or, if that is unknown, their numbers; tell which."""
    table = result.tables["windows"].drop(columns="period").astype(float)
    best, is_timed = result.parts["best_interval"].settings, bool(table["tmin"].notna().all())
    if is_timed:
        x, span = (table["tmin"] + table["tmax"]) / 2, (best["tmin"], best["tmax"])
    else:
        x, span = table["window"], (best["first_window"] - 0.5, best["last_window"] + 0.5)
        axes.locator_params(axis="x", integer=True)
    axes.plot(x, table["auroc"], color=style.INK, linewidth=1.4, marker=".", markersize=4)
    if table["ci_low"].notna().any():
        low, high = table["ci_low"].clip(0, 1), table["ci_high"].clip(0, 1)
        axes.fill_between(x, low, high, color=style.NULL, alpha=0.45, lw=0, label="95% interval")
    axes.plot(x, table["chance"].fillna(0.5), "--", color=style.MUTED, lw=1, label="chance")
    if (found := table["p"] <= ALPHA).any():
        label = f"corrected p ≤ {ALPHA}"
        axes.plot(x[found], table["auroc"][found], "o", color=style.GREEN, ms=6, label=label)
    label = f"best interval (p = {wording.p_value(result.p)})" if result.p else "best interval"
    colour = style.GREEN if wording.is_significant(result) else style.GOLD
    axes.axvspan(*span, color=colour, alpha=0.1, linewidth=0, label=label)
    axes.set_ylabel("Held-out AUROC")
    return is_timed


def _draw_waveforms(axes: Axes, table: pd.DataFrame) -> None:
    time, lie, truth, error = np.array(table[["time", "lie", "truth", "error"]], dtype=float).T
    axes.plot(time, lie, color=style.LIE, linewidth=0.6, label="lie")
    axes.plot(time, truth, color=style.TRUTH, linewidth=0.6, alpha=0.8, label="truth")
    middle, label = (lie + truth) / 2, "± the difference's standard error"
    axes.fill_between(time, middle - error, middle + error, color=style.NULL, lw=0, label=label)
