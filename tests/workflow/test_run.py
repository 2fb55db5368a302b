import json
import shutil

import pandas as pd
import pytest
from support.reports import FURTHER, outputs, page_text, saved, write_table

import dyadecode
from dyadecode.workflow.saved import ANALYSES


@pytest.fixture(scope="module")
def finished(tmp_path_factory, cli):
    study = write_table(tmp_path_factory.mktemp("run"))
    outcome = cli("run", study, "--permutations", 30, "--jobs", 1, "--json")
    assert outcome.exit_code == 0, outcome.stderr
    return study, json.loads(outcome.stdout)


@pytest.fixture
def study(finished, tmp_path):
    """A copy of the finished study, which a test may change."""
    return shutil.copytree(finished[0].parent, tmp_path / "copy") / finished[0].name


def test_every_analysis_runs_or_says_why_not(finished):
    study, printed = finished
    assert sorted([*printed["results"], *printed["skipped"]]) == sorted(ANALYSES)
    assert {"h1", "h2", "h3"} <= printed["results"].keys()
    assert "two people's EEG" in printed["skipped"]["synchrony"]
    assert "at least two windows" in printed["skipped"]["timecourse"]
    assert "at least two windows" in page_text(study)


def test_saved_results_equal_those_of_the_single_analyses(finished):
    study, printed = finished
    alone = dyadecode.h3(study, permutations=30)
    for result in saved(study, "h3"), printed["results"]["h3"]:
        assert (result["value"], result["p"]) == (alone.value, alone.p)


def test_figures_and_tables_lie_beside_the_page(finished):
    folder = outputs(finished[0])
    for suffix, start in ("pdf", b"%PDF"), ("svg", b"<?xml"), ("png", b"\x89PNG"):
        assert (folder / "figures" / f"h1.{suffix}").read_bytes().startswith(start)
    results = pd.read_csv(folder / "tables" / "results.csv").set_index("result")
    own = saved(finished[0], "h2")["parts"]["own"]
    assert results.loc["h2/own", "value"] == pytest.approx(own["value"])


def test_report_rebuilds_the_same_page_without_the_data(study, cli):
    before = page_text(study)
    (outputs(study) / "report.html").unlink()
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr("dyadecode.analyses.context.load_features")
        assert cli("report", study).exit_code == 0
    assert page_text(study) == before
    assert "Repeat dyadecode run" not in before
    assert str(study.parent) not in before


def test_a_users_own_truth_file_does_not_make_a_study_simulated(study):
    study.with_name("truth.json").write_text("[1, 0, 1]")
    dyadecode.write_report(study)
    assert "are simulated" not in page_text(study)


def test_report_warns_of_results_from_another_table(study):
    other = study.with_name("other.csv")
    pd.read_csv(study).iloc[:-1].to_csv(other, index=False)
    dyadecode.write_report(other)
    assert "are not those used by h1, h2" in page_text(other)


def test_a_skipped_analysis_does_not_show_its_earlier_result(study):
    run = dyadecode.run(study, skip=["h2", "h3", *FURTHER], permutations=0)
    assert list(run.results) == ["h1"]
    assert saved(study, "h2")["conclusion"] not in page_text(study)
    assert page_text(study).count(">Not tested<") == 3


def test_people_recorded_alone_get_h1_and_two_reasons(tmp_path, cli):
    study = write_table(tmp_path, one_label=True, trials=40)
    outcome = cli("run", study, "--permutations", 20, "--skip", ",".join(FURTHER))
    assert outcome.stdout.count("Not tested") == 2
    assert "both people deceive" in page_text(study)
    assert "session order is a confound" in page_text(study)


def test_a_fault_that_stops_one_analysis_does_not_cost_the_report(study, monkeypatch):
    def unreadable(*_, **__):
        raise dyadecode.InputError("partner.vhdr cannot be read.")

    monkeypatch.setattr(dyadecode, "h2", unreadable)
    run = dyadecode.run(study, skip=["h3", *FURTHER], permutations=0)
    assert run.skipped["h2"] == "partner.vhdr cannot be read."
    assert run.skipped["h2"] in page_text(study)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["report"], "holds no results"),
        (["run", "--skip", "timecorse"], "Did you mean 'timecourse'?"),
        (["run", "--model", "logistik"], "Did you mean 'logistic'?"),
        (["run", "--skip", ",".join(ANALYSES)], "No analysis could run"),
    ],
)
def test_mistakes_get_a_message(tmp_path, cli, words, message):
    outcome = cli(*words, write_table(tmp_path, trials=40))
    assert outcome.exit_code == 1
    assert message in outcome.stderr


@pytest.mark.parametrize("name", ["h1.json", "run.json"])
def test_a_damaged_file_is_named(study, cli, name):
    (outputs(study) / name).write_text("{")
    assert f"{name} cannot be read" in cli("report", study).stderr


def test_a_table_in_memory_has_nowhere_to_save(study):
    with pytest.raises(dyadecode.InputError, match="no folder for its results"):
        dyadecode.run(pd.read_csv(study))
