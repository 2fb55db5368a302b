"""The default linear models as scikit-learn estimators, for use outside the core too."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import LinearSVC
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from dyadecode.models.logistic import STRENGTH, Logistic


class BinaryLinear(ClassifierMixin, BaseEstimator):
    """A classifier of two classes, whose `fit` learns ``coef_`` and ``intercept_``."""

    def _binary(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Validate the training data, and return them with labels of 0 and 1."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise ValueError("Only binary classification is supported.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class, and two are needed.")
        return X, labels

    def decision_function(self, X: Any) -> Any:
        """Return scores; higher ones favour ``classes_[1]``."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: Any) -> Any:
        """Return the likelier class."""
        favoured = self.decision_function(X) > 0
        return self.classes_[favoured.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class _ScaledLinear(BinaryLinear, ABC):
    """A binary linear model penalised by `strength` times the mean squared length of a row."""

    def __init__(self, strength: float = STRENGTH) -> None:
        self.strength = strength

    def fit(self, X: Any, y: Any) -> Self:
        """Learn ``coef_`` and ``intercept_``. Features are centred but not scaled."""
        X, labels = self._binary(X, y)
        mean = X.mean(axis=0)
        self.penalty_ = self.strength * (float(X.var(axis=0).sum()) or 1.0)
        weights, intercept = self._solve(X - mean, labels)
        self.coef_, self.intercept_ = weights[None], np.array([intercept - mean @ weights])
        return self

    @abstractmethod
    def _solve(self, X: Any, labels: Any) -> tuple[Any, float]: ...


class ScaledLogistic(_ScaledLinear):
    """L2 logistic regression whose penalty follows the training matrix."""

    def _solve(self, X: Any, labels: Any) -> tuple[Any, float]:
        # The weights lie in the span of the rows. The score of the origin is the intercept, and
        # each axis of that span adds its weight to it.
        axes = np.linalg.svd(X, full_matrices=False)[2]
        probes = np.vstack([axes, np.zeros(X.shape[1])], dtype=np.float32)
        predict = Logistic(strength=self.strength).on_matrices(X.astype(np.float32), probes)
        scores = predict(labels.astype(np.int8)[:, None])[:, 0, 0].astype(np.float64)
        return (scores[:-1] - scores[-1]) @ axes, scores[-1]

    def predict_proba(self, X: Any) -> Any:
        """Return each class's probability."""
        second = expit(self.decision_function(X))
        return np.column_stack([1 - second, second])


class ScaledLinearSVC(_ScaledLinear):
    """A linear support vector machine whose penalty follows the training matrix."""

    def _solve(self, X: Any, labels: Any) -> tuple[Any, float]:
        # Near zero the squared hinge curves eight times as much as the log loss.
        machine = LinearSVC(C=1 / (8 * self.penalty_), dual=False).fit(X, labels)
        return machine.coef_[0], machine.intercept_[0]
