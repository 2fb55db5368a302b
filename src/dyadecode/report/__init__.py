"""Figures and pages, made from results alone. Matplotlib loads on first use."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from dyadecode.evaluate.result import Result


def plot(result: "Result") -> "Figure":
    """Draw a result's main figure."""
    from dyadecode.report.drawing import draw

    return next(iter(draw(result).values()))


def notebook_html(result: "Result") -> str:
    """Return a result's conclusion, table and main figure as an HTML fragment."""
    from dyadecode.report.notebook import fragment

    return fragment(result)


def save_figures(result: "Result", folder: Path) -> list[Path]:
    """Write a result's figures as PNG files named after its analysis, the main one first."""
    from dyadecode.report.drawing import draw, save

    return list(save(draw(result).items(), folder, result.analysis).values())
