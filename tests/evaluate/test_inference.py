import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dyadecode.evaluate.inference import (
    holm,
    jackknife_interval,
    max_statistic_p,
    p_value,
    sign_flip_null,
    t_interval,
)

gains = st.lists(st.integers(-20, 20), min_size=3, max_size=9).map(lambda row: np.array(row) / 100)


def test_ties_count_against_the_observed_value():
    assert p_value(0.1 + 0.2, [0.3, 0.3, 0.1]) == 3 / 4


def test_p_is_never_zero():
    assert p_value(1.0, np.zeros(199)) == 1 / 200


def test_an_undefined_null_value_counts_against_it():
    assert p_value(1.0, [np.nan, 0, 0]) == 2 / 4


@given(gains)
def test_the_sign_flip_equals_scipys_exact_test(values):
    values = values + 1e-3 * np.sqrt(np.arange(2, len(values) + 2))  # SciPy's ties are relative
    expected = stats.permutation_test(
        (values,), np.mean, permutation_type="samples", alternative="greater", n_resamples=np.inf
    )
    assert p_value(values.mean(), sign_flip_null(values)) == pytest.approx(expected.pvalue)


def test_above_sixteen_units_signs_are_drawn():
    values = np.random.default_rng(0).standard_normal(17)
    null = sign_flip_null(values)
    assert len(null) == 10_000
    assert null.std() == pytest.approx(np.linalg.norm(values) / 17, rel=0.03)


def test_both_intervals_of_a_mean_equal_scipys():
    values = np.random.default_rng(0).standard_normal(9)
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    left_out = (values.sum() - values) / 8
    assert t_interval(values) == pytest.approx(expected)
    assert jackknife_interval(values.mean(), left_out) == pytest.approx(expected)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])


def test_the_maximum_holds_the_familys_error_rate():
    draws = np.random.default_rng(0).standard_normal((2000, 100, 8))
    rejected = [max_statistic_p(each[0], each[1:]).min() <= 0.05 for each in draws]
    assert stats.binomtest(sum(rejected), len(rejected), 0.05).pvalue > 0.001
