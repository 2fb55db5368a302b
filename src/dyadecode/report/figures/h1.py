"""H1's score beside each null that it must beat, each dyad, and what confounds alone achieve."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.report.figures import generic, style


def figures(result: Result) -> dict[str, Figure]:
    """Draw the nulls one above the other on one axis, then the dyads, then the baselines."""
    figure = style.new_figure(8.5, generic.height_for(len(result.units)) + 1.2)
    nulls = list(result.parts)
    rows = [[f"null {name}", "dyads"] for name in nulls] or [["dyads"]]
    heights = [4 / len(rows)] * len(rows)
    if result.baselines:
        rows.append(["baselines"] * len(rows[0]))
        heights.append(1.2)
    mosaic: list[list[object]] = [[*row] for row in rows]
    panels = figure.subplot_mosaic(mosaic, height_ratios=heights)
    for name in nulls:
        axes, part = panels[f"null {name}"], result.parts[name]
        generic.draw_null(axes, part)
        axes.set_title(
            f"{wording.NULLS[f'h1/{name}'][0]}: p = {wording.p_value(part.p)}", weight="normal"
        )
        axes.set_ylabel("")
        if name != nulls[-1]:
            axes.sharex(panels[f"null {nulls[-1]}"])
            axes.set_xlabel("")
    generic.draw_units(panels["dyads"], result)
    if result.baselines:
        _draw_baselines(panels["baselines"], result)
    answer = wording.effect(result)
    if result.p is not None:
        answer += (
            f", {'corrected ' * (result.p_uncorrected is not None)}p = {wording.p_value(result.p)}"
        )
    figure.suptitle(f"{wording.title('h1')} ({answer})", x=0.01, ha="left")
    return {"test": figure}


def _draw_baselines(axes: Axes, result: Result) -> None:
    rows = [(wording.baseline(name)[0], value) for name, value in result.baselines.items()]
    generic.draw_rows(axes, rows, style.MUTED)
    axes.axvline(0.5, color=style.MUTED, linewidth=1, linestyle="--")
    if result.value is not None:
        axes.axvline(result.value, color=style.ORANGE, linewidth=2)
    axes.set_xlabel("AUROC")
    axes.set_title("For comparison: open to confounds, or without the brain", weight="normal")
