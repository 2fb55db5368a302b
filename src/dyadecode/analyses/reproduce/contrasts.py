"""The card-game study's 36 paired comparisons, from its tables of AUROCs."""

from collections.abc import Mapping
from itertools import combinations, pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd

Tables: TypeAlias = Mapping[str, pd.DataFrame]
"""AUROCs by unit and condition, named and laid out like the published ones."""

Deltas: TypeAlias = dict[str, pd.Series]
"""By the name of a test, each unit's difference."""

INPUT_SETS = ("deceiver_eeg", "observer_eeg", "both_brains", "interbrain", "eeg_plus_behavioral")


def paired_deltas(tables: Tables) -> Deltas:
    """Return the differences of every experiment whose tables are there."""
    deltas: Deltas = {}
    for name, contrast in _CONTRASTS.items():
        if name in tables:
            deltas |= contrast(tables[name].set_index("dyad"))
    return deltas


def _personalised(players: pd.DataFrame) -> Deltas:
    gain = players["personalized"] - players["population"]
    by_dyad = gain.groupby("dyad").mean()
    return {
        "personalized_vs_population": by_dyad,
        "personalized_vs_population_n10": by_dyad.drop("sub19_sub22", errors="ignore"),
        "personalized_vs_population_by_player": gain.set_axis(players["player"]),
    }


def _dyad_specific(dyads: pd.DataFrame) -> Deltas:
    return {
        "dyad_gain": dyads["dyad_specific"] - dyads["person_specific"],
        "person_gain": dyads["person_specific"] - dyads["universal"],
        "nfi": dyads["dyad_specific"] - dyads["universal"],
        "dyad_gain_volume_controlled": dyads["dyad_specific"] - dyads["person_other_dyad"],
        "dyad_gain_matched": dyads["n_matched"] - dyads["person_specific"],
    }


def _history(curves: pd.DataFrame) -> Deltas:
    same, other = (curves.pivot(columns="k", values=arm) for arm in ("same_dyad", "other_dyads"))
    lead = same - other
    slopes = np.polyfit(np.log2(lead.columns.to_numpy(float)), lead.T, 1)[0]
    return {
        "history_gain": same[646] - same[322],
        "history_gain_volume_controlled": lead[646] - lead[322],
        "slope_test": pd.Series(slopes, lead.index),
        **{f"same_vs_other_dyad_at_{k}": lead[k] for k in lead},
        **{f"adjacent_rung_gain_{a}_to_{b}": same[b] - same[a] for a, b in pairwise(same)},
    }


def _player_thirds(thirds: pd.DataFrame) -> Deltas:
    return {
        "positional_late_minus_early": thirds["late"] - thirds["early"],
        "within_person_late_minus_early": thirds["within_person_change"],
    }


def _observer_thirds(thirds: pd.DataFrame) -> Deltas:
    return {
        **{f"observer_{name}": delta for name, delta in _player_thirds(thirds).items()},
        "observer_positional_middle_minus_early": thirds["middle"] - thirds["early"],
        "observer_positional_late_minus_middle": thirds["late"] - thirds["middle"],
    }


def _input_sets(dyads: pd.DataFrame) -> Deltas:
    player, *others = INPUT_SETS
    pairs = [*((other, player) for other in others), *combinations(others, 2)]
    return {f"{first}_vs_{second}": dyads[first] - dyads[second] for first, second in pairs}


_CONTRASTS = {
    "exp3_players": _personalised,
    "exp4_dyads": _dyad_specific,
    "exp5_curves": _history,
    "exp5_thirds": _player_thirds,
    "exp6_thirds": _observer_thirds,
    "exp7_dyads": _input_sets,
}
TABLES = tuple(_CONTRASTS)
