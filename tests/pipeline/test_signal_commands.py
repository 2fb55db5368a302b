import json

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
from support.recordings import CAP, UNCLEANED, irregular, make_raw, noise, save, write_study

from dyadecode import check, features, preprocess
from dyadecode.pipeline.table import load_features
from dyadecode.pipeline.waveforms import mean_waveforms
from dyadecode.study.study import open_study

ONSETS = irregular(8)
STARTS = np.rint(100 * ONSETS).astype(int)
PAIR = [{"person": "=A", "file": "a_raw.fif"}, {"person": "B_1", "file": "b_raw.fif"}]
TRIALS = {"onset": ONSETS, "deceiver": "=A"}


def head(seed):
    markers = [(onset + seed, "go") for onset in ONSETS]
    return make_raw(
        noise(7, 30, seed=seed), [*CAP, "VEOG"], markers=markers, types=["eeg"] * 6 + ["eog"]
    )


@pytest.fixture
def study(tmp_path):
    for seed, row in enumerate(PAIR):
        save(head(seed), tmp_path / row["file"])
    return write_study(tmp_path, PAIR, TRIALS, epoch={"tmax": 1})


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("dyadecode.report.figures.quality.quality_pages", lambda _: [])


def test_features_writes_the_table_and_its_quality_control(cli, study):
    outcome = cli("features", study, "--out", study / "out/table.csv")
    assert "Wrote 8 trials with 216 features" in outcome.stdout
    assert "0 of 4 lies and 0 of 4 truths were dropped" in outcome.stderr
    assert "All 2 recordings: notch: skipped" in outcome.stderr
    pd.testing.assert_frame_equal(features(study / "out/table.csv"), features(study))
    folder = study / "derivatives/dyadecode/quality"
    quality = pd.read_csv(folder / "quality.csv")
    assert quality["person"].tolist() == ["'=A", "B_1"]
    assert quality["offset"].tolist() == pytest.approx([0, 1])
    assert json.loads((folder / "quality.json").read_text())["recordings"][0]["spectrum_after"]
    assert list(folder.glob("*.png"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "trials.csv"], "one of the study's inputs"),
        (["--out", "table.json"], ".csv or .parquet"),
        (["--brain", "observr"], "Did you mean 'observer'"),
    ],
)
def test_features_refuses_bad_options(cli, study, monkeypatch, arguments, message):
    monkeypatch.chdir(study)
    outcome = cli("features", ".", *arguments)
    assert outcome.exit_code == 1
    assert message in outcome.stderr


def test_preprocess_writes_derivatives_that_mne_opens(cli, study, no_figures):
    assert cli("preprocess", study).exit_code == 0
    root = study / "derivatives/dyadecode"
    assert (
        json.loads((root / "dataset_description.json").read_text())["DatasetType"] == "derivative"
    )
    paths = mne_bids.find_matching_paths(root, extensions=".vhdr", descriptions="preproc")
    assert sorted((path.subject, path.acquisition) for path in paths) == [("A", "d1"), ("B1", "d1")]
    for seed, path in enumerate(sorted(paths, key=str)):
        raw = mne_bids.read_raw_bids(path, verbose="error")
        expected = preprocess(head(seed))
        np.testing.assert_allclose(raw.get_data(expected.ch_names), expected.get_data(), atol=1e-10)
        assert raw.get_channel_types("VEOG") == ["eog"]
        lies = raw.annotations.description == f"kept/{('deceiver', 'observer')[seed]}/lie"
        assert raw.annotations.onset[lies] == pytest.approx(ONSETS[::2] + seed)

    write_study(study, PAIR[:1], TRIALS, epoch={"tmax": 1})
    assert "from an earlier run: sub-B1" in cli("preprocess", study).stderr


def test_preprocess_keeps_epochs_as_epochs(cli, tmp_path, no_figures):
    events = np.column_stack([STARTS, 0 * STARTS, 0 * STARTS + 1])
    epochs = mne.Epochs(head(0), events, tmin=-0.2, tmax=0.8, baseline=None, verbose="error")
    epochs.save(tmp_path / "a-epo.fif", verbose="error")
    write_study(tmp_path, [{"person": "=A", "file": "a-epo.fif"}], TRIALS, **UNCLEANED)
    assert cli("preprocess", tmp_path, "--out", tmp_path / "clean").exit_code == 0
    [path] = tmp_path.glob("clean/sub-A/ses-1/eeg/*_epo.fif")
    written = mne.read_epochs(path, verbose="error")
    np.testing.assert_allclose(written.get_data(epochs.ch_names), epochs.get_data(), atol=1e-10)
    assert written.events[:, 0].tolist() == STARTS.tolist()


def test_preprocess_never_writes_into_another_dataset(cli, study):
    (study / "raw/sub-01").mkdir(parents=True)
    assert "holds another dataset" in cli("preprocess", study, "--out", study / "raw").stderr


def test_waveforms_are_each_labels_mean_epoch(study):
    opened = open_study(study, **UNCLEANED | {"epoch": {"tmin": -0.2, "tmax": 0.5}})
    chosen = load_features(opened).data.trials.iloc[2:]
    for shift, role in enumerate(("deceiver", "observer")):
        waves = mean_waveforms(opened, chosen, role)
        signal = 1e6 * head(shift).get_data(waves.ch_names)
        epochs = np.array([signal[:, start - 20 : start + 50] for start in STARTS + 100 * shift])
        np.testing.assert_allclose(waves.lie[0], epochs[2::2].mean(axis=0), atol=1e-4)
        np.testing.assert_allclose(waves.truth[0], epochs[3::2].mean(axis=0), atol=1e-4)
        assert waves.times[[0, 20]].tolist() == [-0.2, 0]


def test_peripheral_and_interbrain_columns_come_only_when_asked_for(study):
    opened = open_study(study)
    assert set(load_features(opened).data.columns["role"]) == {"deceiver"}
    data = load_features(opened, roles=("peripheral", "interbrain")).data
    assert set(data.columns["channel"][data.columns["role"] == "peripheral"]) == {"VEOG"}
    assert (data.columns["role"] == "interbrain").any()
    assert np.isfinite(data.X).all()


def test_inspection_lists_every_files_problem_without_cleaning(study):
    save(make_raw(1e6 * noise(6, 30)), study / "c_raw.fif")
    files = {"C": "c_raw.fif", "D": "gone.edf"}
    rows = PAIR + [{"dyad": name, "person": name, "file": file} for name, file in files.items()]
    trials = {
        "onset": [5, 9, 12, 29.5, 99, 5, 5],
        "dyad": [*["d1"] * 5, *files],
        "deceiver": [*["=A"] * 5, *files],
    }
    found = check(write_study(study, rows, trials))
    errors, warnings = found.errors, found.warnings
    for expected in ("typical amplitude", "does not exist", "trial 5: the onset lies outside"):
        assert any(expected in error for error in errors)
    assert any("trial 4: the epoch runs past an end" in warning for warning in warnings)
    assert not (study / "derivatives/dyadecode/cache/signals").exists()
