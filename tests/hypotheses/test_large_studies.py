"""A large study is read in parts, which changes the memory that is held and never the answer."""

from functools import partial

import numpy as np
import pytest
from support.memory import peak_bytes
from support.resuming import assert_resumes

import dyadecode
from dyadecode.datasets.feature_simulation import Scenario, simulate_features
from dyadecode.evaluate import centring, design, labellings
from dyadecode.evaluate.data import Data
from dyadecode.runtime import parallel
from dyadecode.study.columns import describe_columns, feature_name
from dyadecode.study.feature_table import FeatureTable

pytestmark = pytest.mark.parametrize(
    "name", ["h1", "h2", "h3", "timecourse", "importance", "compare"]
)


def study(dyads, trials, windows, channels=2):
    """Return a table from which every analysis selects both rows and columns."""
    scenario = Scenario(
        dyads=dyads,
        trials=trials,
        features=2 * channels,
        windows=windows,
        alternating=True,
        universal=0.5,
    )
    data = simulate_features(scenario).data
    names = [
        feature_name(f"E{channel}", "mean", window, role=role)
        for role in ("deceiver", "observer")
        for channel in range(channels)
        for window in range(windows)
    ]
    rng = np.random.default_rng(0)
    trials = data.trials.assign(
        question=rng.integers(5, size=len(data.X)).astype(str),
        condition=rng.choice(["play", "practice"], len(data.X), p=[0.95, 0.05]),
        rt=rng.random(len(data.X)),
    )
    return FeatureTable(Data(trials, data.X, describe_columns(names)))


def analysis(name, **options):
    return partial(getattr(dyadecode, name), where={"condition": "play"}, jobs=1, **options)


def read_in_parts(monkeypatch):
    monkeypatch.setattr(design, "CELLS_KEPT_IN_MEMORY", 0)
    monkeypatch.setattr(design, "_TEST_CELLS_KEPT_IN_MEMORY", 0)
    monkeypatch.setattr(labellings, "_CELLS_WORTH_UNPACKING_ONCE", 0)
    monkeypatch.setattr(centring, "_MOST_ROWS_IN_A_RUN", 50)


def test_reading_in_parts_gives_the_same_answer(name, monkeypatch):
    run = partial(analysis(name, permutations=4, adjust=["rt"]), study(4, 80, 3))
    whole = run().to_frame()
    read_in_parts(monkeypatch)
    numbers = ["value", "p", "chance", "ci_low", "ci_high"]
    np.testing.assert_allclose(
        run().to_frame()[numbers].astype(float), whole[numbers].astype(float), atol=1e-3
    )


def test_more_dyads_bring_no_copy_of_the_table(name, monkeypatch):
    read_in_parts(monkeypatch)
    small, large = (study(dyads, 160, 24, channels=16) for dyads in (5, 10))
    peaks = [peak_bytes(analysis(name, permutations=0), table) for table in (small, large)]
    # One brain's columns are half of the table.
    assert peaks[1] - peaks[0] < (large.data.X.nbytes - small.data.X.nbytes) / 2


def test_an_interrupted_analysis_resumes(name, tmp_path, monkeypatch, caplog):
    def run():
        with parallel.execution(checkpoints=tmp_path):
            return analysis(name, permutations=2)(study(4, 80, 3))

    assert_resumes(run, monkeypatch, caplog)
    assert not list(tmp_path.iterdir())
