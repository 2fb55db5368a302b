"""What can be wrong with the values of a user's features: gaps, and rows that are copies."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dyadecode.evaluate.data import Matrix, Rows
from dyadecode.evaluate.result import Exclusion
from dyadecode.runtime.errors import InputError
from dyadecode.study.matrix import pieces
from dyadecode.study.problems import at, listing

LARGEST_SHARE_WITH_GAPS = 0.2

_COLUMNS_COMPARED_FIRST = 32
_COINCIDENCES_ALLOWED = 1e-4


@dataclass(frozen=True, eq=False)
class Gaps:
    """The rows and columns to leave out, and what to tell the user."""

    rows: NDArray[np.bool_]
    columns: NDArray[np.bool_]
    excluded: list[Exclusion]
    notes: list[str]


def find_gaps(X: Matrix, columns: pd.DataFrame, rows: pd.Index, source: str) -> Gaps:
    """Find empty columns, and rows with only some of one person's features.

    Values that are not finite become NaN, in place. A row may lack all of a partner's features.
    """
    n_missing = np.zeros(X.shape[1], int)
    for _, missing in _missing(X):
        n_missing += missing.sum(axis=0)
    empty = n_missing == len(X)
    if not n_missing.any():
        return Gaps(np.zeros(len(X), bool), empty, [], [])
    roles = {
        r: (columns["role"] == r).to_numpy() & ~empty for r in columns["role"][~empty].unique()
    }
    partial, lost = np.zeros(len(X), bool), np.full(len(X), empty.all())
    n_lost = np.zeros(X.shape[1], int)
    for faulty, missing in _missing(X):
        X[faulty] = np.where(missing, np.nan, X[faulty])
        for role, own in roles.items():
            counts = np.count_nonzero(missing & own, axis=1)
            partial[faulty] |= (counts > 0) & (counts < own.sum())
            lost[faulty] |= partial[faulty] | ((counts > 0) & (role == "deceiver"))
        n_lost += missing[lost[faulty]].sum(axis=0)
    notes, excluded = [], []
    if empty.any():
        what = f"column{'s' * (int(empty.sum()) > 1)} {listing(columns['name'][empty])}"
        excluded.append(Exclusion(what=what, reason="no row has a value"))
        notes.append(f"{source}: left out {what}, in which no row has a value.")
    if lost.any():
        counts = pd.Series(n_lost, columns["name"])[~empty]
        worst = listing(counts[counts > 0].sort_values(ascending=False, kind="stable").index, 3)
        found = f"{at(source, rows[lost])}: features are missing or infinite, in {worst}"
        if partial.mean() > LARGEST_SHARE_WITH_GAPS:
            raise InputError(
                f"{found}. That is {lost.mean():.0%} of the trials, too many to leave out. "
                "Fill in or remove those columns."
            )
        notes.append(f"{found}. Left out {lost.sum():,} of {len(X):,} trials.")
    return Gaps(lost, empty, excluded, notes)


def _missing(X: Matrix) -> Iterator[tuple[Rows, NDArray[np.bool_]]]:
    """Yield the rows that have gaps, some at a time, and which of their cells are not finite."""
    for piece in pieces(*X.shape):
        finite = np.isfinite(X[piece])
        faulty = np.flatnonzero(~finite.all(axis=1))
        yield piece.start + faulty, ~finite[faulty]


def copied_rows(X: Matrix, rows: pd.Index, source: str) -> list[str]:
    """Find trials with the same features, where there are too many values for a coincidence."""
    spread = np.unique(np.linspace(0, X.shape[1] - 1, _COLUMNS_COMPARED_FIRST).astype(int))
    hashes = np.fromiter((hash(row[spread].tobytes()) for row in X), np.int64, len(X))
    suspects = np.flatnonzero(pd.Index(hashes).duplicated(keep=False))
    if not len(suspects):
        return []
    # Codes and counts repeat by nature, so only columns that mostly differ are evidence.
    distinct = np.array([pd.Series(X[:, column]).nunique() for column in spread], float)
    evidence = np.log(distinct[distinct >= len(X) / 3]).sum()
    if evidence < np.log(len(X) ** 2 / _COINCIDENCES_ALLOWED):
        return []
    copies: dict[bytes, list[object]] = {}
    for row in suspects:
        copies.setdefault(sha256(X[row].tobytes()).digest(), []).append(rows[row])
    repeated = [group for group in copies.values() if len(group) > 1]
    if not repeated:
        return []
    more = f" ({len(repeated) - 1:,} more trials are repeated)" if len(repeated) > 1 else ""
    return [
        f"{at(source, repeated[0])} have the same features, as if one trial were listed "
        f"twice{more}. Duplicates leak across folds, so keep one."
    ]
