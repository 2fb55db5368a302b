"""Does a model carry over to trials that it has not seen? The test behind H1 and its kin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dyadecode.analyses.nulls import nulls_for, questions_lost, raised, widened
from dyadecode.evaluate.core import NOTHING, Learner, Scorer, evaluate
from dyadecode.evaluate.data import Data, Matrix, Values
from dyadecode.evaluate.inference import ALPHA, jackknife_interval, p_value
from dyadecode.evaluate.relabel import Hand, HandByBlock, Jackknife
from dyadecode.evaluate.result import Result, Unit
from dyadecode.evaluate.scores import Auroc, nanmean
from dyadecode.evaluate.splits import dyad_names, leave_dyads_out, leave_questions_out
from dyadecode.runtime.errors import InputError, suggest

_STRATA_OF_SPLITS = {"dyad": (), "question": ("question",)}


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
    scores : ndarray, shape (trials, kept outputs) | None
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


def side_by_side(tests: Sequence[Transfer]) -> Transfer:
    """Join the outputs of tests that share their trials and labellings."""
    return replace(
        tests[0],
        by_dyad=np.hstack([test.by_dyad for test in tests]),
        nulls={null: np.hstack([test.nulls[null] for test in tests]) for null in tests[0].nulls},
        left_out=np.hstack([test.left_out for test in tests]),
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
    keep: slice = NOTHING,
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
    jackknife : bool
    keep : slice
        The outputs whose held-out scores are kept.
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
        keep=keep,
        description=description,
    )
    tests = {name: rows for each in splits for name, rows in each.tests.items()}
    names: list[list[str]] = [[] for _ in range(n_dyads)]
    for name, rows in tests.items():
        names[data.codes("dyad")[rows[0]]].append(name)
    by_dyad = np.stack([nanmean(found.stack(own)) for own in names])
    means = nanmean(by_dyad)
    scores = None
    if keep != NOTHING:
        order = np.argsort(np.concatenate(list(tests.values())))
        scores = np.concatenate([found.scores[name] for name in tests])[order]
    blocks = dict(zip(nulls, found.blocks, strict=False))
    null_means = {name: means[block] for name, block in blocks.items()}
    hands = {name: null for name, null in nulls.items() if isinstance(null, Hand | HandByBlock)}
    handed = [widened(by_dyad[:, 0], by_dyad[:, blocks[name]]) for name in hands]
    lost = questions_lost(data, list(hands.values()))
    null_means.update(zip(hands, raised(handed, lost), strict=True))
    if null_means:
        notes += smallest_p_note(min(map(len, null_means.values())), permutations, n_dyads)
    left_out = means[found.blocks[-1]] if refits else means[:0]
    return Transfer(data, by_dyad[:, 0], null_means, left_out, scores, notes)


def smallest_p_note(n_nulls: int, permutations: int, n_dyads: int, of: str = "dyads") -> list[str]:
    """Say so if a test with this many null values could not have reached significance."""
    if (smallest := 1 / (1 + n_nulls)) <= ALPHA:
        return []
    cause = f"{permutations} permutations" if n_nulls == permutations else f"{n_dyads} {of}"
    return [f"With {cause} the smallest reachable p is {smallest:.4g}, so none can reach {ALPHA}."]
