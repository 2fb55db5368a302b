"""One-component PLS in every sphere at once, with dual-goal tuning.

With d the covariance of each voxel with lying, an image x scores Σ d·x over each sphere, which is
PLS up to a positive scale and an offset.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.core import Part, Stream, evaluate
from dyadecode.evaluate.data import ABSENT, Data, Labels, Matrix, Rows, Split, Values
from dyadecode.evaluate.relabel import Given
from dyadecode.evaluate.splits import inner_folds
from dyadecode.evaluate.strata import STRATUM
from dyadecode.evaluate.streaming import Streaming
from dyadecode.models.corrections.choices import (
    ALTRUISTIC,
    CONTROL,
    LIE,
    SELFISH,
    TRUTH,
    binary,
    centre_within,
    contrast_weights,
    testing_only,
)
from dyadecode.models.corrections.dual_goal import OMEGAS, choose_omega, distinct_columns
from dyadecode.models.linear import equal_weights
from dyadecode.runtime.kernels import kernel

_CELLS_AT_ONCE = 2**25
_SPHERES_ENOUGH_TO_TUNE = 200
_WIDEST_TUNING_STRIDE = 8


@dataclass
class Searchlight(Streaming):
    """Outputs are each sphere's naive score, then its dual-goal score if `dual_goal` is set.

    The data must be centred within strata already, and labelled as in `corrections.choices`.

    Attributes
    ----------
    spheres : ndarray, shape (spheres, most voxels)
        Each sphere's columns, padded with -1.
    covariates : tuple of str
        Numeric trial columns to regress out, with coefficients from the training rows.
    dual_goal : bool
    """

    spheres: NDArray[np.int32]
    covariates: tuple[str, ...] = ()
    dual_goal: bool = False

    def stream(self, data: Data, split: Split) -> Stream:
        fold = _Fold(data, split, self.covariates)
        return lambda labels: [self._part(data, split, fold, labels[:])]

    def _part(self, data: Data, split: Split, fold: "_Fold", labels: Labels) -> Part:
        lies = fold.covariance(labels)
        if not self.dual_goal:
            return lambda name: _sphere_sums(lies, fold.images(name), self.spheres)
        omegas = self.omegas(data, split.train, labels)[:, None].astype(np.float32)
        score_both = _naive_and_shared(lies, fold.contrast(labels), self.spheres)

        def score(name: str) -> Matrix:
            naive, shared = score_both(fold.images(name))
            shared *= -omegas
            shared += naive
            return np.concatenate([naive, shared], axis=2)

        return score

    def omegas(self, data: Data, rows: Rows, labels: Labels) -> Values:
        """Tune one ω for all spheres, for each labelling of the training rows."""
        whole = np.full((len(data.labels), labels.shape[1]), ABSENT, np.int8)
        whole[rows] = labels
        folds = testing_only(inner_folds(data, rows), (whole >= CONTROL).any(axis=1))
        # Neighbouring spheres share most of their voxels, so a sample of them has the same mean.
        stride = min(_WIDEST_TUNING_STRIDE, -(-len(self.spheres) // _SPHERES_ENOUGH_TO_TUNE))
        learner = _NaiveAndShared(np.ascontiguousarray(self.spheres[::stride]), self.covariates)
        first, others = data.assign(label=whole[:, 0]), Given(whole[:, 1:])
        found = evaluate(first, folds, learner, _mean_correlations, others)
        return choose_omega(found, folds, len(rows))[0]

    def batch_size(self, data: Data, split: Split) -> int:
        return max(1, _CELLS_AT_ONCE // (2 * split.largest_test * len(self.spheres)))

    def task_bytes(self, data: Data, split: Split) -> float:
        return 12.0 * max(_CELLS_AT_ONCE, 2 * split.largest_test * len(self.spheres))

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float:
        per_voxel = 1e-8 * len(split.test_rows) + 5e-11 * len(data.labels)
        return n_labellings * len(self.spheres) * per_voxel * (4 if self.dual_goal else 1)


class _NaiveAndShared(Searchlight):
    """Outputs are each sphere's naive score, then what ω = 1 takes from it."""

    def _part(self, data: Data, split: Split, fold: "_Fold", labels: Labels) -> Part:
        score_both = _naive_and_shared(fold.covariance(labels), fold.contrast(labels), self.spheres)
        return lambda name: np.concatenate(score_both(fold.images(name)), axis=2)


class _Fold:
    """One split's maps and scores. The training rows are weighted in place, never copied."""

    def __init__(self, data: Data, split: Split, covariates: tuple[str, ...]) -> None:
        self._X, self._train, self._tests = data.X, split.train, split.tests
        self._people = data.codes("deceiver")[split.train]
        self._strata = np.unique(data.codes(STRATUM)[split.train], return_inverse=True)[1]
        self._covariates: Values = np.zeros((len(self._X), 0))
        self._inverse: Values = np.zeros((0, len(split.train)))
        self._coefficients: Matrix | None = None
        if covariates:
            self._covariates = centre_within(data.codes(STRATUM), data.standardised(covariates))
            self._inverse = np.asarray(np.linalg.pinv(self._covariates[split.train], 1e-5), float)
            self._coefficients = self._sums(self._inverse.T)

    def images(self, name: str) -> Matrix:
        """Return a test set, less its covariates: (voxels, rows)."""
        rows = self._tests[name]
        images = self._X[rows]
        if self._coefficients is not None:
            images -= self._covariates[rows].astype(np.float32) @ self._coefficients
        return np.ascontiguousarray(images.T)

    def covariance(self, labels: Labels) -> Matrix:
        """Return each voxel's covariance with lying, with equal weight for each person."""
        lies = binary(labels, LIE, TRUTH)
        return self._map(equal_weights(self._people, lies) * centre_within(self._strata, lies))

    def contrast(self, labels: Labels) -> Matrix:
        """Return each voxel's selfish-minus-altruistic contrast, summed over people."""
        choices = binary(labels, SELFISH, ALTRUISTIC)
        first, copies = distinct_columns(choices)
        return self._map(contrast_weights(self._people, choices[:, first]))[copies]

    def _map(self, weights: Values) -> Matrix:
        # Taking the covariates out of the weights is the same as taking them out of every voxel.
        return self._sums(weights - self._inverse.T @ (self._covariates[self._train].T @ weights))

    def _sums(self, weights: Values) -> Matrix:
        whole = np.zeros((weights.shape[1], len(self._X)), np.float32)
        whole[:, self._train] = weights.T
        return whole @ self._X


def _naive_and_shared(
    lies: Matrix, contrasts: Matrix, spheres: NDArray[np.int32]
) -> Callable[[Matrix], tuple[Matrix, Matrix]]:
    """Return what scores images by each sphere's map, and by its projection on the contrast."""
    first, copies = distinct_columns(contrasts.T.view(np.int32))
    ones = np.ones((lies.shape[1], 1), np.float32)
    energy = _sphere_sums(contrasts[first] ** 2, ones, spheres)[:, copies]
    shares = _sphere_sums(contrasts * lies, ones, spheres) / np.where(energy > 0, energy, 1)

    def score(images: Matrix) -> tuple[Matrix, Matrix]:
        shared = _sphere_sums(contrasts[first], images, spheres).take(copies, axis=1)
        shared *= shares
        return _sphere_sums(lies, images, spheres), shared

    return score


def _mean_correlations(data: Data, rows: Rows, labels: Labels, scores: Matrix) -> Values:
    """Average over spheres the correlation with the control choice at each of `OMEGAS`."""
    strata = np.unique(data.codes(STRATUM)[rows], return_inverse=True)[1]
    choices = centre_within(strata, labels == SELFISH).astype(np.float32)
    choices /= np.maximum(np.linalg.norm(choices, axis=0), 1e-9)
    scores[labels < CONTROL] = 0
    naive, shared = np.split(scores, 2, axis=2)
    omegas = OMEGAS.astype(np.float32)[:, None, None]
    with_naive, with_shared = (np.einsum("ij,ijk->jk", choices, own) for own in (naive, shared))
    nn, ns, ss = (
        np.einsum("ijk,ijk->jk", *pair) for pair in ((naive,) * 2, (naive, shared), (shared,) * 2)
    )
    # Where a sphere's map lies along the contrast, ω = 1 leaves only rounding error.
    energy = np.maximum(nn - 2 * omegas * ns + omegas**2 * ss, 1e-5 * nn + 1e-30)
    return np.asarray(((with_naive - omegas * with_shared) / np.sqrt(energy)).mean(axis=2).T)


@kernel
def _sphere_sums(maps: Matrix, columns: Matrix, spheres: NDArray[np.int32]) -> Matrix:
    """From maps (labellings, voxels) and images (voxels, rows) to (rows, labellings, spheres)."""
    n_rows, block = columns.shape[1], 64
    scores = np.empty((n_rows, len(maps), len(spheres)), np.float32)
    sums = np.empty((block, n_rows), np.float32)
    for start in range(0, len(spheres), block):
        size = min(block, len(spheres) - start)
        for labelling in range(len(maps)):
            sums[:] = 0
            for offset in range(size):
                for voxel in spheres[start + offset]:
                    if voxel >= 0:
                        weight = maps[labelling, voxel]
                        for row in range(n_rows):
                            sums[offset, row] += weight * columns[voxel, row]
            for row in range(n_rows):
                for offset in range(size):
                    scores[row, labelling, start + offset] = sums[offset, row]
    return scores
