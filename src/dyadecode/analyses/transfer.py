"""Does a model carry over to trials that it has not seen? The test behind H1 and its kin."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dyadecode.evaluate.core import Learner, Relabeller, Scorer, evaluate
from dyadecode.evaluate.data import Data, Matrix, Values
from dyadecode.evaluate.inference import ALPHA, jackknife_interval, p_value
from dyadecode.evaluate.relabel import Hand, Jackknife, Shuffle, Swap
from dyadecode.evaluate.result import Result, Unit
from dyadecode.evaluate.scores import Auroc, nanmean
from dyadecode.evaluate.splits import dyad_names, leave_dyads_out, leave_questions_out, overlap
from dyadecode.runtime.errors import InputError, suggest

_STRATA_OF_SPLITS = {"dyad": (), "question": ("question",)}
_LEAST_SHARE_WITH_A_DONOR = 0.5

_SAME_SCHEDULE = (
    "Every dyad lied on the same {}s, so lying cannot be told from the schedule and p is 1. "
    "Vary the schedule between dyads."
)
_QUESTION_SPLIT = (
    "Questions were held out, not people. This can show that a model carries over to new "
    "questions in the people it was trained on. It cannot show that it works for anyone else, "
    "nor rule out drift where lies cluster in time."
)


@dataclass(frozen=True)
class Transfer:
    """Held-out values under the observed labels, each null and the jackknife.

    The last axis of each array is the scorer's outputs.

    Attributes
    ----------
    data : Data
    by_dyad : ndarray, shape (dyads, outputs)
    nulls : dict of str to ndarray, shape (labellings, outputs)
        The mean over dyads under each null that must be beaten. Empty without permutations.
    left_out : ndarray, shape (dyads, outputs)
        The mean over dyads with each left out and the model refitted. Empty if that was skipped.
    scores : ndarray, shape (trials, the learner's outputs) | None
    notes : list of str
    """

    data: Data
    by_dyad: Values
    nulls: dict[str, Values]
    left_out: Values
    scores: Matrix | None
    notes: list[str]

    @property
    def observed(self) -> Values:
        """The mean over dyads, shape (outputs,)."""
        return nanmean(self.by_dyad)

    def test(
        self,
        analysis: str,
        reduce: Callable[[Values], Values] = lambda values: values[..., 0],
        statistic: str = "auroc",
    ) -> Result:
        """Test one number, which `reduce` makes from the outputs, against its hardest null."""
        value = float(reduce(self.observed))
        n_trials = len(self.data.labels)
        parts = {}
        for name, values in self.nulls.items():
            null = reduce(values)
            parts[name] = Result(
                analysis=name,
                statistic=statistic,
                value=value,
                p=p_value(value, null),
                n_permutations=len(null),
                n_trials=n_trials,
                chance=float(nanmean(null)),
                arrays={"null": null},
            )
        untested = Result(analysis=analysis, n_permutations=0)
        hardest = max(parts.values(), key=lambda part: (part.p, part.chance), default=untested)
        left_out = reduce(self.left_out)
        ci = jackknife_interval(value, left_out)
        if ci and statistic == "auroc":
            ci = max(ci[0], 0.0), min(ci[1], 1.0)
        sizes = np.bincount(self.data.codes("dyad"))
        return Result(
            analysis=analysis,
            statistic=statistic,
            value=value,
            ci=ci,
            p=hardest.p,
            n_permutations=hardest.n_permutations,
            n_trials=n_trials,
            chance=hardest.chance,
            notes=list(self.notes),
            units=[
                Unit(dyad=name, value=None if np.isnan(own) else float(own), n_trials=int(size))
                for name, own, size in zip(
                    dyad_names(self.data), reduce(self.by_dyad), sizes, strict=True
                )
            ],
            parts=parts,
            arrays=hardest.arrays | {"jackknife": left_out},
        )


def strata_of(split: str) -> tuple[str, ...]:
    """Return the columns that must split the strata for this kind of split."""
    if split not in _STRATA_OF_SPLITS:
        raise InputError(f"There is no split {split!r}. {suggest(split, _STRATA_OF_SPLITS)}")
    return _STRATA_OF_SPLITS[split]


def transfer(
    data: Data,
    learner: Learner,
    *,
    permutations: int,
    seed: int,
    split: str = "dyad",
    scorer: Scorer | None = None,
    jackknife: bool = True,
    keep_scores: bool = False,
    description: str = "Fitting",
) -> Transfer:
    """Score each dyad with a model that has not seen it, or has not seen the question.

    Parameters
    ----------
    data : Data
        With the strata that `strata_of` names.
    learner : Learner
    permutations : int
        Labellings for each null. 0 skips the jackknife too.
    seed : int
    split : "dyad" | "question"
    scorer : Scorer | None
        Gives (labellings, outputs), where higher is better. The stratified AUROC by default.
    jackknife, keep_scores : bool
    description : str
        Shown beside the progress bar.
    """
    n_dyads = len(dyad_names(data))
    splits = (leave_questions_out if split == "question" else leave_dyads_out)(data, seed=seed)
    nulls, notes = nulls_for(data, split, permutations, seed)
    refits = [Jackknife()] if jackknife and permutations and n_dyads > 2 else []
    found = evaluate(
        data,
        splits,
        learner,
        scorer or Auroc(),
        *nulls.values(),
        *refits,
        keep_scores=keep_scores,
        description=description,
    )
    tests = {name: rows for each in splits for name, rows in each.tests.items()}
    names: list[list[str]] = [[] for _ in range(n_dyads)]
    for name, rows in tests.items():
        names[data.codes("dyad")[rows[0]]].append(name)
    by_dyad = np.stack([nanmean(found.stack(own)) for own in names])
    means = nanmean(by_dyad)
    scores = None
    if keep_scores:
        order = np.argsort(np.concatenate(list(tests.values())))
        scores = np.concatenate([found.scores[name] for name in tests])[order]
    null_means = {name: means[block] for name, block in zip(nulls, found.blocks, strict=False)}
    if null_means:
        notes += smallest_p_note(min(map(len, null_means.values())), permutations, n_dyads)
    left_out = means[found.blocks[-1]] if refits else means[:0]
    return Transfer(data, by_dyad[:, 0], null_means, left_out, scores, notes)


def nulls_for(
    data: Data, split: str, permutations: int, seed: int
) -> tuple[dict[str, Relabeller], list[str]]:
    """Return the nulls that a held-out score must beat, and what a reader should know of them."""
    nulls: dict[str, Relabeller]
    if split == "question":
        nulls, notes = {"shuffle": Shuffle(permutations, seed)}, [_QUESTION_SPLIT]
    else:
        hands = _hands(data, permutations, seed)
        nulls = {"swap": Swap(permutations, seed, swap_unit(data)), **hands}
        notes = [
            _SAME_SCHEDULE.format(hand.align)
            for hand in hands.values()
            if _same_schedule(data, hand)
        ][:1]
    return (nulls if permutations else {}), notes


def swap_unit(data: Data) -> str:
    """Name the column whose groups swap their labels as one: people, if any is in two dyads."""
    return "deceiver" if overlap(data).sum() > len(dyad_names(data)) else "dyad"


def smallest_p_note(n_nulls: int, permutations: int, n_dyads: int) -> list[str]:
    """Say so if a test with this many null values could not have reached significance."""
    if (smallest := 1 / (1 + n_nulls)) <= ALPHA:
        return []
    cause = f"{permutations} permutations" if n_nulls == permutations else f"{n_dyads} dyads"
    return [f"With {cause} the smallest reachable p is {smallest:.4g}, so none can reach {ALPHA}."]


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
