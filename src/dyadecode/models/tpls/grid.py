"""T-PLS as a learner: one fit scores every number of components and every kept fraction."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.core import Learner, Predict, evaluate
from dyadecode.evaluate.data import Data, Labels, Matrix, Rows, Split, Values
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.features import Features
from dyadecode.evaluate.relabel import Given
from dyadecode.evaluate.scores import Auroc, nanmean
from dyadecode.models.linear import Space, equal_weights
from dyadecode.models.tpls.components import (
    FRACTIONS,
    MAX_COMPONENTS,
    Components,
    fit_components,
    threshold_maps,
    threshold_scores,
)

_CELLS_AT_ONCE = 2**23
_MOST_ROWS_ROTATED = 4096  # finding the axes takes the cube of the rows, and saves half at best
_ROTATING = threading.Lock()


@dataclass
class TPLSGrid(Learner):
    """T-PLS with equal weight for each person. Scores have no intercept.

    Output ``f * 25 + k - 1`` has k components and keeps the f-th of `FRACTIONS`, so the first of
    several equally good outputs is the smallest model.
    """

    preparation: Preparation = field(default_factory=Preparation)
    _whole: tuple[Features, Rows, Matrix, Space] | None = field(default=None, repr=False)

    task_size = 64

    def __post_init__(self) -> None:
        self.preparation = replace(self.preparation, scale=False)

    def __getstate__(self) -> dict[str, Any]:
        return {"preparation": self.preparation, "_whole": None}

    def prepare(self, data: Data, split: Split) -> Predict:
        space, test = self.space(data, split)
        columns, people = np.ascontiguousarray(test.T), data.codes("deceiver")[split.train]

        def predict(labels: Labels) -> Matrix:
            shape = (columns.shape[1], labels.shape[1], len(FRACTIONS), MAX_COMPONENTS)
            scores = np.empty(shape, np.float32)
            for own, fit in _fits(space, labels, equal_weights(people, labels), MAX_COMPONENTS):
                size = fit.gains.shape[1]
                scores[:, own, :, :size] = threshold_scores(fit, columns, FRACTIONS)
                scores[:, own, :, size:] = scores[:, own, :, size - 1, None]
            return scores.reshape(*shape[:2], -1)

        return predict

    def space(self, data: Data, split: Split) -> tuple[Space, Matrix]:
        """Prepare a split. Folds that prepare every row alike share one Gram matrix."""
        center = self.preparation.center
        groups = data.codes(center) if center else np.zeros(data.shape[0], np.intp)
        alike = center is None or all(
            _holds_whole_groups(groups, rows) for rows in (split.train, *split.tests.values())
        )
        if self.preparation.adjust or split.projections or not alike:
            design = self.preparation.fit(data, split)
            return Space(design.train()), design.test()
        with _ROTATING:
            whole = self._whole
            if (
                whole is None
                or whole[0] is not data.features
                or not np.array_equal(whole[1], groups)
            ):
                centred = self.preparation.fit(data, Split(np.arange(len(groups)), {})).train()
                space = Space(centred)
                space = space.narrowed() if len(centred) <= _MOST_ROWS_ROTATED else space
                whole = self._whole = (data.features, groups, centred, space)
        return replace(whole[3], rows=whole[3].rows[split.train]), whole[2][split.test_rows]

    def choose(self, data: Data, folds: list[Split], labels: Labels) -> Rows:
        """Return the output with the best mean AUROC in `folds`, for each labelling."""
        first, others = data.assign(label=labels[:, 0]), Given(labels[:, 1:])
        merit = nanmean(evaluate(first, folds, self, Auroc(), others).stack())
        return np.asarray(np.nan_to_num(merit, nan=-np.inf).argmax(axis=1))

    def maps(
        self,
        space: Space,
        labels: Labels,
        weights: Values,
        choices: Rows,
        kept: NDArray[np.bool_] | None = None,
    ) -> Matrix:
        """Return the thresholded map of each labelling's chosen output."""
        fractions, sizes = FRACTIONS[choices // MAX_COMPONENTS], choices % MAX_COMPONENTS + 1
        if kept is not None:
            # The fraction is of the columns that are left.
            fractions = fractions * kept.mean(axis=1)
        maps = np.empty((len(sizes), _width(space)), np.float32)
        # Labellings that need about as many components are fitted together.
        classes = np.ceil(np.log2(sizes))
        for alike in (np.flatnonzero(classes == each) for each in np.unique(classes)):
            size, allowed = sizes[alike].max(), None if kept is None else kept[alike]
            for own, fit in _fits(space, labels[:, alike], weights[:, alike], size, allowed):
                maps[alike[own]] = threshold_maps(fit, sizes[alike[own]], fractions[alike[own]])
        return maps

    def describe(self, choice: int) -> dict[str, float]:
        """Name an output's settings."""
        fraction, size = divmod(int(choice), MAX_COMPONENTS)
        return {"components": size + 1, "fraction": float(FRACTIONS[fraction])}

    def fit_seconds(self, n_rows: int, n_columns: int) -> float:
        """Estimate one labelling's fit on one core."""
        return 1e-9 * ((n_rows + 250) * n_columns + n_rows * (2000 + 2 * min(n_rows, n_columns)))

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float:
        return n_labellings * self.fit_seconds(len(split.train), data.shape[1])

    def batch_size(self, data: Data, split: Split) -> int:
        return max(
            1, 4 * _CELLS_AT_ONCE // (len(split.test_rows) * len(FRACTIONS) * MAX_COMPONENTS)
        )

    def task_bytes(self, data: Data, split: Split) -> float:
        return 4.0 * (data.shape[0] * data.shape[1] / 2 + 5 * _CELLS_AT_ONCE)


def _fits(
    space: Space, labels: Labels, weights: Values, size: int, kept: NDArray[np.bool_] | None = None
) -> Iterator[tuple[slice, Components]]:
    """Fit as many labellings at once as fit in memory, with weights on the original columns."""
    used = weights.any(axis=1)
    rows = space.rows if used.all() else space.rows[used]
    y, w = (np.ascontiguousarray(values[used].T, dtype=float) for values in (labels, weights))
    step = max(1, _CELLS_AT_ONCE // (size * max(_width(space), 4 * len(rows))))
    for start in range(0, len(y), step):
        own = slice(start, start + step)
        fit = fit_components(rows, y[own], w[own], size, None if kept is None else kept[own])
        yield own, replace(fit, weights=space.to_columns(fit.weights))


def _width(space: Space) -> int:
    return int((space.rows, *space.axes)[-1].shape[1])


def _holds_whole_groups(groups: Rows, rows: Rows) -> bool:
    return bool(np.bincount(groups)[np.unique(groups[rows])].sum() == len(rows))
