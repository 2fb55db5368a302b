"""Relabellers: the nulls, and the jackknife. Labelling i depends on the seed and i alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dyadecode.evaluate.data import ABSENT, Data, Labels, Rows
from dyadecode.evaluate.schedule import blocks_of, session_numbers, trial_numbers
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
        labels = np.empty((self.n, len(data.labels)), np.int8)
        rings = _donors(data.codes("dyad"), self.slots(data), self.n, self.seed)
        for index, donors in enumerate(rings):
            labels[index] = data.labels[donors]
        return labels.T

    def slots(self, data: Data) -> Rows:
        """Number the trials so that those which stand for each other in two dyads agree."""
        if self.align == "question":
            kinds = data.codes("question")
            repeats = data.trials.groupby(data.codes("dyad", "question")).cumcount().to_numpy()
        else:
            kinds, repeats = session_numbers(data), trial_numbers(data)
        return np.unique(kinds * (repeats.max() + 1) + repeats, return_inverse=True)[1]


@dataclass(frozen=True)
class HandByBlock:
    """Hand labels on as `Hand` does, with each of the donor's blocks stretched to fit."""

    n: int
    seed: int = 0

    def __call__(self, data: Data) -> Labels:
        blocks = blocks_of(data)
        # On this line blocks lie so far apart that the nearest trial is always in the same one.
        places = 4 * blocks.number + blocks.phase
        order = np.argsort(places, kind="stable")
        midpoints = (places[order][1:] + places[order][:-1]) / 2
        labels = np.empty((self.n, len(places)), np.int8)
        for index, donors in enumerate(_donors(blocks.dyad, blocks.slot, self.n, self.seed)):
            nearest = midpoints.searchsorted(4 * donors[blocks.number] + blocks.phase)
            labels[index] = data.labels[order[nearest]]
        return labels.T


def _donors(dyads: Rows, slots: Rows, n_rings: int, seed: int) -> Iterator[Rows]:
    """Yield, for each ring of dyads, every item's successor among the items of its slot."""
    n_dyads, ends = dyads.max() + 1, np.cumsum(np.bincount(slots))
    successor = np.arange(1, len(slots) + 1)
    successor[ends - 1] = ends - np.bincount(slots)
    for index in range(n_rings):
        ring = np.random.default_rng([seed, _HAND, index]).permutation(n_dyads)
        order = np.argsort(slots * n_dyads + ring[dyads])
        donors = np.empty_like(order)
        donors[order] = order[successor]
        yield donors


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
        labels, by_unit = np.empty((self.n, len(units)), np.int8), np.empty_like(observed)
        for index in range(self.n):
            noise = np.random.default_rng([self.seed, _SHUFFLE, index]).random(len(heads))
            by_unit[home] = observed[np.argsort(groups + noise)]
            labels[index] = by_unit[units]
        return labels.T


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
