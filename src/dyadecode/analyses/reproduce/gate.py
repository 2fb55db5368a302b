"""The card-game study's power gate: are a design's test sets large enough to confirm anything?"""

import math
from collections.abc import Iterator

import pandas as pd

from dyadecode.analyses.reproduce.relationship import BEFORE_TEST_BLOCK, last_third
from dyadecode.analyses.reproduce.rows import Game, thirds
from dyadecode.analyses.reproduce.tuning import rarer_count
from dyadecode.evaluate.data import Rows

FEWEST_OF_THE_RARER_CLASS = 60
_REFERENCE_AUROC = 0.65


def power_gate(game: Game) -> pd.DataFrame:
    """Return one row per design that tests dyads one by one.

    It passes if its smallest test set has 60 trials of the rarer class, and five dyads in six do.
    """
    counts = pd.DataFrame(
        [
            (design, dyad, min(rarer_count(game.data.labels[rows]) for rows in tests))
            for dyad in sorted(set(game.data.trials["dyad"]))
            for design, tests in _test_sets(game, dyad)
        ],
        columns=["design", "dyad", "rarer"],
    )
    counts["enough"] = counts["rarer"] >= FEWEST_OF_THE_RARER_CLASS
    table = counts.groupby("design", sort=False, as_index=False).agg(
        dyads=("dyad", "size"), dyads_with_enough=("enough", "sum"), smallest=("rarer", "min")
    )
    table["dyads_needed"] = [math.ceil(5 * n / 6) for n in table["dyads"]]
    return table.assign(
        half_width=table["smallest"].map(half_width),
        passed=(table["smallest"] >= FEWEST_OF_THE_RARER_CLASS)
        & (table["dyads_with_enough"] >= table["dyads_needed"]),
    )


def half_width(per_class: int, auroc: float = _REFERENCE_AUROC) -> float:
    """Return half of Hanley and McNeil's (1982) 95% interval, for two classes of equal size."""
    if not per_class:
        return math.nan
    shared = auroc / (2 - auroc) + 2 * auroc**2 / (1 + auroc) - 2 * auroc**2
    return 1.96 * math.sqrt(auroc * (1 - auroc) + (per_class - 1) * shared) / per_class


def _test_sets(game: Game, dyad: str) -> Iterator[tuple[str, list[Rows]]]:
    played, players = game.played(dyad), list(game.players(dyad).values())
    yield "whole dyad (2, 7)", [played]
    if dyad not in game.dyads:
        return
    yield "player's last third (3)", [last_third(rows)[1] for rows in players]
    if len(players) == 2:
        yield "test block (4, 5)", [game.played(dyad, after=BEFORE_TEST_BLOCK)]
        yield "dyad's thirds (5, 6)", list(thirds(played).values())
        yield "player's thirds (5, 6)", [rows for own in players for rows in thirds(own).values()]
