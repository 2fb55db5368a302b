"""The mathematics of thresholded partial least squares, for many labellings at once.

Lee, Bradlow and Kable (2022), Fast construction of interpretable whole-brain decoders, Cell
Reports Methods, 100227.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.data import Rows, Values
from dyadecode.runtime.kernels import kernel

Floats: TypeAlias = NDArray[np.floating[Any]]

MAX_COMPONENTS = 25
FRACTIONS = np.arange(1, 21) / 20

_VOXELS_IN_CACHE = 128


@dataclass(frozen=True)
class Components:
    """PLS fits, as far as any labelling got. Components after a labelling's own stop are zero.

    Attributes
    ----------
    weights : ndarray, shape (labellings, components, columns)
    gains : ndarray, shape (labellings, components)
        The coefficient of the labels on each component.
    t_values : ndarray, shape (labellings, models, components)
        Each gain over its sandwich error, in the model that ends at each component.
    """

    weights: Floats
    gains: Values
    t_values: Values


def fit_components(
    X: Floats,
    y: Values,
    w: Values,
    n_components: int,
    kept: NDArray[np.bool_] | None = None,
) -> Components:
    """Run weighted SIMPLS.

    Parameters
    ----------
    X : ndarray, shape (rows, columns)
        Roughly centred, so that sums do not cancel; weighted means are removed here.
    y, w : ndarray, shape (labellings, rows)
        Targets, and row weights that sum to 1. A row of weight 0 is not learnt from.
    n_components : int
        Fitting stops sooner once what is left of the covariance is rounding error, which would
        otherwise be fitted with enormous weights.
    kept : ndarray of bool, shape (labellings, columns) | None
        The columns that each labelling may use.
    """
    residual = _centre(y, w)
    total = _dot(w * residual, residual)
    covariance = _covary(X, w * residual, kept)
    floor = float(10 * np.finfo(X.dtype).eps) ** 2 * _dot(covariance, covariance)
    weights = np.zeros((len(y), n_components, X.shape[1]), X.dtype)
    basis = np.zeros_like(weights)
    leverage = np.zeros((len(y), n_components, len(X)))
    gains = np.zeros((len(y), n_components))
    t_values = np.zeros((len(y), n_components, n_components))
    running = total > 0
    for k in range(n_components):
        energy = _dot(covariance, covariance)
        running &= energy > floor
        if k and not running.any():
            return Components(weights[:, :k], gains[:, :k], t_values[:, :k, :k])
        scores = _centre(covariance @ X.T, w)
        scale = running * _inverse(np.sqrt(_dot(w * scores, scores)))
        scores *= scale[:, None]
        weights[:, k] = covariance * scale[:, None].astype(X.dtype)
        gains[:, k] = energy * scale
        residual -= gains[:, k, None] * scores
        leverage[:, k] = (w * scores) ** 2
        variance = (leverage[:, : k + 1] @ (residual**2)[..., None])[..., 0]
        t_values[:, k, : k + 1] = gains[:, : k + 1] * _inverse(np.sqrt(variance))
        running &= gains[:, k] ** 2 >= 10 * np.finfo(float).eps * total

        loading = _reject(_covary(X, w * scores, kept), basis[:, :k])
        basis[:, k] = loading * _inverse(np.sqrt(_dot(loading, loading)))[:, None]
        covariance = _reject(_reject(covariance, basis[:, k : k + 1]), basis[:, : k + 1])
    return Components(weights, gains, t_values)


def back_project(components: Components) -> tuple[Floats, Floats]:
    """Return every model's coefficients and their reliability: (labellings, models, columns).

    Reliability is |z|. With one component |z| is the same everywhere, and |b| stands in for it.
    """
    weights = components.weights
    so_far = np.tri(weights.shape[1], dtype=weights.dtype)
    coefficients = (so_far * components.gains[:, None]).astype(weights.dtype) @ weights
    reliability = np.abs(components.t_values.astype(weights.dtype) @ weights)
    spread = so_far @ np.square(weights)
    reliability /= np.sqrt(spread + np.finfo(weights.dtype).tiny, out=spread)
    single = np.cumsum(components.gains != 0, axis=1) <= 1
    reliability[single] = np.abs(coefficients[single])
    return coefficients, reliability


def cutoffs(reliability: Floats, fractions: Values) -> Floats:
    """Return the least reliability that survives each fraction: (..., columns) to (..., fractions).

    A column survives if (columns − rank) / columns ≤ fraction, where ties share their mean rank.
    """
    ordered = np.sort(reliability, axis=-1).reshape(-1, reliability.shape[-1])
    limits: Floats = _cutoffs(ordered, fractions)
    return limits.reshape(*reliability.shape[:-1], len(fractions))


def threshold_scores(components: Components, columns: Floats, fractions: Values) -> Floats:
    """Score rows under the whole grid, without intercepts.

    Parameters
    ----------
    components : Components
    columns : ndarray, shape (columns, rows)
        The rows to score, transposed and contiguous.
    fractions : ndarray
        Ascending.

    Returns
    -------
    ndarray, shape (rows, labellings, fractions, models)
    """
    coefficients, reliability = back_project(components)
    sums = _nested_sums(coefficients, reliability, cutoffs(reliability, fractions), columns)
    return sums.transpose(3, 0, 2, 1)


def threshold_maps(components: Components, sizes: Rows, fractions: Values) -> Floats:
    """Return each labelling's map at its own size and fraction: (labellings, columns)."""
    coefficients, reliability = back_project(components)
    own = np.arange(len(sizes)), np.minimum(sizes, coefficients.shape[1]) - 1
    distinct, which = np.unique(fractions, return_inverse=True)
    limits = cutoffs(reliability[own], distinct)[own[0], which]
    maps: Floats = coefficients[own] * (reliability[own] >= limits[:, None])
    return maps


@kernel
def _cutoffs(ordered: Floats, fractions: Values) -> Floats:
    size = ordered.shape[1]
    limits = np.full((len(ordered), len(fractions)), np.inf, ordered.dtype)
    for row in range(len(ordered)):
        for index, fraction in enumerate(fractions):
            allowed = fraction * size + 1e-9
            value = ordered[row, max(0, size - 1 - int(allowed))]
            below = np.searchsorted(ordered[row], value)
            through = np.searchsorted(ordered[row], value, side="right")
            if fraction > 0 and size - (below + 1 + through) / 2 <= allowed:
                limits[row, index] = value
            elif fraction > 0 and through < size:
                limits[row, index] = ordered[row, through]
    return limits


@kernel
def _nested_sums(coefficients: Floats, reliability: Floats, limits: Floats, X: Floats) -> Floats:
    """Add each column once, to the smallest fraction that keeps it; then accumulate fractions."""
    n_labellings, n_models, n_fractions = limits.shape
    n_columns, n_rows = X.shape
    sums = np.zeros((n_labellings, n_models, n_fractions, n_rows), X.dtype)
    first = np.empty(_VOXELS_IN_CACHE, np.int32)
    for labelling in range(n_labellings):
        for start in range(0, n_columns, _VOXELS_IN_CACHE):
            for model in range(n_models):
                block = reliability[labelling, model, start : start + _VOXELS_IN_CACHE]
                first[:] = 0
                for limit in limits[labelling, model]:
                    for offset in range(len(block)):
                        first[offset] += block[offset] < limit
                for offset in range(len(block)):
                    column, fraction = start + offset, first[offset]
                    weight = coefficients[labelling, model, column]
                    if fraction < n_fractions:
                        for row in range(n_rows):
                            sums[labelling, model, fraction, row] += weight * X[column, row]
        for model in range(n_models):
            for fraction in range(1, n_fractions):
                for row in range(n_rows):
                    sums[labelling, model, fraction, row] += sums[
                        labelling, model, fraction - 1, row
                    ]
    return sums


def _covary(X: Floats, rows: Values, kept: NDArray[np.bool_] | None) -> Floats:
    covariance: Floats = rows.astype(X.dtype, copy=False) @ X
    return covariance if kept is None else covariance * kept


def _centre(values: Floats, w: Values) -> Values:
    return np.asarray(values - _dot(w, values)[:, None], dtype=np.float64)


def _dot(a: Floats, b: Floats) -> Values:
    return np.asarray(np.vecdot(a, b), dtype=np.float64)


def _inverse(values: Values) -> Values:
    return np.divide(1.0, values, out=np.zeros_like(values), where=values > 0)


def _reject(vectors: Floats, basis: Floats) -> Floats:
    """Remove from each labelling's vector its projections on that labelling's orthonormal basis."""
    return vectors - ((basis @ vectors[..., None]).swapaxes(1, 2) @ basis)[:, 0]
