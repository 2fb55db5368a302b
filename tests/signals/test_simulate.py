"""Simulated games, and the whole way from their raw files to an answer."""

import mne
import numpy as np
import pandas as pd
import pytest
from scipy.signal import welch

import dyadecode
from dyadecode.datasets.simulation import planted_truth
from dyadecode.datasets.simulation.game import Game, play

TINY = {"dyads": 2, "trials": 8, "channels": 4, "sfreq": 64}
SMALL = {"trials": 64, "channels": 8, "sfreq": 128}


@pytest.mark.parametrize("signature", ["none", "universal", "person", "dyad"])
def test_from_raw_files_the_tests_find_what_was_planted_and_nothing_else(tmp_path, signature):
    study = dyadecode.simulate(tmp_path, signature=signature, **SMALL)
    expected = planted_truth(study)["expected"]
    for name in ("h1", "h2", "h3"):
        result = getattr(dyadecode, name)(study, permutations=199)
        assert (result.p <= 0.05) == expected[name], result.conclusion


def planted_wave(signature, dyad, seat):
    """Return what a signature adds to one person's epochs, signed by the label."""
    (trials, planted), (_, plain) = (
        play(Game(name, trials=40, channels=8, sfreq=64), dyad) for name in (signature, "none")
    )
    person = list(plain)[seat]
    own = trials[trials["deceiver"] == person]
    peaks = np.rint(64 * (own["onset"].to_numpy() + 0.3)).astype(int)
    return (planted[person] - plain[person])[:, peaks] * np.where(own["label"] == "lie", 1, -1)


def test_the_history_signature_is_the_dyads_and_grows():
    first, second = (planted_wave("history", 0, seat) for seat in (0, 1))
    assert np.corrcoef(first.mean(axis=1), second.mean(axis=1))[0, 1] > 0.9
    assert np.abs(first[:, 30:]).mean() > 5 * np.abs(first[:, :10]).mean()


def test_the_signal_has_what_real_eeg_has():
    game = Game("none")
    (trials, signals), names = play(game, 0), game.cap.ch_names
    signal = 1e6 * signals["d01a"]
    _, power = welch(signal, 250, nperseg=250, average="median")
    back, top, front = (names.index(name) for name in ("Oz", "Cz", "Fp1"))
    assert power[top, 2] > 10 * power[top, 35]
    assert power[back, 9:12].max() > 2 * power[back, 7]
    assert power[top, 50] > 10 * power[top, 45]
    swing = np.ptp(signal[:, : 250 * 280].reshape(16, -1, 250), axis=2)
    assert np.quantile(swing[front], 0.9) > 2 * np.median(swing[front])
    assert trials.groupby("deceiver")["block"].agg(["size", "nunique"]).eq([96, 4]).all(axis=None)


def test_a_seed_fixes_the_study_whatever_the_workers(cli, tmp_path):
    options = [word for name, value in TINY.items() for word in (f"--{name}", value)]
    outcome = cli("simulate", tmp_path / "a", "--seed", 3, "--jobs", 2, *options)
    assert outcome.stdout.startswith("Wrote a simulated study")
    for name, seed in (("b", 3), ("c", 4)):
        dyadecode.simulate(tmp_path / name, seed=seed, **TINY)
    a, b, c = (mne.io.read_raw(tmp_path / n / "eeg/d02b_raw.fif", verbose="error") for n in "abc")
    np.testing.assert_array_equal(a.get_data(), b.get_data())
    assert not np.allclose(a.get_data(), c.get_data(), atol=1e-6)
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / name / "trials.csv") for name in "ab"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--signature", "personal"], "Did you mean 'person'"),
        (["--design", "games"], "Did you mean 'game'"),
        (["--dyads", 0], "dyads must be from 1 to 500"),
        (["--seed", -1], "seed must be 0 or more"),
        (["--channels", 65], "1 to 64 channels"),
        (["--trials", 6], "cannot fill 4 blocks"),
        (["--effect", "nan"], "effect must be from 0 to 100"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(cli, tmp_path, options, message):
    outcome = cli("simulate", tmp_path / "study", *options)
    assert outcome.exit_code == 1
    assert message in outcome.stderr
    assert not (tmp_path / "study").exists()


def test_a_folder_in_use_is_never_overwritten(cli, tmp_path):
    (tmp_path / "trials.csv").write_text("mine")
    assert "not an empty folder" in cli("simulate", tmp_path).stderr
    assert (tmp_path / "trials.csv").read_text() == "mine"
