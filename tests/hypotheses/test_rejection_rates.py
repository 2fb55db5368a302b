"""A quick part of benchmarks/calibration.py, on smaller studies."""

import pytest
from scipy.stats import binom
from support.tables import simulated

import dyadecode

STUDIES = 30
# A test that rejects 5% of null studies passes this count 999 times in 1,000.
MOST_REJECTIONS = binom.ppf(0.999, STUDIES, 0.05)


def rejections(test, permutations, settings):
    results = [
        test(simulated(seed, **settings), permutations=permutations, seed=seed, jobs=1)
        for seed in range(STUDIES)
    ]
    return sum(result.p <= 0.05 for result in results)


@pytest.mark.parametrize(
    "settings",
    [
        {"trend": "block"},
        {"trend": "block", "dropped": 0.2},
        {"questions": True, "dropped": 0.2},
        {"one_label": True, "dyads": 12},
        {"trend": "block", "uneven_blocks": True, "trials": 120},
        {"questions": True, "person": 2},
        {"round_robin": True, "dyads": 12, "trials": 40, "dyad": 1.5},
        {"person": 1.5},
        {"dyad": 1.5},
    ],
    ids=str,
)
def test_h1_holds_its_rate(settings):
    assert rejections(dyadecode.h1, 19, settings) <= MOST_REJECTIONS


@pytest.mark.parametrize(
    "settings",
    [
        {"trend": "personal"},
        {"universal": 1.5, "uneven": True},
        {"alternating": True},
        {"questions": True, "favourites": "dyad", "trials": 120, "features": 40},
    ],
    ids=str,
)
@pytest.mark.parametrize("test", [dyadecode.h2, dyadecode.h3], ids=["h2", "h3"])
def test_the_gains_hold_their_rate(test, settings):
    assert rejections(test, 0, settings) <= MOST_REJECTIONS


def test_a_short_first_block_is_not_called_growth():
    def history(study, **options):
        return dyadecode.h3(study, **options).parts["history"]

    assert (
        rejections(history, 0, {"person": 1.5, "warm_up": True, "trials": 170}) <= MOST_REJECTIONS
    )


def test_a_personal_effect_is_not_called_dyadic():
    assert rejections(dyadecode.h3, 0, {"person": 1.5}) <= MOST_REJECTIONS
