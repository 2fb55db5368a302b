"""Options that the trials cannot meet are refused before any recording is cleaned or modelled."""

import numpy as np
import pytest
from support import cardgame_replica, cardgame_study
from support.recordings import UNCLEANED, irregular, make_raw, noise, save, write_study

import dyadecode
from dyadecode import DesignError, InputError

ONSETS = irregular(12)
QUICK = {"permutations": 0, "jobs": 1}


def eeg_study(folder, trials=None, **manifest):
    """Two people recorded alone, with markers for labels and conditions, and a microphone."""
    markers = [(time, "go") for time in ONSETS]
    markers += zip(ONSETS + 0.6, np.resize(["lie", "truth"], 12), strict=True)
    markers += [(ONSETS[0] - 0.5, "free"), (ONSETS[6] - 0.5, "cued")]
    rows = []
    for number, person in enumerate("AB"):
        data = noise(3, 45, seed=number)
        for start in np.rint(100 * ONSETS).astype(int):
            data[2, start + 10 : start + 50] = 1e-3 * np.resize([1, -1], 40)
        save(make_raw(data, ["Fz", "Cz", "Mic"], markers=markers), folder / f"{person}_raw.fif")
        rows.append({"dyad": person, "person": person, "file": f"{person}_raw.fif"})
    if trials is not None:
        people = np.repeat([*"AB"], 12)
        trials = {"dyad": people, "deceiver": people, "onset": np.tile(ONSETS, 2), **trials}
    return write_study(folder, rows, trials, **UNCLEANED | manifest)


def marker_study(folder):
    columns = {"condition": {"free": "free", "cued": "cued"}}
    rules = {"onset": "go", "lie": "lie", "truth": "truth", "columns": columns}
    return eeg_study(folder, markers=rules | {"labelled": "after"})


def fmri_study(folder):
    return dyadecode.simulate(folder / "games", design="signalling", dyads=2, trials=6)


def card_game(folder):
    games = cardgame_replica.games(["Player_sub03_Observer_sub06"], per_round=2)
    archive = cardgame_replica.write_archive(folder / "archive", games)
    return cardgame_study.write_study(folder / "study", archive)


@pytest.fixture
def no_slow_work(monkeypatch):
    def fail(*_, **__):
        pytest.fail("The slow work started.")

    for module in ("pipeline.extraction", "fmri.table", "datasets.cardgame.table"):
        monkeypatch.setattr(f"dyadecode.{module}.map_tasks", fail)


@pytest.mark.usefixtures("no_slow_work")
@pytest.mark.parametrize("write", [lambda f: eeg_study(f, {}), marker_study, fmri_study, card_game])
def test_unknown_columns_are_refused_on_every_route(tmp_path, write):
    study = write(tmp_path)
    with pytest.raises(InputError, match=r"adjust: .* no column 'trail'. Did you mean 'trial'"):
        dyadecode.h2(study, adjust="trail", **QUICK)
    with pytest.raises(InputError, match="where: the trials have no column 'mood'"):
        dyadecode.run(study, where={"mood": "calm"}, **QUICK)


@pytest.mark.usefixtures("no_slow_work")
@pytest.mark.parametrize("analysis", ["h1", "timecourse", "importance"])
def test_a_question_split_needs_questions(tmp_path, analysis):
    with pytest.raises(DesignError, match="needs a question column"):
        getattr(dyadecode, analysis)(eeg_study(tmp_path, {}), split="question", **QUICK)


@pytest.mark.usefixtures("no_slow_work")
def test_a_misspelt_condition_is_refused(tmp_path):
    with pytest.raises(InputError, match="no trial has condition 'fre'"):
        dyadecode.h1(marker_study(tmp_path), where={"condition": "fre"}, **QUICK)


def test_columns_from_markers_can_be_used(tmp_path):
    result = dyadecode.h1(marker_study(tmp_path), where={"condition": "free"}, **QUICK)
    assert result.n_trials == 12


def test_derived_columns_can_be_used(tmp_path):
    study = eeg_study(tmp_path, {}, answers={"channel": "Mic"})
    result = dyadecode.h1(study, adjust="Response_End", where={"block": 1}, **QUICK)
    assert result.n_trials == 24


def test_a_column_may_become_numeric_once_a_trial_is_dropped(tmp_path):
    onsets = np.tile(ONSETS, 2)
    onsets[-1] = 44.9  # its epoch runs past the end of the recording
    study = eeg_study(tmp_path, {"onset": onsets, "stake": ["1.50"] * 23 + ["void"]})
    assert dyadecode.h1(study, where={"stake": 1.5}, **QUICK).n_trials == 23


@pytest.mark.usefixtures("no_slow_work")
@pytest.mark.parametrize(
    ("write", "keys", "message"),
    [
        (marker_study, {"constants": {"session": "2"}}, "constants.session is '2', but a trial"),
        (card_game, {"labels": {"lie": "truth"}}, "labels: the cardgame adapter reads"),
        (card_game, {"constants": {"card": "1"}}, "constants.card: .* has that column already"),
    ],
)
def test_a_key_that_the_trials_cannot_follow_is_refused(tmp_path, write, keys, message):
    with pytest.raises(InputError, match=message):
        dyadecode.features(write(tmp_path), **keys)


def test_constants_reach_the_markers_trials_and_leftover_keys_are_noted(tmp_path, caplog):
    keys = {"constants": {"site": "one", "session": "1"}, "milliseconds": ["onset"]}
    table = dyadecode.features(marker_study(tmp_path), jobs=1, **keys)
    assert table["site"].tolist() == ["one"] * 24
    assert "milliseconds has no effect: markers give the trials" in caplog.text
    table.to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "data_manifest.yaml").write_text("table: table.csv\ntrials: trials.csv")
    dyadecode.features(tmp_path)
    assert "trials is not read: the feature table holds its own" in caplog.text


@pytest.mark.usefixtures("no_slow_work")
@pytest.mark.parametrize("write", [lambda f: eeg_study(f, {}), marker_study, fmri_study, card_game])
@pytest.mark.parametrize(
    ("name", "message"),
    [("trail", "no column 'trail'. Did you mean 'trial'"), ("Label", "decoded")],
)
def test_behaviour_that_cannot_be_used_is_refused(tmp_path, write, name, message):
    with pytest.raises(InputError, match=f"behaviour: .*{message}"):
        dyadecode.compare(write(tmp_path), behaviour=["Trial", "observer", name], **QUICK)
