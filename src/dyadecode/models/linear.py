"""Linear models that show their weights, which corrections for confounds work on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.data import Data, Labels, Matrix, Rows, Split, Values
from dyadecode.evaluate.design import Preparation
from dyadecode.models import solver
from dyadecode.models.logistic import STRENGTH
from dyadecode.runtime.kernels import kernel

_ROUNDING_IN_EPSILONS = 10


@dataclass(frozen=True, eq=False)
class Space:
    """Training rows, either as they are or rotated without loss onto a few axes.

    Attributes
    ----------
    rows : ndarray, shape (rows, axes)
    axes : tuple of ndarray
        Matrices whose product, (axes, columns), has orthonormal rows. Empty without a rotation.
    """

    rows: Matrix
    axes: tuple[Matrix, ...] = ()

    def to_columns(self, weights: NDArray[Any]) -> NDArray[Any]:
        """Turn weights on the axes, shape (..., axes), into weights on the columns."""
        flat = weights.reshape(-1, weights.shape[-1])
        for factor in self.axes:
            flat = flat @ factor
        return flat.reshape(*weights.shape[:-1], -1)

    def narrowed(self) -> "Space":
        """Rotate a wide matrix onto the principal axes of its rows, from their Gram matrix."""
        if self.rows.shape[1] <= len(self.rows):
            return self
        values, vectors = solver.spectrum(self.rows @ self.rows.T)
        kept = values > _ROUNDING_IN_EPSILONS * np.finfo(values.dtype).eps * values[-1]
        if not kept.any():
            return self
        vectors, lengths = vectors[:, kept], np.sqrt(values[kept])
        rows = np.ascontiguousarray(vectors * lengths)
        return Space(rows, ((vectors / lengths).T, self.rows, *self.axes))

    @cached_property
    def gram(self) -> Matrix:
        """The products of the axes, XᵀX."""
        return self.rows.T @ self.rows


class LinearModel(Protocol):
    """A model whose scores are a weighted sum of its prepared features."""

    preparation: Preparation

    def space(self, data: Data, split: Split) -> tuple[Space, Matrix]:
        """Return a split's prepared training rows and test rows."""

    def choose(self, data: Data, folds: list[Split], labels: Labels) -> Rows:
        """Tune in `folds`, and number the best settings for each of `labels` (trials, any)."""

    def maps(
        self,
        space: Space,
        labels: Labels,
        weights: Values,
        choices: Rows,
        kept: NDArray[np.bool_] | None = None,
    ) -> Matrix:
        """Return the weights of the columns, (labellings, columns).

        `labels` and the rows' `weights` have the shape (rows, labellings). `kept`, shaped as the
        result, limits each labelling to some columns, and needs a space without a rotation.
        """

    def describe(self, choice: int) -> dict[str, float]:
        """Name the settings that `choose` numbered."""

    def fit_seconds(self, n_rows: int, n_columns: int) -> float:
        """Estimate one labelling's fit on one core."""


def equal_weights(groups: Rows, labels: Labels) -> Values:
    """Give every group the same share of each labelling's weight: (rows, labellings)."""
    present = labels >= 0
    sizes = group_sums(groups, present)[groups]
    weights = present / np.maximum(sizes, 1)
    return np.asarray(weights / np.maximum(weights.sum(axis=0), 1))


def group_sums(groups: Rows, values: NDArray[Any]) -> Values:
    """Add up the rows of each group: (rows, any) to (groups, any)."""
    return _group_sums(groups, np.ascontiguousarray(values, dtype=float))


@kernel
def _group_sums(groups: Rows, values: Values) -> Values:
    sums = np.zeros((groups.max() + 1, values.shape[1]))
    for row in range(len(groups)):
        for column in range(values.shape[1]):
            sums[groups[row], column] += values[row, column]
    return sums


@dataclass
class LogisticMaps:
    """The default logistic regression as a `LinearModel`. It weights all trials alike."""

    preparation: Preparation = field(default_factory=Preparation)

    def space(self, data: Data, split: Split) -> tuple[Space, Matrix]:
        design = self.preparation.fit(data, split)
        return Space(design.train()), design.test()

    def choose(self, data: Data, folds: list[Split], labels: Labels) -> Rows:
        return np.zeros(labels.shape[1], np.intp)

    def maps(
        self,
        space: Space,
        labels: Labels,
        weights: Values,
        choices: Rows,
        kept: NDArray[np.bool_] | None = None,
    ) -> Matrix:
        if kept is None:
            narrow = space.narrowed()
            return narrow.to_columns(_solve(narrow.rows, narrow.gram.copy(), labels))
        maps = np.zeros(kept.shape, np.float32)
        masks, which = np.unique(kept, axis=0, return_inverse=True)
        for index, mask in enumerate(masks):
            own, rows = which.ravel() == index, space.rows.compress(mask, axis=1)
            if len(mask) > len(rows) and mask.any():
                maps[np.ix_(own, mask)] = self.maps(Space(rows), labels[:, own], weights, choices)
            elif mask.any():
                gram = space.gram[np.ix_(mask, mask)]
                maps[np.ix_(own, mask)] = _solve(rows, gram, labels[:, own])
        return maps

    def describe(self, choice: int) -> dict[str, float]:
        return {}

    def fit_seconds(self, n_rows: int, n_columns: int) -> float:
        return n_rows * (n_columns + 100) * (1e-9 if n_columns <= n_rows else n_rows * 5e-12)


def _solve(rows: Matrix, gram: Matrix, labels: Labels) -> Matrix:
    penalty = STRENGTH * (float(gram.trace()) / len(rows) or 1.0)
    problem = solver.Problem(penalty, solver.cholesky_preconditioner(gram, penalty))
    return solver.solve(lambda: [(slice(None), rows)], labels, problem)[0][:-1].T
