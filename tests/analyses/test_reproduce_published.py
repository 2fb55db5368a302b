"""`reproduce --published-only`, against the study's own tables."""

import json
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dyadecode
from dyadecode.analyses.reproduce.contrasts import paired_deltas
from dyadecode.analyses.reproduce.gate import half_width
from dyadecode.analyses.reproduce.paired import paired_test
from dyadecode.analyses.reproduce.published import published_tables
from dyadecode.datasets.cardgame.published import published_table
from dyadecode.runtime.errors import InputError


@pytest.fixture(scope="module")
def result():
    return dyadecode.reproduce(published_only=True)


def test_the_packaged_tables_are_the_published_ones(shared):
    packaged = sorted((files("dyadecode.datasets.cardgame") / "tables").glob("*.csv"))
    assert len(packaged) == 15
    for path in packaged:
        (original,) = (shared / "cardgame").rglob(path.name)
        pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv(original))


def test_every_difference_follows_from_the_published_aurocs():
    deltas = paired_deltas(published_tables())
    stored = published_table("paired_deltas")
    assert set(deltas) == set(stored["test"])
    ours = [deltas[row.test][row.unit] for row in stored.itertuples()]
    np.testing.assert_allclose(ours, stored["delta"], atol=1e-7)


def test_all_36_tests_come_out_to_the_stored_precision(result):
    path = files("dyadecode.datasets.cardgame") / "tables/paired_tests.csv"
    stored = pd.read_csv(path, dtype=str).set_index("test")
    ours = result.tables["paired_tests"].set_index("test")
    assert list(ours.index) == list(stored.index) and len(ours) == 36
    stored.loc[stored["experiment"] == "exp6", "sign_p_bh"] = None  # its family is unpublished
    for (test, column), text in stored.loc[:, "n":].stack().dropna().items():
        decimals = len(text.partition(".")[2]) or 6
        assert ours.at[test, column] == pytest.approx(float(text), abs=0.51 * 10**-decimals)
    assert not ours.loc[ours["tier"] == "primary", "supported"].any()


def test_the_pooled_p_and_the_identity_baselines(result):
    assert (round(result.value, 4), result.p, result.n_trials) == (0.5338, 1 / 201, 10_642)
    assert round(result.parts["dyad_identity"].value, 3) == 0.537
    assert round(result.parts["person_identity"].value, 3) == 0.547


def test_the_command_needs_no_study(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = json.loads(cli("reproduce", "--published-only", "--json").stdout)["parts"]
    identity = ["dyad_identity", "person_identity"]
    assert list(parts) == [*published_table("paired_tests")["test"], *identity]
    gain = parts["dyad_gain"]
    assert (gain["value"], gain["p"]) == pytest.approx((-0.018482, 0.051795), abs=1e-6)
    assert gain["published"] == {"value": -0.018482, "p": 0.051795}
    assert "dyad_gain" in (tmp_path / "derivatives/dyadecode/published.html").read_text("utf-8")
    assert "0 of the 5 primary paired claims" in cli("reproduce", "--published-only").stdout


@pytest.mark.parametrize("option", [{"experiment": 3}, {"permutations": 10}, {"seed": 1}])
def test_an_option_that_would_do_nothing_is_refused(option):
    with pytest.raises(InputError, match=f"takes no --{next(iter(option))}"):
        dyadecode.reproduce(published_only=True, **option)


@given(st.integers(0, 2**32), st.integers(3, 8))
def test_the_paired_test_agrees_with_scipy(seed, n_dyads):
    deltas = np.append(np.random.default_rng(seed).normal(0.5, 1, n_dyads), 0)
    found = paired_test(deltas)
    assert found["sign_p"] == pytest.approx(stats.binomtest((deltas > 0).sum(), n_dyads).pvalue)
    exact = stats.permutation_test((deltas,), np.median, permutation_type="samples")
    assert found["signflip_p"] == pytest.approx(exact.pvalue, abs=0.02)
    interval = stats.ttest_1samp(deltas, 0).confidence_interval()
    assert (found["mean_ci_low"], found["mean_ci_high"]) == pytest.approx(tuple(interval))


def test_the_power_gates_half_width_is_the_published_one():
    assert round(half_width(60), 3) == 0.098
