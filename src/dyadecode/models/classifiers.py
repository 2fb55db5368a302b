"""The adapter that makes any scikit-learn classifier a learner."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from dyadecode.evaluate.core import Learner, Predict
from dyadecode.evaluate.data import ABSENT, Data, Labels, Matrix, Rows, Split
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.splits import inner_groups

_INNER_FOLDS = 5


@dataclass
class Classifier(Learner):
    """Fit a fresh clone of `estimator` to each labelling.

    An estimator that cross-validates, such as ``GridSearchCV``, gets folds of whole dyads (or of
    blocks, within one dyad), and one whose ``fit`` takes ``groups`` gets those groups. A
    ``random_state`` of None becomes `seed`.
    """

    estimator: Any
    preparation: Preparation = field(default_factory=Preparation)
    seed: int = 0

    threadsafe = False  # liblinear has one global random generator
    task_size = 8

    def prepare(self, data: Data, split: Split) -> Predict:
        design = self.preparation.fit(data, split)
        train, test = design.train(), design.test()

        def predict(labels: Labels) -> Matrix:
            scores = np.zeros((len(test), labels.shape[1], 1), np.float32)
            for index, y in enumerate(labels.T):
                present = y != ABSENT
                if len(np.unique(y[present])) == 2:
                    groups = inner_groups(data, split.train[present])
                    fitted = self._fit(train[present], y[present].astype(int), groups)
                    scores[:, index, 0] = _evidence_for_lie(fitted, test)
            return scores

        return predict

    def _fit(self, X: Matrix, y: Rows, groups: Rows) -> Any:
        estimator = clone(self.estimator)
        parameters = estimator.get_params()
        changes: dict[str, Any] = {
            name: self.seed
            for name, value in parameters.items()
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        for name in _outermost_cv(parameters):
            changes[name] = list(_group_splitter(parameters[name], groups).split(X, y, groups))
        estimator.set_params(**changes)
        if has_fit_parameter(estimator, "groups"):
            return estimator.fit(X, y, groups=groups)
        return estimator.fit(X, y)


def _outermost_cv(parameters: dict[str, Any]) -> list[str]:
    """Name the `cv` parameters whose estimators see all training rows."""
    owners = [name[:-2] for name in parameters if name.rpartition("__")[2] == "cv"]
    return [
        f"{owner}cv"
        for owner in owners
        if not any(owner != other and owner.startswith(other) for other in owners)
    ]


def _group_splitter(cv: Any, groups: Rows) -> Any:
    n_groups = groups.max() + 1
    wanted = cv if isinstance(cv, int) else getattr(cv, "n_splits", None)
    takes_groups = hasattr(cv, "split") and get_routing_for_object(cv).consumes("split", ["groups"])
    if takes_groups and (wanted or 0) <= n_groups:
        return cv
    return GroupKFold(min(wanted or _INNER_FOLDS, n_groups))


def _evidence_for_lie(estimator: Any, X: Matrix) -> Any:
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(X)
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(X)[:, 1]
    return estimator.predict(X)
