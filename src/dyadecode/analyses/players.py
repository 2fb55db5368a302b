"""Each deceiver's trials in time, and the strangers whom they are set against."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dyadecode.evaluate.data import Data, Rows
from dyadecode.evaluate.result import Exclusion
from dyadecode.evaluate.splits import dyad_names, overlap
from dyadecode.evaluate.strata import LEVELS, STRATUM, WIDTH, has_pair
from dyadecode.runtime.errors import DesignError

FEWEST_OF_EACH_LABEL = 5
STRANGERS = 4
GAP = 3
"""Trials left unused before the test trials, whose noise and runs of lying they share."""

_LEAST_SHARE_OF_THE_VOLUME = 0.8


@dataclass(frozen=True, eq=False)
class Player:
    """One person as the deceiver in one dyad.

    Attributes
    ----------
    name, dyad_name : str
    dyad : int
        The number that ``data.codes("dyad")`` gives.
    seat : int
        0 for whoever deceived first in the dyad.
    rows : ndarray of int
        In time order.
    """

    name: str
    dyad_name: str
    dyad: int
    seat: int
    rows: Rows

    def __str__(self) -> str:
        return f"dyad {self.dyad_name}, deceiver {self.name}"

    @property
    def first_half(self) -> Rows:
        """The rows before the test trials."""
        return self.rows[: len(self.rows) // 2]

    @property
    def training(self) -> Rows:
        """The rows that may be trained on."""
        return self.first_half[:-GAP]

    @property
    def second_half(self) -> Rows:
        """The rows that every model is scored on."""
        return self.rows[len(self.rows) // 2 :]


def list_players(data: Data) -> list[Player]:
    """Return every deceiver of every dyad."""
    names, dyads, people = dyad_names(data), data.codes("dyad"), data.trials["deceiver"].to_numpy()
    players: list[Player] = []
    for rows in data.groups("dyad", "deceiver"):
        dyad = int(dyads[rows[0]])
        seat = players[-1].seat + 1 if players and players[-1].dyad == dyad else 0
        players.append(Player(str(people[rows[0]]), names[dyad], dyad, seat, rows))
    return players


def halves(players: Sequence[Player]) -> list[Rows]:
    """Return every player's first and second half."""
    return [rows for player in players for rows in (player.first_half, player.second_half)]


def fit_for_halves(
    data: Data, players: Sequence[Player], hypothesis: str
) -> tuple[list[Player], list[Exclusion]]:
    """Keep the players who can be trained on one half and scored on the other."""
    reasons = {player: _unfit(data, player) for player in players}
    excluded = [
        Exclusion(what=str(player), reason=reason) for player, reason in reasons.items() if reason
    ]
    kept = [player for player in players if not reasons[player]]
    if (n_dyads := len({player.dyad for player in kept})) < 2:
        cause = f" For {excluded[0]['what']}, {excluded[0]['reason']}." if excluded else ""
        raise DesignError(
            f"{hypothesis} trains on the first half of a deceiver's trials and scores the second, "
            f"so it needs at least {FEWEST_OF_EACH_LABEL} lies and {FEWEST_OF_EACH_LABEL} truths "
            f"in each half, in at least 2 dyads. This study has that in {n_dyads}.{cause}"
        )
    return kept, excluded


def _unfit(data: Data, player: Player) -> str | None:
    if LEVELS[data.trials[WIDTH].iloc[player.rows[0]]] == "person":
        return (
            "each recording holds one label, so a personal signature cannot be told from the "
            "difference between recordings"
        )
    for half, rows in (("first", player.first_half), ("second", player.second_half)):
        labels = data.labels[rows]
        lies, truths = int(labels.sum()), int((labels == 0).sum())
        if min(lies, truths) < FEWEST_OF_EACH_LABEL:
            return (
                f"the {half} half has {lies} lies and {truths} truths, and needs "
                f"{FEWEST_OF_EACH_LABEL} of each"
            )
        if not can_be_scored(data, rows):
            return f"no lie of the {half} half shares a stratum with a truth"
    return None


def can_be_scored(data: Data, rows: Rows) -> bool:
    """Tell whether some lie and some truth among the rows share a stratum."""
    return bool(has_pair(data.codes(STRATUM)[rows], data.labels[rows]).any())


class Strangers:
    """Finds strangers in the dyads that follow one's own round a seeded ring.

    Going one way round keeps two dyads from being each other's control, which would correlate
    their gains.
    """

    def __init__(self, data: Data, players: Sequence[Player], seed: int) -> None:
        self._overlap = overlap(data)
        self._place = np.random.default_rng(seed).permutation(len(self._overlap))
        self._players = players

    def of(self, player: Player, seat: int, volume: int) -> list[Player]:
        """Return players of other dyads who have about `volume` trials, from `seat` if possible."""
        found = [other for other in self._players if not self._overlap[player.dyad, other.dyad]]
        if not found:
            raise DesignError(
                f"For {player} there is no stranger: every other dyad that can be scored shares a "
                "person with it. If these are different people, give each an id that is unique "
                "in the study."
            )
        enough = _LEAST_SHARE_OF_THE_VOLUME * min(volume, max(len(other.rows) for other in found))
        ahead = (self._place - self._place[player.dyad]) % len(self._place)
        by_dyad: dict[int, Player] = {}
        for other in sorted(found, key=lambda other: (ahead[other.dyad], other.seat != seat)):
            if len(other.rows) >= enough:
                by_dyad.setdefault(other.dyad, other)
        return list(by_dyad.values())[:STRANGERS]
