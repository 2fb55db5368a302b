"""Fit the five methods under each null, and test what they score in held-out people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr

from dyadecode.analyses.choosers import Hands, swap_units
from dyadecode.analyses.nulls import raised, widened
from dyadecode.analyses.transfer import Transfer
from dyadecode.evaluate.core import Relabeller, evaluate
from dyadecode.evaluate.data import Data, Split, Values
from dyadecode.evaluate.inference import holm
from dyadecode.evaluate.relabel import Jackknife
from dyadecode.evaluate.result import Result
from dyadecode.evaluate.scores import nanmean
from dyadecode.evaluate.splits import dyad_names
from dyadecode.models.corrections.choices import MEASURES, Exchange, Swapped, score_tasks
from dyadecode.models.corrections.learner import METHODS, Corrections

AUROCS = ("deception", "control", "high_confound")

_NULL_OF: dict[str, Swapped] = {
    "deception": "deception",
    "control": "control",
    "high_confound": "tasks",
    "game_offset": "tasks",
    "correlation": "control",
}
_DECEPTION, _CONTROL = MEASURES.index("deception"), MEASURES.index("control")


@dataclass(frozen=True)
class Measured:
    """Held-out values, whose last two axes are the learner's outputs and `MEASURES`.

    Attributes
    ----------
    data : Data
    by_dyad : ndarray, shape (dyads, outputs, measures)
    nulls : dict of Exchange to ndarray, shape (labellings, outputs, measures)
        The mean over dyads under each swap. Empty without permutations.
    left_out : ndarray, shape (dyads, outputs, measures)
        The mean with each dyad left out and everything refitted. Empty without permutations.
    handed : list of ndarray, shape (labellings, outputs, measures)
        The same under each hand null, which the deception task must beat too.
    """

    data: Data
    by_dyad: Values
    nulls: dict[Exchange, Values]
    left_out: Values
    handed: list[Values]

    def test(self, method: str, measure: str, statistic: str = "auroc") -> Result:
        """Test one method's measure against the nulls that belong to it."""
        output, index = METHODS.index(method), MEASURES.index(measure)
        return self._test(measure, lambda v: v[..., output, index], statistic, _NULL_OF[measure])

    def between_tasks(self, method: str, statistic: str = "auroc_difference") -> Result:
        """Test whether a method predicts the deception task better than the control task."""
        output = METHODS.index(method)
        return self._test(
            "deception_minus_control",
            lambda values: values[..., output, _DECEPTION] - values[..., output, _CONTROL],
            statistic,
            "tasks",
        )

    def between_methods(self, measure: str) -> dict[tuple[str, str], Result]:
        """Compare every pair of methods, two-sided and with Holm's correction.

        No relabelling makes two methods equally good, so these tests rest on the jackknife.
        """
        pairs = [(later, earlier) for earlier, later in combinations(METHODS, 2)]
        results = [self._difference(measure, *pair) for pair in pairs]
        if len(self.left_out):
            alone = [_jackknife_p(result) for result in results]
            results = [
                replace(result, p=float(p), p_uncorrected=own, n_permutations=None)
                for result, p, own in zip(results, holm(alone), alone, strict=True)
            ]
        return dict(zip(pairs, results, strict=True))

    def _difference(self, measure: str, method: str, other: str) -> Result:
        first, second, index = METHODS.index(method), METHODS.index(other), MEASURES.index(measure)
        result = self._test(
            f"minus_{other}",
            lambda values: values[..., first, index] - values[..., second, index],
            "auroc_difference",
        )
        return replace(result, units=[])

    def _test(
        self,
        name: str,
        reduce: Callable[[Values], Values],
        statistic: str,
        null: Swapped | None = None,
    ) -> Result:
        nulls = {swap.by: values for swap, values in self.nulls.items() if swap.what == null}
        if null == "deception":
            nulls |= {f"hand {number}": values for number, values in enumerate(self.handed)}
        found = Transfer(self.data, self.by_dyad, nulls, self.left_out, None, [])
        return replace(found.test(name, reduce, statistic), parts={})


def measure(
    data: Data,
    splits: Sequence[Split],
    learner: Corrections,
    *,
    permutations: int = 0,
    seed: int = 0,
    hands: Hands | None = None,
    description: str,
) -> Measured:
    """Score every dyad with models, tunings and corrections that have not seen it."""
    swapped = list(dict.fromkeys(_NULL_OF.values())) if permutations else []
    nulls = [Exchange(what, permutations, seed, by) for what in swapped for by in swap_units(data)]
    refits, hands = [Jackknife()] if permutations else [], hands or Hands()
    relabellers: list[Relabeller] = [*nulls, *hands.labellings, *refits]
    found = evaluate(data, splits, learner, score_tasks, *relabellers, description=description)
    by_dyad = found.stack(dyad_names(data))
    means = nanmean(by_dyad)
    null_means = {swap: means[block] for swap, block in zip(nulls, found.blocks, strict=False)}
    left_out = means[found.blocks[-1]] if refits else means[:0]
    blocks = found.blocks[len(nulls) : len(nulls) + len(hands.labellings)]
    handed = [widened(by_dyad[:, 0], by_dyad[:, block]) for block in blocks]
    return Measured(data, by_dyad[:, 0], null_means, left_out, raised(handed, hands.lost))


def sweep(data: Data, splits: Sequence[Split], learner: Corrections) -> pd.DataFrame:
    """Return the mean of each measure at each of the learner's cutoffs and values of ω."""
    found = measure(data, splits, learner, description="Sweeping cutoffs and ω")
    settings = [("region_removal", cutoff) for cutoff in learner.cutoffs]
    settings += [("dual_goal", omega) for omega in learner.omegas]
    means = pd.DataFrame(nanmean(found.by_dyad)[len(METHODS) :], columns=list(MEASURES))
    return pd.DataFrame(settings, columns=["method", "setting"]).join(means)


def _jackknife_p(result: Result) -> float:
    left_out = result.arrays["jackknife"]
    error = np.sqrt((len(left_out) - 1) * left_out.var())
    if not result.value or np.isnan(error):
        return 1.0
    return float(2 * stdtr(len(left_out) - 1, -abs(result.value) / max(error, 1e-12)))
