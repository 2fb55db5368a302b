"""Strata: the groups of trials within which a lie is compared with a truth."""

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.data import Data, Labels, Rows, Values

STRATUM = "_stratum"
WIDTH = "_stratum_width"
SHUFFLE_GROUP = "_shuffle_group"
SHUFFLE_UNIT = "_shuffle_unit"

LEVELS = ("block", "session", "person")
_KEYS = (("session", "block"), ("session",), ())
_LEAST_SHARE_PAIRED = 0.1


def with_strata(data: Data, by: tuple[str, ...] = ()) -> Data:
    """Add the columns that define pairs and shuffles.

    A stratum is one deceiver's trials in one block, split further by the columns `by`. Where that
    leaves nine tenths of a deceiver's rarer label without a pair, it widens to the session, then
    to the person. `WIDTH` holds the level, an index into `LEVELS`.

    Labels that vary only between blocks or sessions are not exchangeable trial by trial, so
    `SHUFFLE_UNIT` marks what moves as one, and `SHUFFLE_GROUP` within what it moves.
    """
    outer = ("task",) if "task" in data.trials and "task" not in by else ()
    plain, width = _narrowest(data, outer)
    strata = _narrowest(data, (*outer, *by))[0] if by else plain
    runs = [data.codes("dyad", "deceiver", *outer, *keys, "label") for keys in _KEYS[:2]]
    units = np.choose(width, [np.arange(len(width)), *runs]) * len(LEVELS) + width
    groups = np.where(width == 0, 2 * strata, 2 * plain + 1)
    return data.assign(
        **{STRATUM: strata, WIDTH: width, SHUFFLE_GROUP: groups, SHUFFLE_UNIT: units}
    )


def has_pair(strata: Rows, labels: Labels) -> NDArray[np.bool_]:
    """Tell, for each trial, whether its stratum holds both labels."""
    lies, trials = np.bincount(strata, labels), np.bincount(strata)
    return np.asarray(((lies > 0) & (lies < trials))[strata])


def centred_labels(data: Data) -> Values:
    """Return each label less its stratum's lie rate."""
    strata = data.codes(STRATUM)
    return np.asarray(
        data.labels - (np.bincount(strata, data.labels) / np.bincount(strata))[strata]
    )


def _narrowest(data: Data, by: tuple[str, ...]) -> tuple[Rows, Rows]:
    players, labels = data.codes("dyad", "deceiver"), data.labels
    lie_is_rarer = 2 * np.bincount(players, labels) <= np.bincount(players)
    rarer = labels == lie_is_rarer[players]
    levels = [data.codes(*dict.fromkeys(("dyad", "deceiver", *keys, *by))) for keys in _KEYS]
    paired = np.array([np.bincount(players, rarer & has_pair(codes, labels)) for codes in levels])
    width = np.argmax(paired >= _LEAST_SHARE_PAIRED * paired[-1], axis=0)[players]
    return np.choose(width, levels) * len(LEVELS) + width, width
