"""From observed and null values to p-values and intervals."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from dyadecode.evaluate.data import Values

ALPHA = 0.05
MOST_UNITS_FLIPPED_EXHAUSTIVELY = 16
RANDOM_FLIPS = 10_000
_TIE = 1e-9  # equal values summed in another order differ by less


def p_values(observed: Any, null: Any) -> Values:
    """Return (1 + nulls ≥ observed) / (1 + nulls), along the first axis of `null`.

    Ties and undefined null values count against the observed value. An undefined one gives NaN.
    """
    observed, null = np.asarray(observed, dtype=float), np.asarray(null, dtype=float)
    p = (1 + (~(null < observed - _TIE)).sum(axis=0)) / (1 + len(null))
    return np.where(np.isnan(observed), np.nan, p)


def p_value(observed: float, null: Any) -> float | None:
    """Return the one-sided p of one value, or None without null values."""
    return float(p_values(observed, null)) if len(null) else None


def max_statistic_p(observed: Values, null: Values) -> Values:
    """Correct a family, shape (tests,), by the maximum of each null row (labellings, tests)."""
    return p_values(observed, np.fmax.reduce(null, axis=1)[:, None])


def holm(p: Any) -> Values:
    """Correct a family of p-values for the chance of any false finding."""
    p = np.asarray(p, dtype=float)
    order = np.argsort(p)
    corrected = np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.asarray(np.minimum(corrected, 1))


def sign_flip_null(values: Values, *, seed: int = 0) -> Values:
    """Return the mean of `values` (units, ...) under each change of the units' signs.

    Up to 16 units every pattern but the observed one is used, and above that 10,000 random ones.
    """
    n_units = len(values)
    if n_units <= MOST_UNITS_FLIPPED_EXHAUSTIVELY:
        flips = np.arange(1, 2**n_units)[:, None] >> np.arange(n_units) & 1
    else:
        flips = np.random.default_rng(seed).integers(2, size=(RANDOM_FLIPS, n_units))
    return np.asarray(np.tensordot(1.0 - 2.0 * flips, values, axes=1) / n_units)


def t_interval(values: Values) -> tuple[float, float] | None:
    """Return the 95% interval of the mean of independent values, or None for fewer than two."""
    if len(values) < 2:
        return None
    return _interval(values.mean(), values.std(ddof=1) / np.sqrt(len(values)), len(values))


def jackknife_interval(estimate: float, left_out: Values) -> tuple[float, float] | None:
    """Return the 95% interval from the estimates with each unit left out, or None below three."""
    if len(left_out) < 3 or np.isnan(left_out).any():
        return None
    return _interval(estimate, np.sqrt((len(left_out) - 1) * left_out.var()), len(left_out))


def _interval(centre: float, error: float, n_units: int) -> tuple[float, float]:
    half = stdtrit(n_units - 1, 1 - ALPHA / 2) * error
    return float(centre - half), float(centre + half)
