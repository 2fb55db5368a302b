"""Our numbers beside the published ones."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dyadecode.evaluate.result import Result
from dyadecode.report.figures import generic, style

_IDENTITIES = {"dyad_identity": style.GREEN, "person_identity": style.PURPLE}
_INCHES_PER_ROW = 0.17


def figures(result: Result) -> dict[str, Figure]:
    """Draw every reproduced number, and the pooled test beside what identity alone scores."""
    drawn = {}
    panels: dict[str, dict[str, Result]] = {}
    for name, part in result.parts.items():
        if part.value is not None and (part.published or {}).get("value") is not None:
            panels.setdefault(_scale(part), {})[name] = part
    if panels:
        drawn["numbers"] = _numbers(panels)
    pooled = result if result.settings.get("published_only") else result.parts.get("pooled")
    if pooled and len(pooled.arrays.get("null", ())) and set(_IDENTITIES) <= set(result.parts):
        drawn = {"pooled_test": _pooled_test(pooled, result), **drawn}
    return drawn


def _scale(part: Result) -> str:
    """Name the axis that a number shares with others of its kind."""
    statistic = (part.statistic or "value").replace("_", " ").replace("auroc", "AUROC")
    return "AUROC" if "AUROC" in statistic and "difference" not in statistic else statistic


def _numbers(panels: dict[str, dict[str, Result]]) -> Figure:
    sizes = [len(parts) + 1 for parts in panels.values()]
    figure = style.new_figure(8, 0.8 + 0.55 * len(panels) + _INCHES_PER_ROW * sum(sizes))
    column = figure.subplots(len(panels), squeeze=False, height_ratios=sizes)[:, 0]
    for axes, (scale, parts) in zip(column, panels.items(), strict=True):
        _draw_pairs(axes, parts)
        axes.set_xlabel(scale)
    figure.legend(*column[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def _draw_pairs(axes: Axes, parts: dict[str, Result]) -> None:
    rows = range(len(parts))
    published = [part.published or {} for part in parts.values()]
    theirs = [each["value"] for each in published]
    if all("tolerance" in each for each in published):
        widths = [2 * each["tolerance"] for each in published]
        starts = [each["value"] - each["tolerance"] for each in published]
        axes.barh(rows, widths, 0.7, starts, color=style.GRID, label="tolerance")
    axes.plot(theirs, rows, "o", color=style.INK, fillstyle="none", markersize=7, label="published")
    ours = [part.value or 0.0 for part in parts.values()]
    axes.plot(ours, rows, "o", color=style.ORANGE, markersize=4, label="ours")
    axes.set_yticks(rows, [name.replace("_", " ") for name in parts], fontsize=8)
    axes.set_ylim(len(parts) - 0.3, -0.7)
    axes.use_sticky_edges = False
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def _pooled_test(pooled: Result, result: Result) -> Figure:
    figure = style.new_figure(7, 3.2)
    axes = figure.subplots()
    generic.draw_null(axes, pooled)
    axes.lines[0].set_label("EEG, shuffled folds")
    for name, colour in _IDENTITIES.items():
        label = f"{name.partition('_')[0]}'s lie rate, no EEG"
        axes.axvline(result.parts[name].value or 0.5, color=colour, linestyle="--", label=label)
    axes.set_xlabel("Pooled AUROC (grey: all labels shuffled)")
    figure.legend(loc="outside lower center", ncols=3)
    figure.suptitle("The pooled test, beside knowing only who played", x=0.01, ha="left")
    return figure
