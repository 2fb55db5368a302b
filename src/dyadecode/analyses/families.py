"""Many outputs of one held-out test, corrected together by the permutation maximum."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from dyadecode.analyses.transfer import Transfer
from dyadecode.evaluate.data import Values
from dyadecode.evaluate.inference import p_values
from dyadecode.evaluate.result import Result
from dyadecode.evaluate.scores import nanmean

Reduce = Callable[[Values], Values]


def output(index: int | slice) -> Reduce:
    """Return the function that picks these outputs from the last axis."""
    return itemgetter((..., index))


def step_down_p(observed: Values, null: Values) -> Values:
    """Correct each of (tests,) by the null maximum over itself and the tests that scored lower.

    This is Westfall and Young's step-down procedure. A strong effect widens its own swap null, so
    a single maximum over all tests would let it hide the weaker ones beside it.
    """
    order = np.argsort(observed)
    p = p_values(observed[order], np.fmax.accumulate(null[:, order], axis=1))
    return np.asarray(np.fmax.accumulate(p[::-1])[::-1][np.argsort(order)])


def corrected_tests(
    found: Transfer, names: Sequence[str], reduce: Reduce, statistic: str = "auroc"
) -> dict[str, Result]:
    """Test the values that `reduce` makes from the outputs, one for each name, as one family."""
    family = replace(
        found,
        by_dyad=reduce(found.by_dyad),
        nulls={name: reduce(null) for name, null in found.nulls.items()},
        left_out=reduce(found.left_out),
        notes=[],
    )
    corrected = [
        step_down_p(*_above_chance(family.observed, null)) for null in family.nulls.values()
    ]
    results = {}
    for index, name in enumerate(names):
        alone = family.test(name, output(index), statistic)
        p = max((float(each[index]) for each in corrected), default=None)
        results[name] = replace(alone, p=p, p_uncorrected=alone.p, parts={}, arrays={})
    return results


def _above_chance(observed: Values, null: Values) -> tuple[Values, Values]:
    """Give all tests one chance level: else one that a confound lifts would hide all the others.

    The observed values count towards the mean, so that they stay exchangeable with the null's.
    """
    chance = nanmean(np.vstack([observed, null]))
    return observed - chance, null - chance
