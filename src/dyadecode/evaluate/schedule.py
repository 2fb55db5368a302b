"""Where a trial stands in the experiment, in terms that mean the same in every dyad."""

from dataclasses import dataclass

import numpy as np

from dyadecode.evaluate.data import Data, Rows, Values

RECOUNTED = "_recounted"
"""A trial column, present where `trial` counts rows from which some may have been removed."""


def session_numbers(data: Data) -> Rows:
    """Number sessions alike across dyads: by name if the dyads share names, otherwise by order."""
    names = data.codes("session")
    ranks = _ranks_within(data.codes("dyad", "session"), data.codes("dyad"))
    return names if names.max() <= ranks.max() else ranks


def numbered_through_study(data: Data) -> bool:
    """Tell whether `trial` runs on from one dyad to the next, so that no two share a number."""
    first, last = _extents(data.trials["trial"].to_numpy(), data.codes("dyad"))
    return len(first) > 1 and bool((np.sort(first)[1:] > np.sort(last)[:-1]).all())


def trial_numbers(data: Data) -> Rows:
    """Return each trial's number in its session, from 1."""
    numbers: Rows = data.trials["trial"].to_numpy()
    if numbered_through_study(data):
        sessions = data.codes("dyad", "session")
        numbers = numbers - _extents(numbers, sessions)[0][sessions] + 1
    return numbers


@dataclass(frozen=True)
class Blocks:
    """Every dyad's blocks.

    Attributes
    ----------
    number, phase : ndarray, shape (trials,)
        Each trial's block, and its place there: 0 for the first and 1 for the last.
    dyad, slot : ndarray, shape (blocks,)
        Blocks that stand for each other in two dyads share a slot.
    in_step : bool
        Whether those of one slot all start and end on the same trials.
    """

    number: Rows
    phase: Values
    dyad: Rows
    slot: Rows
    in_step: bool


def blocks_of(data: Data) -> Blocks:
    """Match blocks across dyads by session and order."""
    number, trials = data.codes("dyad", "session", "block"), trial_numbers(data)
    heads = np.unique(number, return_index=True)[1]
    ranks = _ranks_within(number, data.codes("dyad", "session"))[heads]
    places = session_numbers(data)[heads] * (ranks.max() + 1) + ranks
    _, examples, slot = np.unique(places, return_index=True, return_inverse=True)
    first, last = _extents(trials, number)
    phase = (trials - first[number]) / np.maximum(last - first, 1)[number]
    in_step = all((edge == edge[examples][slot]).all() for edge in (first, last))
    return Blocks(number, phase, data.codes("dyad")[heads], slot, in_step)


def _ranks_within(inner: Rows, outer: Rows) -> Rows:
    return np.asarray(inner - inner[np.unique(outer, return_index=True)[1]][outer])


def _extents(values: Rows, groups: Rows) -> tuple[Rows, Rows]:
    first, last = np.full(groups.max() + 1, values.max()), np.full(groups.max() + 1, values.min())
    np.minimum.at(first, groups, values)
    np.maximum.at(last, groups, values)
    return first, last
