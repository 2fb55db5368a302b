"""Trial k stands 100 k µV high in these recordings, so a feature tells which trial was cut."""

import numpy as np
import pandas as pd
import pytest
from support.recordings import (
    CAP,
    UNCLEANED,
    irregular,
    make_raw,
    noise,
    numbered,
    save,
    trial_numbers,
    write_study,
    write_xdf,
)

from dyadecode import DesignError, InputError, features
from dyadecode.pipeline.table import load_features
from dyadecode.study.study import open_study

ONSETS = irregular(30)
REGULAR = 4 + 2.5 * np.arange(30)
ALL = list(range(1, 31))
LABELS = np.random.default_rng(3).choice(["lie", "truth"], 30)
OBSERVED = "x_obs_Cz_mean_w0"
PAIR = [{"person": "A", "file": "a_raw.fif"}, {"person": "B", "file": "b_raw.fif"}]


def record(path, onsets, markers=None, seconds=90, **options):
    markers = [(onset, "go") for onset in onsets] if markers is None else markers
    data = numbered(onsets, seconds, seed=ord(path.name[0]))
    return save(make_raw(data, markers=markers, **options), path)


def pair(folder, theirs, lost=(), ours=ONSETS, **manifest):
    record(folder / "a_raw.fif", ours)
    record(folder / "b_raw.fif", theirs, [(time, "go") for time in np.delete(theirs, list(lost))])
    return write_study(folder, PAIR, {"onset": ours, "label": LABELS}, **UNCLEANED | manifest)


def load(study, *roles):
    return load_features(open_study(study), roles=("deceiver", *roles))


def exact(times):
    return np.round(times, 2)


def test_onsets_count_from_the_first_sample_of_a_cropped_file(tmp_path):
    record(tmp_path / "a_raw.fif", ONSETS, first_samp=1234)
    record(tmp_path / "b_raw.fif", ONSETS + 2, first_samp=77)
    table = features(write_study(tmp_path, PAIR, {"onset": ONSETS}, **UNCLEANED))
    assert trial_numbers(table) == trial_numbers(table, OBSERVED) == ALL


@pytest.mark.parametrize("ours", [ONSETS, REGULAR])
def test_offset_drift_and_a_lost_trigger_are_survived_and_reported(tmp_path, ours):
    slope = 1 + 0.4 / 90
    study = pair(tmp_path, exact(3.5 + slope * ours), lost=[10], ours=ours)
    table = features(study, brain="both")
    assert table[OBSERVED].tolist() == pytest.approx(100 * np.array(ALL), rel=0.021, abs=6)
    assert table["label"].tolist() == list(LABELS)
    quality = load(study, "observer").quality.iloc[1]
    assert quality["alignment"] == "29 shared markers"
    assert quality["offset"] == pytest.approx(3.5, abs=0.005)
    assert quality["drift_ppm"] == pytest.approx(1e6 * (slope - 1), rel=0.02)
    assert 0 < quality["residual_ms"] < 7


def test_a_second_file_without_shared_markers_needs_the_declaration(tmp_path, caplog):
    study = pair(tmp_path, ONSETS, lost=range(30))
    with pytest.raises(DesignError, match=r"b_raw.fif.*share no marker.*synchronized: true"):
        features(study, brain="both")
    assert OBSERVED not in features(study)
    assert "The observers are left out" in caplog.text
    assert trial_numbers(features(study, synchronized=True), OBSERVED) == ALL


def test_an_unaligned_partner_who_deceives_stops_the_study(tmp_path):
    pair(tmp_path, ONSETS, lost=range(30))
    study = write_study(tmp_path, PAIR, {"onset": ONSETS, "deceiver": list("AB" * 15)}, **UNCLEANED)
    with pytest.raises(InputError, match="cannot be aligned"):
        features(study, brain="deceiver")


def test_an_ambiguous_match_is_refused_unless_the_files_start_together(tmp_path):
    study = pair(tmp_path, exact(REGULAR * 1.004), lost=[0], ours=REGULAR)
    with pytest.raises(DesignError, match="ambiguous"):
        features(study, brain="both")
    table = features(study, brain="both", synchronized=True)
    assert trial_numbers(table, OBSERVED) == ALL


def test_evenly_spaced_markers_are_used_with_a_warning(tmp_path):
    [note] = load(pair(tmp_path, REGULAR + 1, ours=REGULAR), "observer").notes
    assert "evenly spaced" in note


def test_markers_overrule_a_wrong_declaration(tmp_path, caplog):
    table = features(pair(tmp_path, ONSETS + 2, synchronized=True))
    assert trial_numbers(table, OBSERVED) == ALL
    assert "put the files 2.000 s apart" in caplog.text


def test_partners_who_lose_different_trials_pair_by_identity(tmp_path):
    for name, lost in (("a", 4), ("b", 20)):
        raw = make_raw(numbered(ONSETS, 90, seed=lost))
        raw.annotations.append(ONSETS[lost - 1] + 0.1, 0.1, "BAD_cough")
        save(raw, tmp_path / f"{name}_raw.fif")
    study = write_study(tmp_path, PAIR, {"onset": ONSETS}, synchronized=True, **UNCLEANED)
    table = features(study).set_index("trial")
    assert list(table.index) == trial_numbers(table) == [k for k in ALL if k != 4]
    assert np.isnan(table.loc[20, OBSERVED])
    assert trial_numbers(table.drop(20), OBSERVED) == [k for k in ALL if k not in (4, 20)]
    assert [entry["what"] for entry in load(study, "observer").excluded] == [
        "dyad d1, session 1, person A, as deceiver: trial 4",
        "dyad d1, session 1, person B, as observer: trial 20",
    ]


def test_the_clock_is_the_only_deceivers_even_if_listed_second(tmp_path):
    pair(tmp_path, ONSETS + 2)
    study = write_study(tmp_path, PAIR, {"onset": ONSETS + 2, "deceiver": "B"}, **UNCLEANED)
    table = features(study)
    assert trial_numbers(table) == trial_numbers(table, OBSERVED) == ALL


def test_a_trigger_missing_against_the_log_loses_only_its_trial(tmp_path):
    markers = [(time, "Stimulus/S  7") for time in (*np.delete(ONSETS, 10), 1.0)]
    record(tmp_path / "a_raw.fif", ONSETS, markers)
    logged = 5000 + ONSETS * 1.000012
    log = {"onset": logged, "label": LABELS, "response": logged + 1}
    study = write_study(tmp_path, PAIR[:1], log, markers={"onset": 7}, **UNCLEANED)
    table = features(study)
    assert table["trial"].tolist() == trial_numbers(table) == [k for k in ALL if k != 11]
    assert table["label"].tolist() == list(np.delete(LABELS, 10))
    assert table["response"].tolist() == pytest.approx(np.delete(ONSETS, 10) + 1, abs=1e-3)
    assert "no marker matches it" in load(study).excluded[0]["reason"]


def test_another_sessions_log_is_refused(tmp_path):
    record(tmp_path / "a_raw.fif", ONSETS)
    study = write_study(tmp_path, PAIR[:1], {"onset": irregular(30, 9)}, markers={"onset": "go"})
    with pytest.raises(InputError, match=r"does not match the markers in a_raw.fif"):
        features(study)


def test_markers_alone_give_trials_that_keep_their_numbers(tmp_path):
    markers = [(time, "go") for time in ONSETS]
    markers += [mark for k, mark in enumerate(zip(ONSETS + 1, LABELS, strict=True), 1) if k != 11]
    record(tmp_path / "a_raw.fif", ONSETS, markers)
    record(tmp_path / "b_raw.fif", ONSETS + 1)
    rows = [PAIR[1] | {"role": "observer"}, PAIR[0] | {"role": "deceiver"}]
    rules = {"onset": "go", "lie": "lie", "truth": "truth"}
    study = write_study(tmp_path, rows, markers=rules, **UNCLEANED)
    table = features(study)
    assert table["trial"].tolist() == trial_numbers(table, OBSERVED) == [k for k in ALL if k != 11]
    assert table["label"].tolist() == list(np.delete(LABELS, 10))
    assert load(study).excluded[0]["what"] == "dyad d1, session 1: trial 11"
    with pytest.raises(InputError, match="nothing says who deceives"):
        features(write_study(tmp_path, PAIR, markers=rules))


def test_triggers_on_adjacent_samples_survive_downsampling(tmp_path):
    trigger = np.zeros((1, 20_000))
    trigger[0, [5000, 5001, 5002, 9000]] = 1, 2, 1, 2
    data = np.vstack([noise(6, 20, 1000), trigger])
    save(
        make_raw(data, [*CAP, "STI 014"], 1000, types=["eeg"] * 6 + ["stim"]),
        tmp_path / "a_raw.fif",
    )
    settings = UNCLEANED | {"preprocess": {"resample": 100, "ica": False}}
    table = features(write_study(tmp_path, PAIR[:1], markers={"lie": 1, "truth": 2}, **settings))
    assert table["onset"].tolist() == [5, 5.001, 5.002, 9]
    assert table["label"].tolist() == ["lie", "truth", "lie", "truth"]


def test_runs_have_their_own_clocks_and_share_trial_numbers(tmp_path):
    rows = []
    for run, lead in ((2, 1.0), (10, 4.0)):
        for person, shift in (("A", 0), ("B", lead)):
            name = record(
                tmp_path / f"{chr(ord(person) + run * 2)}_raw.fif", ONSETS[:9] + shift
            ).name
            rows.insert(0, {"person": person, "run": run, "file": name})
    trials = {"onset": np.tile(ONSETS[:9], 2), "run": [10] * 9 + [2] * 9}
    table = features(write_study(tmp_path, rows, trials, **UNCLEANED))
    assert table["run"].tolist() == ["2"] * 9 + ["10"] * 9
    assert table["trial"].tolist() == ALL[:18]
    assert trial_numbers(table) == trial_numbers(table, OBSERVED) == ALL[:9] * 2


def test_xdf_streams_are_aligned_by_their_time_stamps(tmp_path):
    streams = [("game", 0, 500 + ONSETS, LABELS)]
    for name, start, rate in (("left", 500, 100), ("right", 497.3, 100.4)):
        samples = 1e6 * numbered(ONSETS + 500 - start, 90, rate, seed=len(name)).T
        streams.append((name, 100, start + np.arange(len(samples)) / rate, samples))
    write_xdf(tmp_path / "game.xdf", streams)
    rows = [
        {"person": "A", "file": "game.xdf", "stream": "left", "role": "deceiver"},
        {"person": "B", "file": "game.xdf", "stream": "right", "role": "observer"},
    ]
    rules = {"lie": "lie", "truth": "truth"}
    table = features(write_study(tmp_path, rows, markers=rules, **UNCLEANED))
    assert trial_numbers(table) == trial_numbers(table, OBSERVED) == ALL
    assert table["label"].tolist() == list(LABELS)


def test_epochs_lock_to_any_time_column(tmp_path):
    record(tmp_path / "a_raw.fif", ONSETS)
    trials = pd.DataFrame({"onset": ONSETS - 0.9, "response": ONSETS - 0.5, "rt": 0.4})
    trials.loc[2, "response"] = np.nan
    study = write_study(tmp_path, PAIR[:1], trials, **UNCLEANED)
    epoch = {"lock": "Response", "tmin": 0.5, "tmax": 1.0}
    assert trial_numbers(features(study, epoch=epoch)) == [k for k in ALL if k != 3]
    with pytest.raises(InputError, match="If it is a latency, add the onset"):
        features(study, epoch={"lock": "rt"})
    with pytest.raises(InputError, match="Did you mean 'response'"):
        features(study, epoch={"lock": "respons"})


def test_a_microphone_times_the_answers_that_epochs_lock_to(tmp_path):
    voice = noise(1, 90, seed=5)
    for start in np.rint(100 * ONSETS).astype(int):
        voice[0, start : start + 40] = 1e-3 * np.resize([1, -1], 40)
    save(make_raw(np.vstack([numbered(ONSETS, 90), voice]), [*CAP, "Mic"]), tmp_path / "a_raw.fif")
    onsets = ONSETS - np.resize([0.3, 0.8], 30)
    study = write_study(
        tmp_path, PAIR[:1], {"onset": onsets}, answers={"channel": "mic"}, **UNCLEANED
    )
    table = features(study, epoch={"lock": "response_start", "tmax": 0.5})
    assert table["response_start"].tolist() == pytest.approx(ONSETS, abs=0.011)
    assert table["response_end"].tolist() == pytest.approx(ONSETS + 0.4, abs=0.011)
    assert trial_numbers(table) == ALL
    with pytest.raises(InputError, match=r"has no channel 'Voice'.*Mic"):
        features(study, answers={"channel": "Voice"})


def test_an_epoch_that_runs_into_the_next_trial_is_reported(tmp_path):
    record(tmp_path / "a_raw.fif", REGULAR)
    trials = {"onset": REGULAR, "response": REGULAR + np.resize([0.5, 1.5], 30)}
    epoch = {"epoch": {"lock": "response", "tmax": 1.5}}
    [note] = load(write_study(tmp_path, PAIR[:1], trials, **UNCLEANED | epoch)).notes
    assert "14 of 30 epochs run into the next trial, by up to 0.50 s" in note
    assert "lower epoch.tmax to 1." in note


def test_onsets_in_milliseconds_are_refused(tmp_path):
    record(tmp_path / "a_raw.fif", ONSETS)
    with pytest.raises(InputError, match=r"lasts 90.0 s.*not milliseconds"):
        features(write_study(tmp_path, PAIR[:1], {"onset": ONSETS * 1000}))


def test_losses_are_reported_by_class(tmp_path):
    data = noise(6, 90)
    data[0, np.rint(100 * ONSETS[:20:2]).astype(int) + 9] = 2e-3
    save(make_raw(data), tmp_path / "a_raw.fif")
    table = load(
        write_study(tmp_path, PAIR[:1], {"onset": ONSETS}, **UNCLEANED | {"reject": "auto"})
    )
    assert table.quality.loc[0, ["lies_kept", "truths_kept"]].tolist() == [5, 15]
    assert "gross artefact, such as Fp1" in table.excluded[0]["reason"]
    assert "(10 lies, 0 truths)" in table.excluded[0]["reason"]
    assert "Losses differ by class (p < .01): 10 of 15 lies and 0 of 15" in table.notes[0]
