"""Labels for two tasks at once, with the nulls and scores that go with them.

A label here is the choice (1 for a lie or a selfish one) plus `CONTROL` in the control task, so
that one labelling can swap either task's choices, or the tasks themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.data import ABSENT, Data, Labels, Matrix, Rows, Split, Values
from dyadecode.evaluate.relabel import Swap
from dyadecode.evaluate.scores import Auroc
from dyadecode.evaluate.strata import STRATUM
from dyadecode.models.linear import group_sums

TRUTH, LIE, ALTRUISTIC, SELFISH = range(4)
CONTROL = 2
MEASURES: tuple[str, ...] = ("deception", "control", "high_confound", "game_offset", "correlation")

Swapped: TypeAlias = Literal["deception", "control", "tasks"]

_PAIRS = ((LIE, TRUTH), (SELFISH, ALTRUISTIC), (LIE, SELFISH), (TRUTH, ALTRUISTIC))


def binary(labels: Labels, one: int, zero: int) -> Labels:
    """Code two kinds of trial 1 and 0, and the others as absent."""
    return np.where(labels == one, 1, np.where(labels == zero, 0, ABSENT)).astype(np.int8)


def testing_only(splits: Sequence[Split], used: Any) -> list[Split]:
    """Score only the rows that `used` marks, since the others would only cost time."""
    limited = [
        {name: rows[used[rows]] for name, rows in split.tests.items() if used[rows].any()}
        for split in splits
    ]
    return [Split(own.train, tests) for own, tests in zip(splits, limited, strict=True) if tests]


def contrast_weights(people: Rows, labels: Labels) -> Values:
    """Return row weights that sum, within each person, to their mean of 1s less their mean of 0s.

    They are 0 for a person who lacks either label.
    """
    ones, zeros = (group_sums(people, labels == label)[people] for label in (1, 0))
    weights = (labels == 1) / np.maximum(ones, 1) - (labels == 0) / np.maximum(zeros, 1)
    return np.asarray(weights * (ones * zeros > 0))


@dataclass(frozen=True)
class Exchange:
    """In whole groups chosen at random, swap one task's two choices, or swap the two tasks.

    Unlike in `Swap`, a pattern and its complement differ, so any group may be swapped.
    """

    what: Swapped
    n: int
    seed: int
    by: str

    def __call__(self, data: Data) -> Labels:
        groups, in_control = data.codes(self.by), data.labels >= CONTROL
        bits: Any = {"deception": ~in_control, "control": in_control, "tasks": CONTROL}[self.what]
        swapped = Swap(self.n, self.seed).patterns(groups.max() + 2)[1:][groups]
        return np.asarray(data.labels[:, None] ^ (swapped.T * bits).T, dtype=np.int8)


def score_tasks(data: Data, rows: Rows, labels: Labels, scores: Matrix) -> Values:
    """Score one dyad on all `MEASURES`: (labellings, outputs, measures).

    The two tasks are scored within strata. ``high_confound`` sets lies against selfish choices,
    and ``game_offset`` truths against altruistic ones, both across the same person's runs.
    """
    scorers = (Auroc(), Auroc(), Auroc("deceiver"), Auroc("deceiver"))
    aurocs = [
        scorer(data, rows, binary(labels, *pair), scores)
        for scorer, pair in zip(scorers, _PAIRS, strict=True)
    ]
    return np.stack([*aurocs, control_correlation(data, rows, labels, scores)], axis=-1)


def control_correlation(data: Data, rows: Rows, labels: Labels, scores: Matrix) -> Values:
    """Correlate scores with the control choice, about their strata's means: (labellings, outputs).

    Constant scores give 0, and a constant choice NaN.
    """
    strata = np.unique(data.codes(STRATUM)[rows], return_inverse=True)[1]
    choices = centre_within(strata, labels == SELFISH)
    # A stratum belongs to one task as a whole, so the other task's can be zeroed after centring.
    centred = centre_within(strata, scores) * (labels >= CONTROL)[:, :, None]
    lengths = np.linalg.norm(centred, axis=0)
    with np.errstate(invalid="ignore"):
        choices /= np.linalg.norm(choices, axis=0)
    return np.asarray(np.einsum("ij,ijk->jk", choices, centred) / np.where(lengths, lengths, 1))


def centre_within(groups: Rows, values: NDArray[Any]) -> Values:
    """Take from each row the mean of its group. Groups are numbered from 0 without gaps."""
    flat = values.reshape(len(values), -1)
    means = group_sums(groups, flat) / np.bincount(groups)[:, None]
    return np.asarray(flat - means[groups]).reshape(values.shape)
