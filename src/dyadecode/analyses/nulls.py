"""The nulls that a held-out score must beat. Each keeps something that is not a trace of lying."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from dyadecode.analyses.baselines import STRONG_LINK, trial_order
from dyadecode.evaluate.core import Relabeller
from dyadecode.evaluate.data import Data, Rows, Values
from dyadecode.evaluate.relabel import Hand, HandByBlock, Shuffle, Swap
from dyadecode.evaluate.schedule import RECOUNTED, blocks_of, numbered_through_study
from dyadecode.evaluate.scores import nanmean
from dyadecode.evaluate.splits import people_recur
from dyadecode.evaluate.strata import centred_labels
from dyadecode.runtime.errors import DesignError

_LEAST_SHARE_WITH_A_DONOR = 0.5
_PARTS_OF_A_BLOCK = 5
_P_OF_A_HINT = 0.1

_SAME_SCHEDULE = (
    "Every dyad lied on the same {}s, so lying cannot be told from the schedule and p is 1. "
    "Vary the schedule between dyads."
)
_QUESTION_SPLIT = (
    "Questions were held out, not people. This can show that a model carries over to new "
    "questions in the people it was trained on. It cannot show that it works for anyone else, "
    "nor rule out drift where lies cluster in time."
)
_NUMBER_THE_TRIALS = (
    "give the table a `trial` column: each trial's number in its session, from 1, counted before "
    "any were removed."
)


def nulls_for(
    data: Data, split: str, permutations: int, seed: int
) -> tuple[dict[str, Relabeller], list[str]]:
    """Return the nulls by name, and what a reader should know of them."""
    if split == "question":
        return ({"shuffle": Shuffle(permutations, seed)} if permutations else {}), [_QUESTION_SPLIT]
    hands = _hands(data, permutations, seed)
    same = [hand.align for hand in hands.values() if _same_schedule(data, hand)]
    notes = [_SAME_SCHEDULE.format(align) for align in same[:1]]
    if not permutations:
        return {}, notes
    nulls: dict[str, Relabeller] = {"swap": Swap(permutations, seed), **hands}
    if people_recur(data):
        nulls["swap_by_deceiver"] = Swap(permutations, seed, "deceiver")
    if _lies_follow_uneven_blocks(data):
        nulls["hand_by_block"] = HandByBlock(permutations, seed)
    if not same and (RECOUNTED in data.trials or numbered_through_study(data)):
        notes.append(_check_lost_places(data))
    return nulls, notes


def widened(observed: Values, null: Values) -> Values:
    """Return a hand null's mean over dyads, spread at least as widely as the observed dyads are.

    Handing labels on destroys personal signatures. Where a confound gives the model a direction,
    each person's signature lies for or against it, and scatters the dyads more than this null does.

    Parameters
    ----------
    observed : ndarray, shape (dyads, outputs)
    null : ndarray, shape (dyads, labellings, outputs)
    """
    expected, means = nanmean(null, axis=1), nanmean(null)
    own = _variance(observed - expected)
    usual = nanmean(_variance(null - expected[:, None]))
    factor = np.sqrt(np.divide(own, usual, out=np.ones_like(own), where=usual > 1e-18))
    return np.asarray(means + (np.fmax(factor, 1) - 1) * (means - nanmean(means)))


def questions_lost(data: Data, hands: Sequence[Hand | HandByBlock]) -> list[float]:
    """Return the share of the first hand's link with questions that each of the hands loses."""
    if not hands or not (isinstance(hands[0], Hand) and hands[0].align == "question"):
        return [0.0] * len(hands)
    questions = data.codes("question")
    by_chance = np.square(np.bincount(questions) / len(questions)).sum()
    shares = [0.0]
    for hand in hands[1:]:
        kept = 0.0
        if isinstance(hand, Hand) and by_chance < 1:
            slots = hand.slots(data)
            alike = _pairs(slots * (questions.max() + 1) + questions) / max(_pairs(slots), 1)
            kept = max((alike - by_chance) / (1 - by_chance), 0)
        # A weak link is learnt and scored through the same labels, so it falls with the square.
        shares.append(float(1 - kept**2))
    return shares


def raised(handed: Sequence[Values], lost: Sequence[float]) -> list[Values]:
    """Raise each hand null's AUROCs by what it loses of the first one's lead over one half.

    A hand by question loses the link with position, and a hand by position that with questions.
    The observed labels have both, and would beat either. Together, two links give at most about the
    sum of their leads.

    Parameters
    ----------
    handed : sequence of ndarray, shape (labellings, ...)
    lost : sequence of float
        From `questions_lost`.
    """
    return [
        np.minimum(values + share * np.fmax(nanmean(handed[0]) - 0.5, 0), 1) if share else values
        for values, share in zip(handed, lost, strict=True)
    ]


def _pairs(groups: Rows) -> int:
    sizes = np.unique(groups, return_counts=True)[1]
    return int(sizes @ (sizes - 1))


def _variance(values: Values) -> Values:
    return nanmean((values - nanmean(values)) ** 2)


def _hands(data: Data, permutations: int, seed: int) -> dict[str, Hand]:
    """Align by question and, where that differs, by trial too: each keeps its own confound."""
    by_trial, by_question = Hand(permutations, seed), Hand(permutations, seed, "question")
    if "question" not in data.trials:
        return {"hand": by_trial}
    trials, questions = by_trial.slots(data), by_question.slots(data)
    if (np.bincount(questions)[questions] > 1).mean() < _LEAST_SHARE_WITH_A_DONOR:
        return {"hand": by_trial}
    n_pairs = len(np.unique(trials * (questions.max() + 1) + questions))
    if n_pairs == trials.max() + 1 == questions.max() + 1:
        return {"hand": by_question}
    return {"hand": by_question, "hand_by_trial": by_trial}


def _same_schedule(data: Data, hand: Hand) -> bool:
    slots = hand.slots(data)
    lies = np.bincount(slots, data.labels)
    return bool(((lies == 0) | (lies == np.bincount(slots))).all())


def _lies_follow_uneven_blocks(data: Data) -> bool:
    """Tell whether blocks differ in extent, and the labels hint at a link with the place in them.

    Trial numbers then put the dyads' blocks out of step, and a hand by trial loses that link.
    """
    blocks = blocks_of(data)
    if blocks.in_step:
        return False
    contrast = centred_labels(data)
    parts = np.minimum(blocks.phase * _PARTS_OF_A_BLOCK, _PARTS_OF_A_BLOCK - 1).astype(np.intp)
    for cells in (parts, blocks.slot[blocks.number] * _PARTS_OF_A_BLOCK + parts):
        sums, variances = np.bincount(cells, contrast), np.bincount(cells, contrast**2)
        squares = sums[variances > 0] ** 2 / variances[variances > 0]
        if chdtrc(len(squares) * (1 - 1 / _PARTS_OF_A_BLOCK), squares.sum()) < _P_OF_A_HINT:
            return True
    return False


def _check_lost_places(data: Data) -> str:
    """Refuse a shared schedule that removed trials may have put out of step; else return a note."""
    if (link := trial_order(data)) >= STRONG_LINK:
        raise DesignError(
            f"The dyads share a schedule: trial order alone gives AUROC {link:.3f}. A valid test "
            "must line their trials up, but the table does not say where any were removed. So "
            f"{_NUMBER_THE_TRIALS}"
        )
    return f"The test takes it that no trial was removed. If some were, {_NUMBER_THE_TRIALS}"
