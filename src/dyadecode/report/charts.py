"""The geometry of the page's own charts, in percentages so that they fit any width."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Scale:
    """A horizontal axis with round ticks."""

    ticks: tuple[float, ...]

    @classmethod
    def around(cls, values: Iterable[float | None]) -> "Scale":
        """Return the axis that holds all the values that are known."""
        known = [value for value in values if value is not None and np.isfinite(value)] or [0.5]
        low, high = min(known), max(known)
        margin = 0.02 * (high - low) if high - low > 1e-9 else 0.05
        locator = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10])
        # An AUROC of exactly 0 or 1 should not stretch the axis to values that cannot occur.
        low = low - margin if low < 0 else max(low - margin, 0.0)
        high = high + margin if high > 1 else min(high + margin, 1.0)
        return cls(tuple(round(float(tick), 12) for tick in locator.tick_values(low, high)))

    def at(self, value: float) -> str:
        """Place a value."""
        return f"{100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.2f}%"

    def labels(self) -> list[tuple[str, str]]:
        """Return each tick's place and text."""
        return [(self.at(tick), f"{tick:zg}".replace("-", "−")) for tick in self.ticks]


@dataclass(frozen=True)
class Histogram:
    """A null distribution: each bar's left edge and its height as a share of the tallest."""

    scale: Scale
    bars: list[tuple[str, float]]
    width: str

    @classmethod
    def of(cls, null: ArrayLike, observed: float, bins: int = 40) -> "Histogram":
        """Count the null values on an axis that also holds the observed one."""
        values = np.asarray(null, dtype=float).ravel()
        values = values[np.isfinite(values)]
        scale = Scale.around([values.min(initial=observed), values.max(initial=observed)])
        counts, edges = np.histogram(values, bins, range=(scale.ticks[0], scale.ticks[-1]))
        bars = [
            (scale.at(edge), float(count / counts.max()))
            for edge, count in zip(edges[:-1], counts, strict=True)
            if count
        ]
        return cls(scale, bars, f"{88 / bins:.2f}%")
