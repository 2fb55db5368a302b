import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support.tables import simulated_frame

import dyadecode


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "features.parquet"
    simulated_frame(universal=0.8, reaction_time=True).to_parquet(path)
    return path


@pytest.mark.parametrize("name", ["h1", "h2", "h3"])
def test_json_is_the_python_result_and_is_saved_whole(cli, table, name):
    outcome = cli(name, table, "--json", "--permutations", 20, "--seed", 3, "--adjust", "rt")
    expected = getattr(dyadecode, name)(table, permutations=20, seed=3, adjust="rt")
    assert json.loads(outcome.stdout) == expected.to_dict()
    saved = dyadecode.Result.load(table.parent / "derivatives" / "dyadecode" / f"{name}.json")
    pd.testing.assert_frame_equal(saved.to_frame(), expected.to_frame())
    np.testing.assert_array_equal(saved.arrays["null"], expected.arrays["null"])


def test_the_terminal_shows_baselines_and_the_conclusion(cli, table):
    shown = cli("h1", table).stdout
    for words in ("open to confounds", "Identity alone", "Trial order alone", "There is evidence"):
        assert words in shown


def test_bad_input_ends_with_a_message(cli, table):
    outcome = cli("h1", table, "--where", "mood=happy")
    assert outcome.exit_code == 1
    assert "mood" in outcome.stderr
    assert not outcome.stdout


def test_help_loads_no_heavy_library():
    script = "import sys, dyadecode.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pandas", "mne", "numba", "matplotlib"} & set(loaded)
