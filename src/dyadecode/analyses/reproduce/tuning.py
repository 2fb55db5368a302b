"""The card-game study's five model families, and its three ways of choosing C."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dyadecode.evaluate.core import FIRST, Learner, evaluate
from dyadecode.evaluate.data import Data, Matrix, Rows, Split
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.labellings import Labellings
from dyadecode.evaluate.scores import Auroc
from dyadecode.evaluate.tuning import Tuned
from dyadecode.models.logistic import Logistic
from dyadecode.runtime.parallel import map_tasks

Folds: TypeAlias = Callable[[Data, Rows], list[Split]]

PRIMARY = "logistic_l2"
_COARSE_GRID = tuple(np.logspace(-3, 2, 4).tolist())
GRIDS: dict[str, tuple[float, ...]] = {
    PRIMARY: (0.001, 0.01, 0.1, 1.0, 10.0, 100.0),
    "logistic_l1": _COARSE_GRID,
    "linear_svm": _COARSE_GRID,
    "random_forest": (np.nan,),
    "xgboost": (np.nan,),
}
"""Each family's values of C. Trees have none."""

_INNER_FOLDS = 3
_STANDARDISE = Preparation(center=None)


class Scored(NamedTuple):
    """One test set, as scored by a model with the chosen C."""

    rows: Rows
    scores: Matrix
    auroc: float
    C: float


def fit_tuned(
    data: Data, splits: Sequence[Split], folds: Folds, description: str, family: str = PRIMARY
) -> dict[str, Scored]:
    """Choose C within each split's training rows, refit, and score its test sets."""
    grid = GRIDS[family]
    chosen = [0] * len(splits)
    if len(grid) > 1:
        search, largest = _Search(data, family, folds), max(splits, key=lambda s: len(s.train))
        first = learners(family, grid)[0]
        once = first.seconds(data, largest, 1)
        chosen = map_tasks(
            _choose,
            search,
            [split.train for split in splits],
            description=f"{description}, choosing C",
            processes=not first.threadsafe,
            resume=True,
            seconds=once and once * _INNER_FOLDS * len(splits),
            task_bytes=first.task_bytes(data, largest),
        )
    scored = {}
    for index in sorted(set(chosen)):
        own = [split for split, choice in zip(splits, chosen, strict=True) if choice == index]
        (learner,) = learners(family, grid[index : index + 1])
        found = evaluate(data, own, learner, Auroc(None), keep=FIRST, description=description)
        for name, rows in (test for split in own for test in split.tests.items()):
            value = float(found.values[name][0, 0])
            scored[name] = Scored(rows, found.scores[name][:, 0], value, grid[index])
    return {name: scored[name] for split in splits for name in split.tests}


def learners(family: str, grid: Sequence[float]) -> list[Learner]:
    """Return learners whose outputs, one after another, are the family at each value of C."""
    if family == PRIMARY:
        return [Logistic(_STANDARDISE, penalties=[1 / C for C in grid])]
    from dyadecode.models.classifiers import Classifier

    return [Classifier(_estimator(family, C), _STANDARDISE) for C in grid]


def _estimator(family: str, C: float) -> Any:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    if family == "logistic_l1":
        return LogisticRegression(C=C, l1_ratio=1, solver="liblinear", max_iter=5000)
    if family == "linear_svm":
        return LinearSVC(C=C, max_iter=10_000)
    if family == "random_forest":
        return RandomForestClassifier(n_estimators=500)
    from xgboost import XGBClassifier

    return XGBClassifier(n_estimators=300, max_depth=4, learning_rate=0.1, n_jobs=1)


@dataclass(frozen=True, eq=False)
class _Search:
    data: Data
    family: str
    folds: Folds


def _choose(search: _Search, train: Rows) -> int:
    """Return the place in the grid of the best C; of the smallest, if nothing can be compared."""
    labels = search.data.labels[train, None]
    if rarer_count(labels[:, 0]) < _INNER_FOLDS:
        return 0
    packed = Labellings.of([labels])
    merit = [
        Tuned(learner, search.folds, Auroc(None)).inner_values(search.data, train, packed)
        for learner in learners(search.family, GRIDS[search.family])
    ]
    return int(np.nan_to_num(np.hstack(merit), nan=-np.inf).argmax())


def shuffled(data: Data, rows: Rows, n_folds: int = _INNER_FOLDS) -> list[Split]:
    """Cut stratified folds from shuffled rows, whoever they belong to."""
    from sklearn.model_selection import StratifiedKFold

    splitter = StratifiedKFold(n_folds, shuffle=True, random_state=0)
    return _as_splits(rows, splitter.split(rows, data.labels[rows]))


def unshuffled(data: Data, rows: Rows) -> list[Split]:
    """Cut stratified folds from the rows as they come."""
    from sklearn.model_selection import StratifiedKFold

    return _as_splits(rows, StratifiedKFold(_INNER_FOLDS).split(rows, data.labels[rows]))


def grouped(data: Data, rows: Rows) -> list[Split]:
    """Cut stratified folds of whole dyads."""
    from sklearn.model_selection import StratifiedGroupKFold

    dyads = data.trials["dyad"].to_numpy(str)[rows]
    n_folds = min(_INNER_FOLDS, len(set(dyads)))
    splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=0)
    return _as_splits(rows, splitter.split(rows, data.labels[rows], dyads))


def temporal(data: Data, rows: Rows) -> list[Split]:
    """Test on later rows than were trained on, unless a fold would then lack a class."""
    from sklearn.model_selection import TimeSeriesSplit

    splits = _as_splits(rows, TimeSeriesSplit(_INNER_FOLDS).split(rows))
    sides = [side for split in splits for side in (split.train, split.test_rows)]
    if all(rarer_count(data.labels[side]) for side in sides):
        return splits
    return unshuffled(data, rows)


def _as_splits(rows: Rows, folds: Iterable[tuple[Rows, Rows]]) -> list[Split]:
    return [Split(rows[train], {str(n): rows[test]}) for n, (train, test) in enumerate(folds)]


def rarer_count(labels: Any) -> int:
    """Count the trials of the rarer class."""
    return int(np.bincount(labels, minlength=2).min())
