"""The trials and input sets of the card-game study, arranged as it arranged them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dyadecode.datasets.cardgame.features import marginal
from dyadecode.datasets.cardgame.logs import TRIALS_PER_SESSION
from dyadecode.evaluate.data import Data, Rows
from dyadecode.runtime.errors import DesignError
from dyadecode.study.columns import describe_columns

THIRDS = ("early", "middle", "late")

_UNPAIRED_DYAD = "sub01_sub02"
_HISTORY = ["earlier_lies", "earlier_lie_rate", "previous_outcome", "previous_label"]
_ROLES = {
    "deceiver_eeg": ["deceiver"],
    "observer_eeg": ["observer"],
    "both_brains": ["deceiver", "observer"],
    "interbrain": ["interbrain"],
}


@dataclass(frozen=True, eq=False)
class Game:
    """The study's rows: by session name, round and trial, which decides its shuffled folds.

    Attributes
    ----------
    data : Data
        Every role's columns. ``seq`` numbers a dyad's logged trials before any exclusion.
    session_length : int
        Logged trials in a session. The study's cut points scale with it.
    """

    data: Data
    session_length: int

    @classmethod
    def arrange(cls, data: Data, logged: pd.DataFrame) -> "Game":
        """Order the rows and columns, and add what the logs say came before each trial."""
        length = int(logged["trial"].max())
        trials = data.trials.merge(_history(logged, length), on=["deceiver", "trial"], how="left")
        complete = np.isfinite(data.X).all(axis=1)  # a manifest may exclude an observer
        rows = trials[complete].sort_values(["deceiver", "trial"]).index
        columns = data.columns.sort_values(["role", "name"]).index
        return cls(Data(trials, data.X, data.columns).select(rows=rows, columns=columns), length)

    def inputs(self, name: str) -> Data:
        """Return one of experiment 7's input sets, or the player's ``reliable`` columns."""
        if name in _ROLES:
            return self.data.select(columns=self.data.columns["role"].isin(_ROLES[name]))
        player = self.inputs("deceiver_eeg")
        if name == "reliable":
            return player.select(columns=~marginal(player.columns["name"]))
        extra = _as_features(player.trials, ["rt", *_HISTORY, "first_trial"])
        columns = pd.concat([player.columns, extra.columns], ignore_index=True)
        return Data(player.trials, np.hstack([player.X, extra.X]), columns)

    def behaviour(self) -> Data:
        """Return the behaviour-only baseline's inputs, without each dyad's first trial."""
        trials = self.data.trials
        if "bart" not in trials or trials["bart"].isna().any():
            raise DesignError("it needs every player's BART score, from the participant table")
        later = trials[~trials["first_trial"]].reset_index(drop=True)
        return _as_features(later, ["rt", "bart", "seq", *_HISTORY])

    @property
    def dyads(self) -> list[str]:
        """The dyads of experiments 3 to 7."""
        return sorted(set(self.data.trials["dyad"]) - {_UNPAIRED_DYAD})

    @property
    def whole_dyads(self) -> list[str]:
        """The dyads with both sessions, which experiments 4 to 6 test."""
        sessions = self.data.trials.groupby("dyad")["session"].nunique()
        if not (whole := [dyad for dyad in self.dyads if sessions[dyad] == 2]):
            raise DesignError("no dyad has both of its sessions")
        return whole

    def pool(self, dyad: str) -> Rows:
        """Return the rows of the other dyads."""
        others = [other for other in self.dyads if other != dyad]
        if len(others) < 2:
            raise DesignError(f"it needs 3 dyads besides {_UNPAIRED_DYAD}, not {len(self.dyads)}")
        return np.flatnonzero(self.data.trials["dyad"].isin(others))

    def played(self, dyad: str, after: int = 0, until: int = 2 * TRIALS_PER_SESSION) -> Rows:
        """Return a dyad's rows with `after` < ``seq`` ≤ `until`, in time order."""
        seq = self.data.trials["seq"][self.data.trials["dyad"] == dyad].sort_values()
        return np.asarray(seq.index[(seq > self.scaled(after)) & (seq <= self.scaled(until))])

    def players(self, dyad: str) -> dict[str, Rows]:
        """Return the rows of each of a dyad's players, in time order."""
        rows = self.played(dyad)
        names = self.data.trials["deceiver"].to_numpy()[rows]
        return {name: rows[names == name] for name in sorted(set(names))}

    def scaled(self, n_trials: int) -> int:
        """Convert a number of the archive's trials to a copy with shorter sessions."""
        return round(n_trials * self.session_length / TRIALS_PER_SESSION)


def thirds(rows: Rows) -> dict[str, Rows]:
    """Cut rows into three runs, with the remainder in the earliest."""
    return dict(zip(THIRDS, np.array_split(rows, 3), strict=True))


def _history(logged: pd.DataFrame, length: int) -> pd.DataFrame:
    logged = logged.assign(
        seq=logged["trial"] + length * (logged["session"] - 1),
        outcome=(logged["guess"] == logged["label"]).astype(int),
    ).sort_values(["dyad", "seq"])
    dyads = logged.groupby("dyad")
    earlier, lies = dyads.cumcount(), dyads["label"].cumsum() - logged["label"]
    return logged[["deceiver", "trial", "seq"]].assign(
        earlier_lies=lies,
        earlier_lie_rate=lies / earlier.clip(lower=1),
        previous_outcome=dyads["outcome"].shift(fill_value=0),
        previous_label=dyads["label"].shift(fill_value=0),
        first_trial=earlier == 0,
    )


def _as_features(trials: pd.DataFrame, names: list[str]) -> Data:
    return Data(trials, np.ascontiguousarray(trials[names], np.float32), describe_columns(names))
