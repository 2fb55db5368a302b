"""`reproduce` from a small replica of the archive to its table."""

import json
import logging

import pandas as pd
import pytest
from support import cardgame_replica as replica
from support.cardgame_study import write_study

import dyadecode
from dyadecode.analyses.reproduce import cardgame, tuning
from dyadecode.datasets.cardgame.published import published_table
from dyadecode.evaluate.result import Result
from dyadecode.runtime import parallel
from dyadecode.runtime.errors import DesignError, InputError
from dyadecode.study.study import open_study

DYADS = ("sub03_sub06", "sub07_sub08", "sub20_sub21", "sub19_sub22")
QUICK = {"permutations": 0, "model": "logistic", "jobs": 1}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    names = published_table("session_order").set_index("dyad").loc[list(DYADS), "session"]
    sessions = replica.games(set(names), per_round=4)
    return replica.write_archive(tmp_path_factory.mktemp("archive"), sessions)


@pytest.fixture(scope="module")
def study(archive, tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), archive)


@pytest.fixture(scope="module")
def answer(study, cli):
    options = ("--model", "logistic", "--permutations", 19, "--jobs", 1, "--json")
    outcome = cli("reproduce", study, *options)
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout), Result.load(study / "derivatives/dyadecode/reproduce.json")


def test_our_numbers_stand_beside_the_published_ones(answer):
    printed, _ = answer
    assert printed["n_trials"] == 7 * 44 - 2  # instructed trials too
    for found in (printed, printed["parts"]["pooled"]):
        assert found["value"] > 0.9 and found["p"] == 1 / 20  # the replica plants the label
        theirs = found["published"]
        assert (theirs["value"], theirs["p"]) == pytest.approx((0.5338, 0.005), abs=1e-4)
        assert theirs["difference"] == pytest.approx(found["value"] - theirs["value"])
        assert theirs["within_tolerance"] is False
    assert set(published_table("paired_tests")["test"]) < set(printed["parts"])
    assert "the study had 10,642" in printed["notes"][0]
    assert replica.MISPLACED_LOG in [entry["what"] for entry in printed["excluded"]]


def test_one_table_holds_every_experiment_and_the_default_tests(answer, study):
    table = answer[1].tables["comparison"].set_index("result")
    assert set(table["experiment"]) == set(range(1, 8))
    assert table["within_tolerance"].equals(table["difference"].abs() <= 0.015)
    assert table.at["pooled_behaviour", "value"] < 0.65
    h1 = dyadecode.h1(open_study(study, features=["published"]), permutations=19, jobs=1)
    assert h1.n_trials < 0.6 * answer[1].n_trials  # spontaneous trials alone
    assert tuple(table.loc["pooled", ["default_value", "default_p"]]) == (h1.value, h1.p)


def test_one_experiment_alone_gives_the_same_numbers(answer, study, cli):
    alone = dyadecode.reproduce(study, experiment=4, **QUICK)
    assert set(alone.tables["comparison"]["experiment"]) == {4}
    pd.testing.assert_frame_equal(alone.tables["exp4_dyads"], answer[1].tables["exp4_dyads"])
    shown = cli("reproduce", study, "--experiment", "3,4", "--permutations", 0).stdout
    assert all(word in shown for word in ("published", "ours", "difference", "4 dyad_gain"))


def test_an_interrupted_run_resumes(answer, study, monkeypatch, caplog):
    calls = []

    def learners(*arguments, real=tuning.learners):
        calls.append(arguments)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(parallel, "_SECONDS_WORTH_SAVING", 0)
    monkeypatch.setattr(tuning, "learners", learners)
    with pytest.raises(KeyboardInterrupt):
        dyadecode.reproduce(study, experiment=3, **QUICK)
    with caplog.at_level(logging.INFO, "dyadecode"):
        resumed = dyadecode.reproduce(study, experiment=3, **QUICK)
    assert "Resuming: 2 finished tasks" in caplog.text
    pd.testing.assert_frame_equal(resumed.tables["exp3_players"], answer[1].tables["exp3_players"])
    assert not any((study / "derivatives/dyadecode/checkpoints").iterdir())


def test_all_five_families_run_by_default_and_xgboost_is_optional(archive, tmp_path, monkeypatch):
    def quickly(data, splits, folds, description, family, real=tuning.fit_tuned):
        return real(data, splits, folds, description)

    monkeypatch.setattr(tuning, "fit_tuned", quickly)
    study = write_study(tmp_path, archive, exclude=[{"dyad": DYADS[0]}, {"session": 2}])
    parts = dyadecode.reproduce(study, experiment=2, permutations=0, jobs=1).parts
    families = ("logistic_l1", "linear_svm", "random_forest", "xgboost")
    assert {f"dyad_left_out_{family}" for family in families} < set(parts)
    monkeypatch.setattr(cardgame, "find_spec", lambda _: None)
    without = dyadecode.reproduce(study, experiment=2, permutations=0, jobs=1)
    assert set(parts) - set(without.parts) == {"dyad_left_out_xgboost"}
    assert without.excluded[-1]["what"] == "XGBoost"


def test_a_partial_copy_runs_what_it_can(archive, tmp_path):
    study = write_study(tmp_path, archive, exclude=[{"dyad": dyad} for dyad in DYADS[:2]])
    result = dyadecode.reproduce(study, experiment=[1, 2, 4], **QUICK)
    assert set(result.tables["comparison"]["experiment"]) == {1}
    assert {"experiment 2", "experiment 4"} < {entry["what"] for entry in result.excluded}
    with pytest.raises(DesignError, match=r"too small .*needs 3 dyads, not 2"):
        dyadecode.reproduce(study, experiment=2, **QUICK)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--experiment", 8), "numbered 1 to 7"),
        (("--model", "forest"), "no model 'forest'"),
        (("--where", "condition=instructed"), "takes no --where"),
        (("--out", "page.html"), "belongs to --published-only"),
    ],
)
def test_a_bad_option_is_explained(study, cli, options, message):
    outcome = cli("reproduce", study, *options)
    assert outcome.exit_code != 0 and message in outcome.stderr


def test_other_studies_are_pointed_elsewhere():
    with pytest.raises(InputError, match="--published-only"):
        dyadecode.reproduce()
    with pytest.raises(DesignError, match="dyadecode run"):
        dyadecode.reproduce(pd.DataFrame())
