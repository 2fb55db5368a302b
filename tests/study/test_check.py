import json

import pandas as pd
import pytest
from support.lab_folder import write_pairs
from support.recordings import write_study
from support.tables import simulated_frame

import dyadecode
from dyadecode import DesignError, check

RECORDINGS = [
    {"dyad": dyad, "person": person, "file": f"{dyad}{person}_raw.fif"}
    for dyad in (1, 2)
    for person in "AB"
]


@pytest.fixture
def trials(tmp_path):
    return write_pairs(tmp_path, "{}{}_raw.fif")


def study(folder, trials, **manifest):
    return write_study(folder, RECORDINGS, trials, **{"epoch": {"tmax": 1}} | manifest)


def test_a_sound_study_passes_without_cleaning_anything(tmp_path, trials, cli):
    outcome = cli("check", study(tmp_path, trials))
    assert outcome.exit_code == 0
    assert "aligned by 12 shared markers: offset -0.700 s" in outcome.stdout
    assert "h1: can run on 2 dyads, but needs 6" in outcome.stdout
    assert "The study is ready: 0 errors" in outcome.stdout
    assert {path.name for path in tmp_path.glob("derivatives/*/cache/*")} <= {"hashes", "headers"}


def test_faults_in_the_manifest_the_tables_and_the_files_come_at_once(tmp_path, trials, cli):
    trials.loc[0, "label"] = "maybe"
    trials.loc[1, "deceiver"] = "C"
    trials.loc[2, "onset"] = 900
    trials = pd.concat([trials, trials[4:5]])
    (tmp_path / "2A_raw.fif").unlink()
    (tmp_path / "2B_raw.fif").write_text("not EEG")
    study(tmp_path, trials, windoes={}, preprocess={"notch": 60}, where={"conditon": "free"})
    outcome = cli("check", tmp_path, "--json")
    found = json.loads(outcome.stdout)
    assert (outcome.exit_code, found["ok"]) == (1, False)
    expected = [
        "unknown key 'windoes'",
        "row 2: label is 'maybe'",
        "rows 6, 26 list the same trial",
        "row 3: no recording in dyad 1, session 1 has person 'C'",
        "2A_raw.fif (dyad 2, session 1, person A): does not exist",
        "2B_raw.fif (dyad 2, session 1, person B) cannot be read",
        "the onset lies outside the recording",
        "60 Hz notch",
        "no column 'conditon'",
    ]
    assert [text for text in expected if not any(text in e for e in found["errors"])] == []
    assert all(any(text in error for text in expected) for error in found["errors"])


def test_what_cannot_be_opened_is_a_finding_and_not_an_exception(tmp_path, cli):
    assert "does not exist" in check(tmp_path / "gone").errors[0]
    (tmp_path / "data_manifest.yaml").write_text("name: [")
    assert cli("check", tmp_path).exit_code == 1
    (tmp_path / "data_manifest.yaml").write_text("recordings: r.csv\ntrials: t.csv")
    assert len(check(tmp_path).errors) == 2


def test_onsets_in_milliseconds_are_pointed_out(tmp_path, trials):
    found = check(study(tmp_path, trials.assign(onset=trials["onset"] * 1000)))
    assert not found.ok
    assert any("milliseconds: [onset]" in warning for warning in found.warnings)


@pytest.mark.parametrize(
    ("shifts", "is_foreign"),
    [((0, 0), False), ((0.5, 0.5), False), ((0.3, 1.1), True), ((3, 3), True), ((500, 900), True)],
)
def test_onsets_on_another_clock_are_pointed_out(tmp_path, trials, shifts, is_foreign):
    trials["onset"] += trials["dyad"].map(dict(zip((1, 2), shifts, strict=True)))
    advice = "markers: {onset: 'Stimulus/S  1'}"
    assert (advice in repr(check(study(tmp_path, trials)))) == is_foreign
    assert advice not in repr(check(study(tmp_path, trials, markers={"onset": "S 1"})))


@pytest.mark.parametrize("design", ["usual", "one deceiver", "few trials"])
def test_what_check_says_can_run_does_and_the_rest_refuses(design):
    frame = simulated_frame(dyads=3, trials=8 if design == "few trials" else 60)
    if design == "one deceiver":
        frame = frame[frame["deceiver"] == frame.groupby("dyad")["deceiver"].transform("first")]
    found = check(frame)
    assert found.dyads[["lies", "truths"]].sum().sum() == len(frame)
    for name, prospect in found.analyses.items():
        if prospect.startswith("cannot"):
            with pytest.raises(DesignError):
                getattr(dyadecode, name)(frame, permutations=0, jobs=1)
        else:
            result = getattr(dyadecode, name)(frame, permutations=0, jobs=1)
            assert f"on {len(result.units)} dyads" in prospect


def test_a_name_in_several_dyads_is_pointed_out():
    frame = simulated_frame(dyads=3).drop(columns="observer", errors="ignore")
    names = frame["deceiver"].unique()
    found = check(frame.replace({"deceiver": {names[0]: "Ann", names[2]: "Ann"}}))
    assert any("Several dyads have a deceiver named Ann" in text for text in found.warnings)
