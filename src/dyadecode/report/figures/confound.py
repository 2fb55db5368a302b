"""Accuracy against overgeneralisation, and the five methods side by side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.report.figures import style

_METHODS = {
    "naive": ("Naive", style.INK),
    "region_removal": ("Region removal", style.BLUE),
    "relabel": ("Relabelling", style.GREEN),
    "regress_out": ("Regress-out", style.PURPLE),
    "dual_goal": ("Dual-goal", style.ORANGE),
}
_MEASURES = {
    "deception": "Lie against truth",
    "control": "Selfish against altruistic",
    "high_confound": "Lie against selfish",
}
_SWEPT = {"region_removal": "p < {:g}", "dual_goal": "ω = {:.2g}"}
_LEAST_GAP_BETWEEN_LABELS = 0.1  # as a share of the axes


def figures(result: Result) -> dict[str, Figure]:
    """Draw the trade-off that each correction makes, then each dyad's three AUROCs."""
    return {"trade_off": _trade_off(result), "methods": _methods(result)}


def _trade_off(result: Result) -> Figure:
    figure = style.new_figure(7.5, 4.8)
    axes = figure.subplots()
    axes.axvline(0.5, color=style.NULL, linestyle="--", linewidth=1)
    axes.axhline(0.5, color=style.NULL, linestyle="--", linewidth=1)
    for name, (label, colour) in _METHODS.items():
        control, deception = (result.parts[name].parts[key] for key in ("control", "deception"))
        x, y = np.array([control.value, deception.value], dtype=float)
        if control.ci and deception.ci:
            axes.hlines(y, *control.ci, color=colour, alpha=0.35)
            axes.vlines(x, *deception.ci, color=colour, alpha=0.35)
        size = 14 if name == "naive" else 9  # a correction that does nothing lies on top of it
        axes.plot(x, y, "o", color=colour, markersize=size, mec="white", label=label, zorder=4)
    if "sweep" in result.tables:
        _draw_sweeps(axes, result)
    axes.set_xlabel("Overgeneralisation: control AUROC (0.5 is the goal)")
    axes.set_ylabel("Accuracy: deception AUROC")
    figure.legend(loc="outside right center")
    figure.suptitle("What each correction costs, in held-out people", x=0.01, ha="left")
    return figure


def _draw_sweeps(axes: Axes, result: Result) -> None:
    sweeps = dict(iter(result.tables["sweep"].groupby("method")))
    for name, rows in sweeps.items():
        colour = _METHODS[name][1]
        axes.plot(rows["control"], rows["deception"], ".-", color=colour, linewidth=1, markersize=4)
    spans = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    naive = result.parts["naive"].parts
    labelled = [np.array([naive["control"].value, naive["deception"].value])]
    for name, rows in sweeps.items():
        for row in rows.itertuples():
            point = np.array([row.control, row.deception])
            if np.abs((point - labelled) / spans).max(axis=1).min() > _LEAST_GAP_BETWEEN_LABELS:
                labelled.append(point)
                axes.annotate(
                    _SWEPT[name].format(row.setting),
                    (row.control, row.deception),
                    (5, -9),
                    textcoords="offset points",
                    color=_METHODS[name][1],
                    fontsize=7,
                )


def _methods(result: Result) -> Figure:
    figure = style.new_figure(9.5, 3.6)
    panels = figure.subplots(1, len(_MEASURES), sharex=True, sharey=True)
    for axes, (measure, title) in zip(panels, _MEASURES.items(), strict=True):
        axes.axvline(0.5, color=style.NULL, linestyle="--", linewidth=1)
        for row, (name, (_, colour)) in enumerate(_METHODS.items()):
            part = result.parts[name].parts[measure]
            values = np.array([unit["value"] for unit in part.units], dtype=float)
            spread = np.linspace(-0.15, 0.15, len(values))
            axes.plot(values, row + spread, ".", color=colour, alpha=0.3, markersize=4)
            if part.ci:
                axes.hlines(row, *part.ci, color=colour, linewidth=2)
            axes.plot(part.value, row, "o", color=colour, mec="white", markersize=8)
            if part.p is not None:
                text = f"p = {wording.p_value(part.p)}"
                axes.text(part.value, row - 0.25, text, ha="center", fontsize=7, color=style.MUTED)
        axes.set(title=title, xlabel="AUROC")
        axes.tick_params(axis="y", length=0)
    panels[0].set_yticks(range(len(_METHODS)), [label for label, _ in _METHODS.values()])
    panels[0].set_ylim(len(_METHODS) - 0.5, -0.6)
    return figure
