"""The look that all figures share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullFormatter, StrMethodFormatter

INK = "#1c2430"
MUTED = "#5d6877"
NULL = "#b9c1cc"
GRID = "#e6e9ee"
BLUE = "#2166ac"
ORANGE = "#c8560f"
GREEN = "#12805c"
PURPLE = "#7a4fb5"
GOLD = "#b38600"

TRUTH = BLUE
LIE = ORANGE
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, GOLD, MUTED)
DIVERGING = "RdBu_r"

_STYLE: Any = {
    # Ids and column names come from users, and "$" in them must not start a formula.
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": INK,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "figure.facecolor": "white",
    "figure.titlesize": 11,
    "figure.titleweight": "bold",
    "axes.facecolor": "white",
    "axes.edgecolor": NULL,
    "axes.labelcolor": INK,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "grid.color": GRID,
    "xtick.color": NULL,
    "ytick.color": NULL,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "dyadecode",
}


@contextmanager
def styled() -> Iterator[None]:
    """Apply the shared style to what is drawn inside the block. It also works as a decorator."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


class _StyledFigure(Figure):
    """Matplotlib makes ticks when it renders, which may be long after the figure was built."""

    def draw(self, renderer: Any) -> None:
        with styled():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with styled():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=96)
        return stream.getvalue()


def new_figure(width: float = 8.0, height: float = 3.4) -> Figure:
    """Start a figure with constrained layout, sized in inches. Fill it inside `styled`."""
    with styled():
        return _StyledFigure(figsize=(width, height), layout="constrained")


def fix_layout(figure: Figure) -> None:
    """Leave the axes where they are. With any engine, even "none", each save draws twice."""
    with matplotlib.rc_context(
        {"figure.autolayout": False, "figure.constrained_layout.use": False}
    ):
        figure.set_layout_engine(None)


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with ordinary numbers; Matplotlib's own labels are formulas."""
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def shorten(text: object, limit: int = 18) -> str:
    """Fit a user's id on one short line."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return line if len(line) <= limit else f"{line[: limit // 2 - 1]}…{line[-(limit // 2) :]}"
