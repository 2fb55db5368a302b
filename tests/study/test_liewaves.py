"""The 27 real people of LieWaves, from the published layout to an answer."""

import json
import shutil

import pandas as pd
import pytest

from dyadecode import InputError, check, init
from dyadecode.pipeline.sources import load_sources
from dyadecode.study.study import open_study


@pytest.fixture(scope="module")
def study(shared, tmp_path_factory):
    return init(shared / "eeg" / "liewaves", tmp_path_factory.mktemp("liewaves"))


def test_the_workbooks_codes_mean_zero_for_a_lie(shared, study):
    plain = pd.read_csv(shared / "eeg" / "liewaves" / "labels.csv")
    trials = load_sources(open_study(study)).trials
    sessions = trials.groupby(["deceiver", "session"])["label"]
    assert (sessions.size() == 25).all()
    expected = plain.set_index(["subject", "session"])["label"].eq("lie")
    assert sessions.mean().to_dict() == expected.to_dict()


def test_h1_finds_nothing_and_reports_the_order_confound(study, cli):
    result = json.loads(cli("h1", study, "--json", "--jobs", 1).stdout)
    assert len(result["units"]) == 27
    assert result["n_trials"] >= 0.8 * 1350
    assert result["p"] > 0.05
    assert result["ci"][0] < 0.5 < result["ci"][1]
    assert any("came first for 22 of 27 people" in note for note in result["notes"])


@pytest.mark.parametrize(("name", "why"), [("h2", "holds one label"), ("h3", "recorded alone")])
def test_h2_and_h3_refuse_and_check_foresees_it(study, cli, name, why):
    outcome = cli(name, study, "--jobs", 1)
    assert outcome.exit_code == 1
    assert why in outcome.stderr
    assert check(study).analyses[name].startswith("cannot run")


def test_a_partial_download_inside_another_folder(shared, tmp_path):
    source, copy = shared / "eeg" / "liewaves", tmp_path / "download" / "LieWaves"
    (copy / "Raw").mkdir(parents=True)
    for name in ("Subject_Stimuli.xlsx", "Raw/S1S1.csv", "Raw/S1S2.csv"):
        shutil.copyfile(source / name, copy / name)
    sources = load_sources(open_study(init(copy.parent, tmp_path / "s")))
    assert (len(sources.recordings), len(sources.excluded)) == (2, 52)


def test_constants_are_added_and_another_table_is_refused(study):
    assert set(load_sources(open_study(study, constants={"site": "one"})).trials["site"]) == {"one"}
    with pytest.raises(InputError, match="trials: the liewaves adapter reads the dataset's own"):
        load_sources(open_study(study, trials="mine.csv"))
