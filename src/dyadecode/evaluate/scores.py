"""AUROC over lie/truth pairs from one stratum."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.data import Data, Labels, Matrix, Rows, Values
from dyadecode.evaluate.strata import STRATUM
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.kernels import kernel

# Comparing all pairs vectorises across labellings, and beats sorting up to about this size.
_MOST_ROWS_COMPARED_IN_PAIRS = 400
_COLUMNS_AT_ONCE = 512


@dataclass(frozen=True)
class Auroc:
    """Score a test set: (labellings × outputs), NaN where there is no pair.

    Attributes
    ----------
    within : str | None
        The trial column whose groups hold the pairs. With None, any two trials pair.
    """

    within: str | None = STRATUM

    def __call__(self, data: Data, rows: Rows, labels: Labels, scores: Matrix) -> Values:
        strata = None if self.within is None else data.codes(self.within)[rows]
        return _auroc(labels, scores, strata)


def auroc(labels: Any, scores: Any, strata: Rows | None = None) -> float:
    """Return the share of pairs in which the lie outscores the truth; ties count one half.

    Parameters
    ----------
    labels, scores : array-like, shape (trials,)
    strata : ndarray of int | None
        Only trials with the same number pair.
    """
    # Ranks keep every distinction that float32 would round away.
    ranks = np.unique(scores, return_inverse=True)[1]
    ranks = np.where(np.isnan(np.asarray(scores, dtype=float)), np.nan, ranks)
    column = np.asarray(labels, dtype=np.int8)[:, None]
    return float(_auroc(column, ranks[:, None, None], strata)[0, 0])


def nanmean(values: NDArray[Any], axis: int = 0) -> Values:
    """Average what is defined; NaN, without a warning, where nothing is."""
    defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(defined, values, 0).sum(axis) / defined.sum(axis))


def _auroc(labels: Labels, scores: NDArray[Any], strata: Rows | None) -> Values:
    n_rows, n_labellings, n_outputs = scores.shape
    flat = np.ascontiguousarray(scores, dtype=np.float32).reshape(n_rows, n_labellings * n_outputs)
    if np.isnan(flat).any():
        raise InputError("The model gave NaN scores. Check its settings, or choose another model.")
    strata = np.zeros(n_rows, np.intp) if strata is None else strata
    order = strata.argsort(kind="stable")
    signs = _signs(np.ascontiguousarray(labels), n_outputs)
    margin, pairs, large = _compare_pairs(signs, flat, order, strata[order])
    for start, stop in large:
        margin += _margin_by_rank(signs[order[start:stop]], flat[order[start:stop]])
    pairs[pairs == 0] = np.nan
    return (0.5 + 0.5 * margin / pairs).reshape(n_labellings, n_outputs)


@kernel
def _signs(labels: Labels, n_outputs: int) -> Labels:
    """Code lies 1, truths −1 and absent trials 0, once per output."""
    signs = np.empty((labels.shape[0], labels.shape[1] * n_outputs), np.int8)
    for row in range(labels.shape[0]):
        for labelling in range(labels.shape[1]):
            sign = np.int8(labels[row, labelling] == 1) - np.int8(labels[row, labelling] == 0)
            for output in range(n_outputs):
                signs[row, labelling * n_outputs + output] = sign
    return signs


@kernel
def _compare_pairs(
    signs: Labels, scores: Matrix, order: Rows, strata: Rows
) -> tuple[Values, Values, list[tuple[int, int]]]:
    """Return wins minus losses, the number of pairs, and the strata too large to compare here."""
    width = scores.shape[1]
    margin, pairs = np.zeros(width), np.zeros(width)
    large = []
    start = 0
    for stop in range(1, len(order) + 1):
        if stop < len(order) and strata[stop] == strata[start]:
            continue
        if stop - start > _MOST_ROWS_COMPARED_IN_PAIRS:
            large.append((start, stop))
        for left in range(0, width, _COLUMNS_AT_ONCE):
            size = min(_COLUMNS_AT_ONCE, width - left)
            lies, truths = np.zeros(size, np.int32), np.zeros(size, np.int32)
            wins = np.zeros(size, np.float32)
            sign = np.empty((stop - start, size), np.float32)
            for i in range(stop - start):
                source = signs[order[start + i], left : left + size]
                for k in range(size):
                    sign[i, k] = source[k]
                    lies[k] += source[k] > 0
                    truths[k] += source[k] < 0
            for i in range(stop - start if stop - start <= _MOST_ROWS_COMPARED_IN_PAIRS else 0):
                own, own_sign = scores[order[start + i], left : left + size], sign[i]
                for j in range(i):
                    other, other_sign = scores[order[start + j], left : left + size], sign[j]
                    for k in range(size):
                        above = np.float32(own[k] > other[k]) - np.float32(own[k] < other[k])
                        gap = (own_sign[k] - other_sign[k]) * abs(own_sign[k] * other_sign[k])
                        wins[k] += above * gap
            for k in range(size):
                margin[left + k] += wins[k] / 2
                pairs[left + k] += np.float64(lies[k]) * truths[k]
        start = stop
    return margin, pairs, large


def _margin_by_rank(signs: Labels, scores: Matrix) -> Values:
    margin = np.empty(scores.shape[1])
    for column, (sign, score) in enumerate(zip(signs.T, scores.T, strict=True)):
        lies, truths = np.sort(score[sign > 0]), np.sort(score[sign < 0])
        beaten = truths.searchsorted(lies, "left").sum() + truths.searchsorted(lies, "right").sum()
        margin[column] = beaten - len(lies) * len(truths)
    return margin
