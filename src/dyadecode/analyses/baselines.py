"""What can be scored without a valid test, or without the brain."""

import numpy as np

from dyadecode.evaluate.core import Learner, evaluate
from dyadecode.evaluate.data import Data, Rows
from dyadecode.evaluate.relabel import Hand
from dyadecode.evaluate.schedule import session_numbers, trial_numbers
from dyadecode.evaluate.scores import Auroc, auroc, nanmean
from dyadecode.evaluate.splits import shuffled_folds
from dyadecode.evaluate.strata import LEVELS, STRATUM, WIDTH

STRONG_LINK = 0.6
_PARTS_OF_A_SESSION = 10


def pooled(data: Data, learner: Learner, seed: int) -> float:
    """Return the AUROC of the usual analysis, shuffled folds, which is open to confounds."""
    splits = shuffled_folds(data, seed=seed)
    found = evaluate(data, splits, learner, Auroc(None), description="Pooled baseline")
    return float(nanmean(found.stack())[0, 0])


def without_brain(data: Data) -> dict[str, float]:
    """Return the AUROC that identity, trial order and any question achieve alone.

    Identity is the deceiver's lie rate, pooled, since within strata it is .5 by construction. The
    others are the other dyads' lie rate at that point, scored within strata as the brain is.
    """
    people = data.codes("deceiver")
    rates = np.bincount(people, data.labels) / np.bincount(people)
    baselines = {"identity": auroc(data.labels, rates[people]), "trial_order": trial_order(data)}
    if "question" in data.trials:
        baselines["question"] = _from_others(data, data.codes("question"))
    return baselines


def trial_order(data: Data) -> float:
    """Return the AUROC of the other dyads' lie rate at that trial, or tenth of a session."""
    trial = trial_numbers(data)
    tenths = session_numbers(data) * _PARTS_OF_A_SESSION
    tenths += (trial - 1) * _PARTS_OF_A_SESSION // trial.max()
    return max(_from_others(data, tenths), _from_others(data, Hand(0).slots(data)))


def confound_notes(data: Data, baselines: dict[str, float]) -> list[str]:
    """Name the parts of the design that predict the label by themselves."""
    notes = []
    across_sessions = data.trials[data.trials[WIDTH] == LEVELS.index("person")]
    if len(across_sessions):
        first = across_sessions.groupby(["dyad", "deceiver"], sort=False)["label"].first()
        commoner = int(first.mean() > 0.5)
        notes.append(
            "Labels change only between sessions, so session order is a confound: the "
            f"{('truth', 'lie')[commoner]} session came first for {(first == commoner).sum()} of "
            f"{len(first)} people."
        )
    for name, cause in (("trial_order", "Session and trial order"), ("question", "The question")):
        if baselines.get(name, 0) >= STRONG_LINK:
            notes.append(
                f"{cause} alone, with no brain data, gives AUROC {baselines[name]:.3f}. "
                "The hand null keeps that link, so its chance level may lie above 0.5."
            )
    return notes


def _from_others(data: Data, slots: Rows) -> float:
    lies, counts = np.bincount(slots, data.labels), np.bincount(slots)
    values = []
    for rows in data.groups("dyad"):
        own, labels = slots[rows], data.labels[rows]
        other_lies = (lies - np.bincount(own, labels, len(lies)))[own]
        others = (counts - np.bincount(own, minlength=len(lies)))[own]
        # Where no other dyad has the slot, their overall rate stands in.
        rate = np.full(len(rows), other_lies.sum() / max(others.sum(), 1))
        np.divide(other_lies, others, out=rate, where=others > 0)
        values.append(auroc(labels, rate, data.codes(STRATUM)[rows]))
    return float(nanmean(np.array(values)))
