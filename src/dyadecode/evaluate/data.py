"""The data that the core evaluates, and the splits that it is cut into."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from dyadecode.evaluate.arrays import ABSENT, Labels, Matrix, Rows, Values
from dyadecode.evaluate.features import Features, Stored, Subset

__all__ = ["ABSENT", "Data", "Labels", "Matrix", "Rows", "Split", "Values"]

Derived = TypeVar("Derived")


class Data:
    """Trials, their features and what each feature is.

    Attributes
    ----------
    trials : DataFrame
        One row per trial, indexed from 0, ordered by dyad, session and trial. ``dyad``,
        ``session``, ``deceiver`` and ``block`` are text, ``trial`` counts from 1 within the
        session, and ``label`` is 1 for a lie and 0 for a truth. Other columns are carried along.
    features : Features
        Shape (trials, columns). It may be given as a float32 array.
    columns : DataFrame
        One row per column: ``name``, ``role`` (deceiver, observer or interbrain),
        ``channel``, ``feature``, ``band``, ``window`` and ``voxel``. What does not apply is
        missing; ``window`` and ``voxel`` are nullable integers.
    """

    def __init__(self, trials: pd.DataFrame, X: Matrix | Features, columns: pd.DataFrame) -> None:
        self.trials, self.columns = trials, columns
        self.features = X if isinstance(X, Features) else Stored(X)
        self._derived: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[type["Data"], tuple[Any, ...]]:
        # What is derived on demand, here or inside pandas's arrays, must not change a job's hash.
        return Data, (self.trials.copy(), self.features, self.columns.copy())

    @property
    def shape(self) -> tuple[int, int]:
        """Trials and columns."""
        return self.features.shape

    @property
    def X(self) -> Matrix:
        """The whole matrix. For a selection this is a copy; `features` reads parts without one."""
        return self.features.whole

    @cached_property
    def labels(self) -> Labels:
        """The observed labels, shape (trials,)."""
        return np.asarray(self.trials["label"], dtype=np.int8)

    def derived(self, key: Any, compute: Callable[[], Derived]) -> Derived:
        """Return what `compute` gives, and keep it under `key` for later tasks."""
        if key not in self._derived:
            self._derived[key] = compute()
        found: Derived = self._derived[key]
        return found

    def codes(self, *names: str) -> Rows:
        """Number the groups that trial columns define, from 0, in order of first appearance."""

        def compute() -> Rows:
            if len(names) == 1:
                values = self.trials[names[0]]
            else:
                last = self.codes(names[-1])
                values = self.codes(*names[:-1]) * (last.max(initial=0) + 1) + last
            return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])

        return self.derived(("codes", names), compute)

    def groups(self, *names: str) -> list[Rows]:
        """Return the rows of each group that `codes` numbers."""
        codes = self.codes(*names)
        return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])

    def standardised(self, names: tuple[str, ...]) -> Matrix:
        """Return numeric trial columns as z-scores, so that float32 keeps their differences."""

        def compute() -> Matrix:
            values = np.array(self.trials[list(names)], dtype=np.float64)
            spread = values.std(axis=0)
            values = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
            return np.ascontiguousarray(values, dtype=np.float32)

        return self.derived(("standardised", names), compute)

    @cached_property
    def position(self) -> Values:
        """Each trial's place in its dyad's time, counted over sessions and dropped trials."""
        trial = np.array(self.trials["trial"], dtype=np.float64)
        sessions, dyads = self.codes("dyad", "session"), self.codes("dyad")
        first_session = sessions[np.unique(dyads, return_index=True)[1]]
        return np.asarray(trial + (sessions - first_session[dyads]) * trial.max())

    @cached_property
    def series(self) -> Rows:
        """Number the columns so that the windows of one channel and feature share a number."""
        windowed = self.columns["window"].notna().to_numpy()
        keys = self.columns[["role", "channel", "feature", "band"]].assign(
            alone=np.where(windowed, -1, np.arange(len(windowed)))
        )
        groups = keys.groupby(list(keys), sort=False, dropna=False, observed=True)
        return np.array(groups.ngroup(), dtype=np.intp)

    def select(self, *, rows: Any = None, columns: Any = None) -> "Data":
        """Keep the rows and columns given by masks or positions. No feature is copied."""
        rows, columns = map(_positions, (rows, columns), self.shape)
        if rows is None and columns is None:
            return self
        return Data(
            self.trials if rows is None else self.trials.iloc[rows].reset_index(drop=True),
            Subset(self.features, rows, columns),
            self.columns if columns is None else self.columns.iloc[columns].reset_index(drop=True),
        )

    def assign(self, **columns: Any) -> "Data":
        """Add or replace trial columns."""
        return Data(self.trials.assign(**columns), self.features, self.columns)


def _positions(selection: Any, size: int) -> Rows | None:
    if selection is None:
        return None
    everything = np.arange(size)
    kept: Rows = everything[np.asarray(selection)]
    return None if np.array_equal(kept, everything) else kept


@dataclass(frozen=True, eq=False)
class Split:
    """Training rows and the named sets of rows that their model is scored on.

    Attributes
    ----------
    train : ndarray of int
    tests : mapping of str to ndarray of int
        Names are unique over all the splits of one evaluation.
    projections : mapping of str to ndarray, shape (2, columns)
        For a test set, vectors u and v: each of its rows x becomes x − (x·v) u before scoring.
    """

    train: Rows
    tests: Mapping[str, Rows]
    projections: Mapping[str, Matrix] = field(default_factory=dict)

    @property
    def test_rows(self) -> Rows:
        """The rows of all test sets, one set after another."""
        return np.concatenate(list(self.tests.values()))

    @property
    def n_test_rows(self) -> int:
        """The length of `test_rows`."""
        return sum(map(len, self.tests.values()))

    @property
    def largest_test(self) -> int:
        """The rows of the largest test set."""
        return max(map(len, self.tests.values()))

    @property
    def spans(self) -> dict[str, slice]:
        """Where each test set lies in `test_rows`."""
        edges = list(accumulate(map(len, self.tests.values()), initial=0))
        return dict(zip(self.tests, map(slice, edges, edges[1:]), strict=True))
