"""One smooth curve through the outcomes of simulated studies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri

from dyadecode.evaluate.data import Values
from dyadecode.runtime.errors import InputError

_DRAWS = 1000


@dataclass(frozen=True)
class Curve:
    """Power as Φ(a + effect × √(dyads × trials) × (b + c / dyads)).

    An effect's standard error falls with the root of the trials scored, and c is the price of
    having few dyads to permute. Methods return the fit first, and then draws from its sampling
    error, along the first axis.

    Attributes
    ----------
    coefficients : ndarray, shape (1 + draws, 3)
    """

    coefficients: Values

    @classmethod
    def fit(cls, studies: pd.DataFrame, seed: int = 0) -> "Curve":
        """Fit the probit to columns dyads, trials, effect and found. One size leaves c at 0."""
        from scipy.optimize import minimize

        dyads = studies["dyads"].to_numpy(float)
        x = studies["effect"].to_numpy() * np.sqrt(dyads * studies["trials"].to_numpy())
        X = np.column_stack([np.ones(len(x)), x, x / dyads])[:, : 2 + (np.ptp(dyads) > 0)]
        signs = 2.0 * studies["found"].to_numpy() - 1
        best = minimize(lambda b: -log_ndtr(signs * (X @ b)).sum(), np.zeros(X.shape[1])).x
        z = X @ best
        if (signs * z > 0).all() or best[1] <= 0:
            raise InputError(
                f"{len(studies)} simulated studies were too few to fit a power curve. "
                "Raise --simulations."
            )
        weights = np.exp(-(z**2) - np.log(2 * np.pi) - log_ndtr(z) - log_ndtr(-z))
        covariance = np.linalg.inv(X.T * weights @ X)
        draws = np.random.default_rng(seed).multivariate_normal(best, covariance, _DRAWS)
        return cls(np.pad(np.vstack([best, draws]), [(0, 0), (0, 3 - X.shape[1])]))

    def power(self, effect: ArrayLike, dyads: ArrayLike, trials: ArrayLike) -> Values:
        """Return the chance of a finding, shape (1 + draws, designs)."""
        signal = self._slope(dyads, trials) * np.asarray(effect)
        return np.asarray(ndtr(self.coefficients[:, :1] + signal))

    def smallest_effect(self, power: float, dyads: ArrayLike, trials: ArrayLike) -> Values:
        """Return the effect that is found with this chance, shape (1 + draws, designs)."""
        return np.asarray((ndtri(power) - self.coefficients[:, :1]) / self._slope(dyads, trials))

    def _slope(self, dyads: ArrayLike, trials: ArrayLike) -> Values:
        b, c = self.coefficients[:, 1:2], self.coefficients[:, 2:]
        slope = np.sqrt(np.multiply(dyads, trials)) * (b + c / np.asarray(dyads))
        return np.asarray(np.maximum(slope, 1e-9))


def interval(values: Values) -> tuple[float, float]:
    """Return the central 95% of the draws in a column of what a `Curve` returns."""
    low, high = np.percentile(values[1:], [2.5, 97.5], method="nearest")
    return float(low), float(high)
