"""Power by effect, and by the size of the study."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.report.figures import style


def figures(result: Result) -> dict[str, Figure]:
    """Draw whichever of the two curves the result holds. Bands are the simulation's error."""
    drawers = {"power": _draw_by_size, "curve": _draw_by_effect}
    panels = [draw for name, draw in drawers.items() if name in result.tables]
    figure = style.new_figure(8.5, 3.6)
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for draw, axes in zip(panels, grid, strict=True):
        draw(axes, result)
        axes.axhline(0.8, color=style.MUTED, linewidth=1, linestyle="--")
        axes.grid(axis="y")
    grid[0].set(ylim=(0, 1.02), ylabel="Chance of a finding")
    grid[0].yaxis.set_major_formatter(PercentFormatter(1))
    figure.suptitle(f"Power of {result.settings['hypothesis'].upper()}", x=0.01, ha="left")
    return {"power": figure}


def _asked(result: Result) -> tuple[str, float]:
    name = "auroc" if "auroc" in result.settings else "gain"
    return "AUROC" if name == "auroc" else "AUROC gain", result.settings[name]


def _draw_by_size(axes: Axes, result: Result) -> None:
    table = result.tables["power"]
    for trials, rows in table.groupby("trials"):
        (line,) = axes.plot(rows["dyads"], rows["power"], label=f"{trials:,}")
        axes.fill_between(
            rows["dyads"], rows["low"], rows["high"], color=line.get_color(), alpha=0.12, lw=0
        )
    axes.plot(result.settings["dyads"], result.value or 0, "o", color=style.INK)
    axes.set(xscale="log", xlabel="Dyads", xticks=table["dyads"].unique())
    style.plain_log_ticks(axes.xaxis)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.legend(title="Trials a deceiver", loc="lower right", fontsize=8, title_fontsize=8)
    name, effect = _asked(result)
    axes.set_title(f"{name} {wording.number(effect)}", fontweight="normal")


def _draw_by_effect(axes: Axes, result: Result) -> None:
    curve, (name, effect) = result.tables["curve"], _asked(result)
    axes.plot(curve["effect"], curve["power"], color=style.INK)
    axes.fill_between(
        curve["effect"], curve["low"], curve["high"], color=style.NULL, alpha=0.5, lw=0
    )
    axes.plot(effect, result.value or 0, "o", color=style.INK)
    axes.set_xlabel(name)
    axes.locator_params(axis="x", nbins=5)
    axes.set_title(
        f"{result.settings['dyads']} dyads, {result.settings['trials']:,} trials a deceiver",
        fontweight="normal",
    )
