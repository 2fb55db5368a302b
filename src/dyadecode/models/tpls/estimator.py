"""T-PLS as a scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Data, Split
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.splits import inner_folds
from dyadecode.evaluate.strata import STRATUM
from dyadecode.models.estimators import BinaryLinear
from dyadecode.models.linear import equal_weights
from dyadecode.models.tpls.components import fit_components, threshold_maps
from dyadecode.models.tpls.grid import TPLSGrid

_FOLDS = 5


class TPLSClassifier(BinaryLinear):
    """Thresholded partial least squares for two classes. Features are centred but not scaled.

    Parameters
    ----------
    n_components : int | None
    fraction : float | None
        The share of features to keep, by the reliability of their weights. Give both parameters,
        or neither: then 1 to 25 components and fractions of .05 to 1 are tried in five inner
        folds, and the best mean AUROC wins.

    Attributes
    ----------
    coef_ : ndarray, shape (1, features)
    intercept_ : ndarray, shape (1,)
        The fitted label less one half, so that 0 divides the classes.
    n_components_ : int
    fraction_ : float

    References
    ----------
    Lee, Bradlow and Kable (2022), Cell Reports Methods, 100227.
    """

    def __init__(self, n_components: int | None = None, fraction: float | None = None) -> None:
        self.n_components = n_components
        self.fraction = fraction

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Tune and fit.

        Parameters
        ----------
        X : array-like, shape (trials, features)
        y : array-like, shape (trials,)
        groups : array-like, shape (trials,) | None
            Each trial's person. People get equal weight, stay whole in the inner folds, and are
            scored one by one. Without groups, the inner folds are stratified runs of trials.
        """
        X, labels = self._binary(X, y)
        people = np.zeros(len(X), np.intp) if groups is None else pd.factorize(np.ravel(groups))[0]
        if len(people) != len(X) or people.min() < 0:
            raise ValueError(f"groups must name a person for each of the {len(X)} rows of X.")
        self.n_components_, self.fraction_ = self._settings(X, labels, people)
        weights = equal_weights(people, labels[:, None]).T
        mean = weights[0] @ X
        fit = fit_components(X - mean, labels[None].astype(float), weights, self.n_components_)
        self.coef_ = threshold_maps(fit, np.array([self.n_components_]), np.array([self.fraction_]))
        self.intercept_ = weights @ labels - 0.5 - self.coef_ @ mean
        return self

    def _settings(self, X: Any, labels: Any, people: Any) -> tuple[int, float]:
        size, fraction = self.n_components, self.fraction
        if size is None and fraction is None:
            return _tune(X, labels.astype(np.int8), people)
        if not (isinstance(size, Integral) and isinstance(fraction, Real)) or (
            int(size) < 1 or not 0 <= float(fraction) <= 1
        ):
            raise ValueError(
                "Give n_components of at least 1 with a fraction from 0 to 1, or neither, "
                f"not {size!r} and {fraction!r}."
            )
        return int(size), float(fraction)


def _tune(X: Any, labels: Any, people: Any) -> tuple[int, float]:
    units = people
    if people.max() == 0:
        by_class = pd.Series(labels).groupby(labels)
        units = (by_class.cumcount() * _FOLDS // by_class.transform("size")).to_numpy()
    trials = pd.DataFrame({"dyad": units, "deceiver": people, STRATUM: units, "label": labels})
    data = Data(trials, (X - X.mean(axis=0)).astype(np.float32), pd.DataFrame())
    grid = TPLSGrid(Preparation(center=None))
    folds: list[Split] = inner_folds(data, np.arange(len(X)), _FOLDS) if units.max() else []
    best = grid.describe(grid.choose(data, folds, labels[:, None])[0] if folds else 0)
    return int(best["components"]), best["fraction"]
