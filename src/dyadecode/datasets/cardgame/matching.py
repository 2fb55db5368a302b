"""Which logged trial each epoch is. Epochs carry no number, so their labels must say."""

from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher

import numpy as np
import pandas as pd
from numpy.typing import NDArray

LOST = -1
LEAST_AGREEMENT = 0.98

# What the rows of a DecisionMaking file's y mean: the log's trial type, and 1 for a lie. The file
# calls the last two instL and instT, which is the wrong way round.
DECISION_CLASSES = (("S", 1), ("S", 0), ("T", 0), ("L", 1))


class Mismatch(Exception):
    """A session's recordings and logs describe different games."""


def logged_decisions(log: pd.DataFrame) -> list[tuple[str, int]]:
    """Return each trial's type and label."""
    return list(zip(log["type"], log["label"].tolist(), strict=True))


def logged_outcomes(log: pd.DataFrame) -> list[bool]:
    """Return whether the observer was right on each trial."""
    return list((log["guess"] == log["label"]).tolist())


def match(logged: Sequence[Hashable], found: Sequence[Hashable], what: str) -> NDArray[np.intp]:
    """Return the position in `found` of each logged trial, or `LOST`, by the study's own rule."""
    if list(logged) == list(found):
        return np.arange(len(logged))
    matcher = SequenceMatcher(None, logged, found, autojunk=False)
    if matcher.ratio() < LEAST_AGREEMENT:
        raise Mismatch(
            f"its {len(found)} {what} do not follow the {len(logged)} trials of its log "
            f"(match ratio {matcher.ratio():.3f}, below {LEAST_AGREEMENT})"
        )
    positions = np.full(len(logged), LOST)
    for start, found_start, size in matcher.get_matching_blocks():
        positions[start : start + size] = np.arange(found_start, found_start + size)
    return positions


def in_doubt(logged: Sequence[Hashable], positions: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Mark the lost trials, and those whose epoch could as well be a neighbour's.

    When one of several equal trials in a row is lost, the labels cannot say which.
    """
    doubtful: NDArray[np.bool_] = positions == LOST
    edges = np.flatnonzero(np.diff(doubtful, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        size = stop - start
        while start > 0 and logged[start - 1] == logged[start - 1 + size]:
            start -= 1
        while stop < len(logged) and logged[stop] == logged[stop - size]:
            stop += 1
        doubtful[start:stop] = True
    return doubtful


def match_epochs(
    log: pd.DataFrame, decisions: NDArray[np.intp], feedbacks: NDArray[np.intp] | None = None
) -> pd.DataFrame:
    """Match the classes of a session's epoch files to its log.

    Returns
    -------
    DataFrame
        The log, with each trial's ``decision`` and ``feedback`` epoch by the study's rule, which
        matches each file alone. ``certain`` is False where the two files, taken together, allow
        another pairing or contradict that one.
    """
    made = [DECISION_CLASSES[row] for row in decisions]
    decision = match(logged_decisions(log), made, "DecisionMaking epochs")
    log = log.assign(decision=decision, certain=~in_doubt(logged_decisions(log), decision))
    if feedbacks is None:
        return log
    judged = (feedbacks == 0).tolist()
    log["feedback"] = match(logged_outcomes(log), judged, "Feedback epochs")
    if len(made) == len(judged):  # the authors drop a trial from both files
        logged = list(zip(logged_decisions(log), logged_outcomes(log), strict=True))
        joint = match(logged, list(zip(made, judged, strict=True)), "pairs of epochs")
        log["certain"] = ~in_doubt(logged, joint) & (decision == joint) & (log["feedback"] == joint)
    return log
