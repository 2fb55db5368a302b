"""The card-game study's paired tests, and its corrections for making many of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from dyadecode.analyses.reproduce.contrasts import Deltas
from dyadecode.datasets.cardgame.published import published_table
from dyadecode.evaluate.data import Values
from dyadecode.evaluate.inference import ALPHA, p_values, t_interval
from dyadecode.evaluate.result import Result, Unit

_FLIPS = 10_000


def paired_tests(deltas: Deltas, third_p: Sequence[float] | None = None) -> pd.DataFrame:
    """Test each set of differences. The table is laid out like the published one.

    Parameters
    ----------
    deltas : dict
    third_p : sequence of float | None
        The p-values of experiment 6's thirds, which belong to its family of exploratory tests.
        Without them that family is not corrected.
    """
    listed = published_table("paired_tests")[["experiment", "test", "tier"]]
    defined = {name: delta.dropna().sort_index().to_numpy() for name, delta in deltas.items()}
    rows = [{"test": name, **paired_test(delta)} for name, delta in defined.items() if len(delta)]
    if not rows:
        return listed[:0]
    tests = listed.merge(pd.DataFrame(rows)).assign(sign_p_bh=np.nan, signflip_p_bh=np.nan)
    for experiment, column, others in (
        ("exp5", "sign_p", ()),
        ("exp6", "sign_p", third_p),
        ("exp7", "sign_p", ()),
        ("exp7", "signflip_p", ()),
    ):
        family = (tests["experiment"] == experiment) & (tests["tier"] == "exploratory")
        if family.any() and others is not None:
            corrected = benjamini_hochberg([*tests.loc[family, column], *others])
            tests.loc[family, f"{column}_bh"] = corrected[: family.sum()]
    beyond_chance = (tests[["sign_p", "signflip_p"]] < ALPHA).all(axis=1)
    return tests.assign(supported=(tests["median"] > 0) & beyond_chance)


def paired_test(deltas: Values) -> dict[str, Any]:
    """Return the two-sided sign test, the sign-flip test of the median and the mean's interval."""
    median, positive, negative = np.median(deltas), (deltas > 0).sum(), (deltas < 0).sum()
    # The study's own draws, so that its p-values come out digit for digit.
    signs = np.random.default_rng(0).choice((-1, 1), size=(_FLIPS, len(deltas)))
    low, high = t_interval(deltas) or (np.nan, np.nan)
    return {
        "n": len(deltas),
        "median": median,
        "n_positive": positive,
        "sign_p": min(1.0, 2 * bdtr(min(positive, negative), positive + negative, 0.5)),
        "signflip_p": float(p_values(abs(median), abs(np.median(signs * deltas, axis=1)))),
        "mean_ci_low": low,
        "mean_ci_high": high,
    }


def benjamini_hochberg(p: Sequence[float]) -> Values:
    """Correct a family of p-values for the expected share of false findings."""
    from scipy.stats import false_discovery_control

    return np.asarray(false_discovery_control(p))


def paired_parts(tests: pd.DataFrame, deltas: Deltas) -> dict[str, Result]:
    """Return one result per test: the median and its sign-flip p, with the published ones."""
    published = published_table("paired_tests").set_index("test")
    parts = {}
    for test in tests.itertuples():
        theirs = published.loc[test.test]
        sign_test = Result(
            analysis="sign_test",
            statistic="positive differences",
            value=test.n_positive,
            p=test.sign_p,
            published={"value": int(theirs["n_positive"]), "p": theirs["sign_p"]},
        )
        parts[test.test] = Result(
            analysis=test.test,
            statistic="median difference in AUROC",
            value=test.median,
            p=test.signflip_p,
            n_permutations=_FLIPS,
            conclusion=f"{test.n_positive} of {test.n} differences are positive, and by the "
            f"study's rule the claim is {'' if test.supported else 'not '}supported.",
            units=[
                Unit(dyad=unit, value=delta, n_trials=None)
                for unit, delta in deltas[test.test].dropna().sort_index().items()
            ],
            parts={"sign_test": sign_test},
            published={"value": theirs["median"], "p": theirs["signflip_p"]},
            settings={"experiment": int(test.experiment[-1]), "tier": test.tier},
        )
    return parts
