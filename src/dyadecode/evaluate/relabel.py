"""Relabellers: the nulls, and the jackknife. Labelling i depends on the seed and i alone."""

from dataclasses import dataclass

import numpy as np

from dyadecode.evaluate.data import ABSENT, Data, Labels, Rows
from dyadecode.evaluate.strata import SHUFFLE_GROUP, SHUFFLE_UNIT

_SWAP, _HAND, _SHUFFLE = range(3)  # each null draws from its own stream


@dataclass(frozen=True)
class Swap:
    """Exchange lie and truth in whole groups, chosen at random.

    A swap and its complement tie, so the first group is never swapped. No pattern is drawn twice,
    and a study with fewer than `n` patterns gets all of them.
    """

    n: int
    seed: int = 0
    by: str = "dyad"

    def __call__(self, data: Data) -> Labels:
        groups = data.codes(self.by)
        return np.asarray(data.labels[:, None] ^ self.patterns(groups.max() + 1)[groups])

    def patterns(self, n_groups: int) -> Labels:
        """Return which groups each labelling swaps, shape (groups, labellings)."""
        rng = np.random.default_rng([self.seed, _SWAP])
        wanted = min(self.n, 2 ** (int(n_groups) - 1) - 1)
        drawn: dict[bytes, Labels] = {}
        while len(drawn) < wanted:
            pattern = (rng.random(n_groups) < 0.5).astype(np.int8)
            pattern[0] = 0
            if pattern.any():
                drawn.setdefault(pattern.tobytes(), pattern)
        return np.array(list(drawn.values()), dtype=np.int8).reshape(wanted, n_groups).T


@dataclass(frozen=True)
class Hand:
    """Hand each dyad's sequence of labels to another dyad, slot by slot.

    The dyads stand in a random ring and each takes its neighbour's labels. Where the neighbour
    lacks a slot, the next dyad round the ring that has it gives the label.

    Attributes
    ----------
    align : {"trial", "question"}
        Match by session and trial, or by question and how often it has been asked.
    """

    n: int
    seed: int = 0
    align: str = "trial"

    def __call__(self, data: Data) -> Labels:
        dyads, slots = data.codes("dyad"), self.slots(data)
        n_dyads = dyads.max() + 1
        starts = np.searchsorted(np.sort(slots), slots)
        last = np.unique(starts + np.bincount(slots)[slots] - 1)
        first = np.unique(starts)
        successor = np.arange(1, len(slots) + 1)
        successor[last] = first
        labels = np.empty((self.n, len(slots)), np.int8)
        for index in range(self.n):
            ring = np.random.default_rng([self.seed, _HAND, index]).permutation(n_dyads)
            order = np.argsort(slots * n_dyads + ring[dyads])
            labels[index, order] = data.labels[order[successor]]
        return labels.T

    def slots(self, data: Data) -> Rows:
        """Number the trials so that those which stand for each other in two dyads agree."""
        if self.align == "question":
            kinds = data.codes("question")
            repeats = data.trials.groupby(data.codes("dyad", "question")).cumcount().to_numpy()
        else:
            kinds, repeats = session_numbers(data), data.trials["trial"].to_numpy()
        return np.unique(kinds * (repeats.max() + 1) + repeats, return_inverse=True)[1]


def session_numbers(data: Data) -> Rows:
    """Number sessions alike across dyads: by name if the dyads share names, otherwise by order."""
    names, sessions, dyads = (
        data.codes("session"),
        data.codes("dyad", "session"),
        data.codes("dyad"),
    )
    ranks: Rows = sessions - sessions[np.unique(dyads, return_index=True)[1]][dyads]
    return names if names.max() <= ranks.max() else ranks


@dataclass(frozen=True)
class Shuffle:
    """Shuffle labels within groups.

    Attributes
    ----------
    within : str | None
        The trial column whose groups keep their labels. By default the strata, where labels that
        vary only between blocks move block by block. With None, all trials are shuffled together.
    """

    n: int
    seed: int = 0
    within: str | None = SHUFFLE_GROUP

    def __call__(self, data: Data) -> Labels:
        units = np.arange(len(data.labels))
        if self.within == SHUFFLE_GROUP:
            units = data.codes(SHUFFLE_UNIT)
        heads = np.unique(units, return_index=True)[1]
        groups = data.codes(self.within)[heads] if self.within else np.zeros(len(heads), np.intp)
        home, observed = np.argsort(groups, kind="stable"), data.labels[heads]
        labels = np.empty((self.n, len(heads)), np.int8)
        for index in range(self.n):
            noise = np.random.default_rng([self.seed, _SHUFFLE, index]).random(len(heads))
            labels[index, home] = observed[np.argsort(groups + noise)]
        return labels.T[units]


@dataclass(frozen=True)
class Jackknife:
    """Leave out one group at a time, from training and from scoring."""

    by: str = "dyad"

    def __call__(self, data: Data) -> Labels:
        groups = data.codes(self.by)
        left_out = groups[:, None] == np.arange(groups.max() + 1)
        return np.where(left_out, np.int8(ABSENT), data.labels[:, None])


@dataclass(frozen=True, eq=False)
class Given:
    """Labellings that are already in hand, shape (trials, labellings)."""

    labels: Labels

    def __call__(self, data: Data) -> Labels:
        return self.labels
