import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.signal import hilbert
from support.recordings import CAP, UNCLEANED, irregular, make_raw, noise, save, write_study

from dyadecode import InputError, features
from dyadecode.pipeline.epochs import paired_sessions
from dyadecode.study.study import open_study

ONSETS = irregular(8)
TRIALS = {"onset": ONSETS}
A, B = noise(6, 30, seed=1), noise(6, 30, seed=2)
REFERENCED = UNCLEANED | {"preprocess": {"ica": False, "bad_channels": False}}


def two_files(folder, first=None, second=None, **manifest):
    save(first or make_raw(A), folder / "a_raw.fif")
    save(second or make_raw(B), folder / "b_raw.fif")
    rows = [{"person": "A", "file": "a_raw.fif"}, {"person": "B", "file": "b_raw.fif"}]
    return write_study(folder, rows, TRIALS, **REFERENCED | {"synchronized": True} | manifest)


def one_file(folder, spellings, patterns=None, data=(A, B), **manifest):
    names = [spelling.replace("*", name) for spelling in spellings for name in CAP]
    save(make_raw(np.vstack(data), names), folder / "pair_raw.fif")
    rows = [
        {"person": person, "file": "pair_raw.fif", "channels": pattern}
        for person, pattern in zip("AB", patterns or spellings, strict=True)
    ]
    return write_study(folder, rows, TRIALS, **REFERENCED | manifest)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return features(two_files(tmp_path_factory.mktemp("apart")), brain="both")


@pytest.mark.parametrize(
    ("spellings", "patterns"),
    [
        (("*-0", "*-1"), None),
        (("*S1", "*S2"), None),
        (("1-*", "2-*"), None),
        (("EEG A_*", "EEG B_*"), ("A_*", "B_*")),
        (("*", "*_2"), ("not *_2", "*_2")),
    ],
)
def test_two_heads_in_one_file_equal_two_files(tmp_path, expected, spellings, patterns):
    pd.testing.assert_frame_equal(features(one_file(tmp_path, spellings, patterns)), expected)


def test_each_head_is_referenced_alone(tmp_path):
    heads = [head + 3 * noise(1, 30, seed=seed) for seed, head in enumerate((A, B), 5)]
    [pair] = paired_sessions(open_study(one_file(tmp_path, ("A_*", "B_*"), data=heads)))
    epochs = pair.load()

    def locking(one, two):
        return abs(np.exp(1j * np.angle(hilbert(one) / hilbert(two))).mean())

    joint = np.vstack(heads) - np.vstack(heads).mean(axis=0)
    assert locking(joint[:6], joint[6:]) > 0.5
    assert locking(epochs.deceiver, epochs.observer) < 0.1


@pytest.mark.parametrize("brain", ["deceiver", "both"])
def test_a_channel_that_matches_both_people_is_refused(tmp_path, brain):
    study = one_file(tmp_path, ("*", "*_2"))
    with pytest.raises(InputError, match=r"Fp1_2.*match both person . \(\*.*not \*_2"):
        features(study, brain=brain)


def test_a_pattern_that_matches_nothing_names_the_file(tmp_path):
    with pytest.raises(InputError, match=r"pair_raw.fif.*person A.*matches none.*Fp1S1"):
        features(one_file(tmp_path, ("*S1", "*S2"), ("A_*", "B_*")))


def test_order_and_spelling_of_a_partners_channels_change_nothing(tmp_path, expected):
    second = make_raw(B[::-1], [f"EEG {name.upper()}." for name in CAP[::-1]])
    pd.testing.assert_frame_equal(features(two_files(tmp_path, second=second)), expected)


def test_a_copy_of_a_file_is_no_second_person(tmp_path):
    study = two_files(tmp_path)
    shutil.copy(tmp_path / "a_raw.fif", tmp_path / "b_raw.fif")
    with pytest.raises(InputError, match=r"b_raw.fif .*person B\) is a copy of .*a_raw.fif"):
        features(study)


def test_microvolts_read_as_volts_stop_until_the_unit_is_given(tmp_path, expected):
    study = two_files(tmp_path, make_raw(A * 1e6))
    with pytest.raises(InputError, match=r"a_raw.fif.*amplitude of (9\.\d+|10(\.\d)?) V.*unit: uV"):
        features(study)
    pd.testing.assert_frame_equal(features(study, unit="µV"), expected, atol=1e-4)


def test_mastoids_count_as_eeg_when_they_are_the_reference(tmp_path):
    raw = make_raw(np.vstack([A, B[:2]]), [*CAP, "M1", "M2"])
    steps = dict.fromkeys(("bandpass", "notch", "bad_channels", "ica"), False)
    study = two_files(tmp_path, raw, preprocess=steps | {"reference": ["M1", "M2"]})
    signal = 1e6 * (A[2] - B[:2].mean(axis=0))
    means = [signal[round(100 * onset) :][:50].mean() for onset in ONSETS]
    table = features(study, brain="deceiver")
    assert table["x_Cz_mean_w0"].tolist() == pytest.approx(means, abs=1e-4)


def alternating(folder, second, **manifest):
    study = two_files(folder, second=second, **manifest)
    trials = pd.read_csv(study / "trials.csv").assign(deceiver=list("AABB" * 2))
    trials.to_csv(study / "trials.csv", index=False)
    return study


def test_a_channel_that_someone_lacks_is_left_out_before_referencing(tmp_path, caplog):
    table = features(alternating(tmp_path, make_raw(B[:5], CAP[:5])))
    assert "Left out channel O2" in caplog.text
    own = table[[f"x_{name}_mean_w0" for name in CAP[:5]]]
    assert "x_O2_mean_w0" not in table
    assert own.sum(axis=1).abs().max() < 1e-4


def test_caps_without_names_in_common_are_refused(tmp_path):
    study = alternating(tmp_path, make_raw(B, [f"Ch{number}" for number in range(1, 7)]))
    with pytest.raises(InputError, match=r"Only 0 EEG channels.*Ch1.*rename"):
        features(study)
    renamed = {f"Ch{number}": name for number, name in enumerate(CAP, 1)}
    assert "x_obs_O2_mean_w0" in features(study, channels={"rename": renamed})


def test_recordings_at_different_rates_get_one(tmp_path, caplog):
    study = alternating(tmp_path, make_raw(noise(6, 30, 200), sfreq=200))
    assert len(features(study)) == 8
    assert "all are resampled to 100 Hz" in caplog.text
    with pytest.raises(InputError, match="features at different rates cannot be compared"):
        features(study, preprocess=False)


def test_an_impossible_setting_names_the_recording_before_any_cleaning(tmp_path):
    with pytest.raises(InputError, match=r"a_raw.fif.*60 Hz notch.*has 100 Hz"):
        features(two_files(tmp_path), preprocess={"notch": 60})
    assert not (tmp_path / "derivatives/dyadecode/cache/signals").exists()
