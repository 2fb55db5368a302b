"""Ways to hold trials out. Folds depend on ids, order and the seed, never on labels."""

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.data import Data, Rows, Split
from dyadecode.runtime.errors import DesignError

MOST_DYADS_LEFT_OUT_SINGLY = 20
GROUPED_FOLDS = 12


def members(data: Data) -> list[frozenset[str]]:
    """Return the people of each dyad, in the order of ``data.codes("dyad")``."""
    people: list[set[str]] = [set() for _ in range(data.codes("dyad").max() + 1)]
    for role in ("deceiver", "observer"):
        if role in data.trials:
            heads = np.unique(data.codes("dyad", role), return_index=True)[1]
            for dyad, name in zip(
                data.codes("dyad")[heads], data.trials[role].iloc[heads], strict=True
            ):
                if isinstance(name, str) and name:
                    people[dyad].add(name)
    return [frozenset(names) for names in people]


def overlap(data: Data) -> NDArray[np.bool_]:
    """Tell which dyads share a person, shape (dyads, dyads)."""
    people = members(data)
    return np.array([[not one.isdisjoint(other) for other in people] for one in people])


def people_recur(data: Data) -> bool:
    """Tell whether anyone plays in more than one dyad."""
    shared = overlap(data)
    return bool(shared.sum() > len(shared))


def dyad_names(data: Data) -> list[str]:
    """Return the dyads' ids, in the order of ``data.codes("dyad")``."""
    return [str(name) for name in data.trials["dyad"].unique()]


def leave_dyads_out(data: Data, *, seed: int = 0, singly: bool = False) -> list[Split]:
    """Hold out each dyad, or above 20 dyads each of 12 groups. Test sets are named by dyad.

    Training drops every trial in which a held-out person took part. `singly` never groups dyads.
    """
    names, rows, shared = dyad_names(data), data.groups("dyad"), overlap(data)
    if len(names) < 2:
        raise DesignError(
            f"Holding out a dyad needs at least 2 dyads, but the study has {len(names)}."
        )
    folds = np.arange(len(names))
    if len(names) > MOST_DYADS_LEFT_OUT_SINGLY and not singly:
        folds = _deal(len(names), GROUPED_FOLDS, seed)
    splits = []
    for fold in range(folds.max() + 1):
        held_out = np.flatnonzero(folds == fold)
        train = np.flatnonzero(shared[held_out].sum(axis=0)[data.codes("dyad")] == 0)
        if not len(train):
            people = ", ".join(map(repr, sorted(members(data)[held_out[0]])))
            raise DesignError(
                f"Every dyad shares a person with dyad {names[held_out[0]]!r} ({people}), so "
                "nobody is left to train on. If these are different people, give each an id "
                "that is unique in the study; if one is an experimenter, leave them unnamed."
            )
        splits.append(Split(train, {names[dyad]: rows[dyad] for dyad in held_out}))
    return splits


def leave_questions_out(data: Data, *, seed: int = 0) -> list[Split]:
    """Hold out each question, or above 20 each of 12 groups, with one test set per dyad."""
    questions, dyads = data.codes("question"), data.codes("dyad")
    n_questions = questions.max() + 1
    if n_questions < 2:
        raise DesignError("Holding out a question needs at least 2 questions; the study has 1.")
    if n_questions > MOST_DYADS_LEFT_OUT_SINGLY:
        questions = _deal(n_questions, GROUPED_FOLDS, seed)[questions]
    splits = []
    for fold in range(questions.max() + 1):
        held_out = np.flatnonzero(questions == fold)
        tests = {
            f"{fold}/{dyad}": held_out[dyads[held_out] == dyad]
            for dyad in np.unique(dyads[held_out])
        }
        splits.append(Split(np.flatnonzero(questions != fold), tests))
    return splits


def shuffled_folds(data: Data, *, n_folds: int = 5, seed: int = 0) -> list[Split]:
    """Shuffle trials into folds. The same people are on both sides, so confounds pass through."""
    folds = _deal(len(data.labels), n_folds, seed)
    return [
        Split(np.flatnonzero(folds != fold), {str(fold): np.flatnonzero(folds == fold)})
        for fold in np.unique(folds)
    ]


def inner_groups(data: Data, rows: Rows) -> Rows:
    """Number the groups that tuning keeps whole: dyads, or within one its blocks, or thirds."""
    for keys in (("dyad",), ("dyad", "session", "block")):
        groups = np.unique(data.codes(*keys)[rows], return_inverse=True)[1]
        if groups.max() > 0:
            return groups
    return np.arange(len(rows)) * 3 // len(rows)


def inner_folds(data: Data, rows: Rows, n_folds: int = 5) -> list[Split]:
    """Cut training rows into at most `n_folds` folds of whole `inner_groups`, each a test set."""
    groups = inner_groups(data, rows)
    return [
        Split(
            rows[groups % n_folds != fold],
            {str(group): rows[groups == group] for group in range(fold, groups.max() + 1, n_folds)},
        )
        for fold in range(min(n_folds, groups.max() + 1))
    ]


def _deal(n_items: int, n_folds: int, seed: int) -> Rows:
    return np.random.default_rng(seed).permutation(n_items) % n_folds
