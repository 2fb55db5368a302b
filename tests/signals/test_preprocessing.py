import json
import logging

import mne
import numpy as np
import pandas as pd
import pytest
from scipy import signal

import dyadecode
from dyadecode import InputError
from dyadecode.datasets.simulation.background import Cap, background, channel_names
from dyadecode.eeg.preprocessing import clean
from dyadecode.eeg.preprocessing.ica import fit_components
from dyadecode.eeg.preprocessing.segments import sample_segments
from dyadecode.eeg.rejection import rejection_reasons
from dyadecode.study.signal_settings import PreprocessSettings

STEPS_OFF = dict.fromkeys(PreprocessSettings.model_fields, False)


@pytest.fixture(autouse=True)
def quiet_mne():
    with mne.use_log_level("error"):
        yield


def simulated(channels=16, seconds=60, sfreq=250.0, seed=0, line_freq=50.0):
    cap = Cap(channel_names(channels), sfreq)
    data = background(np.random.default_rng(seed), cap, round(seconds * sfreq), line_freq=line_freq)
    return mne.io.RawArray(data, mne.create_info(cap.ch_names, sfreq, "eeg"))


def cleaned(raw, **settings):
    return clean(raw.copy(), PreprocessSettings(**settings))


def power(raw, channel, low, high):
    sfreq = raw.info["sfreq"]
    frequencies, density = signal.welch(raw.get_data(channel)[0], sfreq, nperseg=2 * round(sfreq))
    return density[(frequencies >= low) & (frequencies <= high)].mean()


def removed(record, kind):
    return [part["channel"] for part in record["removed_components"] if part["kind"] == kind]


@pytest.mark.parametrize("eog", ["typed", "left as EEG", "absent"])
def test_real_blinks_go_and_alpha_stays(shared, eog):
    raw = mne.io.read_raw(shared / "eeg/eeglab_sample/eeglab_data.set", preload=True)
    if eog == "typed":
        raw.set_channel_types({"EOG1": "eog", "EOG2": "eog"})
    elif eog == "absent":
        raw.drop_channels(["EOG1", "EOG2"])
    forehead = raw.copy().filter(1, 40).get_data("FPz")[0]
    blinks, _ = signal.find_peaks(forehead, height=150e-6, distance=64)
    # The same filters and reference, so that only ICA earns the credit.
    before, after = dyadecode.preprocess(raw, ica=False), dyadecode.preprocess(raw)

    def mean_blink(recording):
        return np.ptp(recording.get_data("FPz")[0][blinks[:, None] + np.arange(-64, 65)].mean(0))

    assert len(blinks) == 14
    assert mean_blink(after) < 0.2 * mean_blink(before)
    assert power(after, "Oz", 8, 12) == pytest.approx(power(before, "Oz", 8, 12), rel=0.05)


def test_real_five_channel_recordings_skip_ica_and_keep_most_trials(shared):
    kept = []
    for path in sorted((shared / "eeg/liewaves/Raw").glob("*.csv")):
        table = pd.read_csv(path)
        info = mne.create_info([name.removeprefix("EEG.") for name in table], 128.0, "eeg")
        raw, record = cleaned(mne.io.RawArray(table.to_numpy().T * 1e-6, info))
        assert "needs 7 independent channels, and there are 5" in record["adapted"]["ica"]
        epochs = raw.get_data().reshape(5, 25, 384).transpose(1, 0, 2)
        kept.append(rejection_reasons(epochs, raw.ch_names).count(None) / 25)
    assert len(kept) == 54
    assert np.mean(kept) >= 0.8 and min(kept) > 0.5


def test_defaults_remove_eyes_muscles_and_mains_and_leave_the_input_alone():
    raw = simulated(32, 120, 500.0)
    original = raw.get_data()
    after, record = cleaned(raw)
    before = dyadecode.preprocess(raw, ica=False, notch=False)
    np.testing.assert_array_equal(raw.get_data(), original)
    assert (record["sfreq"], record["notch"], record["bad_channels"]) == (250, 50, [])
    assert set(removed(record, "eye")) <= {"Fp1", "Fp2"} and removed(record, "eye")
    assert sorted(removed(record, "muscle")) == ["T7", "T8"]
    assert power(after, "Fp1", 1, 4) < 0.2 * power(before, "Fp1", 1, 4)
    assert power(after, "T7", 35, 45) < 0.6 * power(before, "T7", 35, 45)
    assert power(after, "Cz", 49.5, 50.5) < 0.01 * power(before, "Cz", 49.5, 50.5)
    assert power(after, "Oz", 8, 13) == pytest.approx(power(before, "Oz", 8, 13), rel=0.1)
    assert np.abs(after.get_data().mean(axis=0)).max() < 1e-15
    assert json.loads(json.dumps(record, allow_nan=False)) == record


def test_nothing_is_removed_from_eeg_without_artefacts():
    cap, rng = Cap(channel_names(20), 250.0), np.random.default_rng(0)
    mixing = np.column_stack([cap.patch(name, 0.06) for name in cap.ch_names])
    data = 5e-6 * mixing @ cap.pink(rng, 20, 30_000, 1.3)
    _, record = cleaned(mne.io.RawArray(data, mne.create_info(cap.ch_names, 250.0, "eeg")))
    assert record["n_components"] and not record["removed_components"]
    assert not record["bad_channels"]
    assert "spectrum shows none" in record["adapted"]["notch"]


def test_blinks_are_found_on_a_numbered_cap_without_positions():
    raw = simulated(seconds=120)
    raw.rename_channels({name: f"Ch{number}" for number, name in enumerate(raw.ch_names, 1)})
    after, before = dyadecode.preprocess(raw), dyadecode.preprocess(raw, ica=False)
    assert power(after, "Ch4", 1, 4) < 0.2 * power(before, "Ch4", 1, 4)


def test_merged_linear_steps_equal_mne_taken_one_by_one():
    raw = simulated(sfreq=500.0, seconds=30).set_montage("easycap-M1")
    raw.info["bads"] = ["C3"]
    ours = dyadecode.preprocess(raw, ica=False)
    theirs = raw.copy().filter(1, 45).notch_filter(50, notch_widths=1, trans_bandwidth=2)
    theirs.interpolate_bads(origin="auto").set_eeg_reference("average").resample(250)
    difference = (ours.get_data() - theirs.get_data())[:, 500:-500]
    assert np.abs(difference).max() < 0.01 * theirs.get_data().std()


def test_channel_order_changes_nothing():
    raw = simulated()
    shuffled = raw.copy().reorder_channels(raw.ch_names[::-1])
    one, two = (dyadecode.preprocess(each).get_data(raw.ch_names) for each in (raw, shuffled))
    np.testing.assert_allclose(one, two, atol=1e-12)


def test_false_switches_every_step_off():
    raw = simulated(seconds=10, sfreq=500.0)
    np.testing.assert_array_equal(dyadecode.preprocess(raw, **STEPS_OFF).get_data(), raw.get_data())


def test_a_named_reference_is_subtracted():
    raw = simulated(seconds=5)
    found = dyadecode.preprocess(raw, **STEPS_OFF | {"reference": ["t7", "T8"]})
    expected = raw.copy().set_eeg_reference(["T7", "T8"])
    np.testing.assert_allclose(found.get_data(), expected.get_data(), atol=1e-15)


def test_flat_noisy_empty_and_marked_channels_are_interpolated():
    raw = simulated(32)
    healthy = dyadecode.preprocess(raw, ica=False)
    raw.apply_function(lambda data: 0 * data + 1e-3, "C3")
    raw.apply_function(lambda data: np.random.default_rng(1).normal(0, 3e-4, data.shape), "P4")
    raw.apply_function(lambda data: data * np.nan, "FC2")
    raw.info["bads"] = ["F3"]
    after, record = cleaned(raw, ica=False)
    assert record["bad_channels"] == ["C3", "F3", "FC2", "P4"]
    assert record["bad_reasons"]["C3"] == "flat" and "missing" in record["bad_reasons"]["FC2"]
    assert after.info["bads"] == []
    for name in record["bad_channels"]:
        assert np.corrcoef(after.get_data(name), healthy.get_data(name))[0, 1] > 0.8


def test_a_bad_channel_without_a_position_stays_marked_and_out_of_the_reference():
    raw = simulated()
    raw.rename_channels({name: f"Ch{number}" for number, name in enumerate(raw.ch_names, 1)})
    raw.apply_function(lambda data: np.random.default_rng(1).normal(0, 1e-3, data.shape), "Ch2")
    after, record = cleaned(raw, ica=False)
    assert after.info["bads"] == record["unrepaired_channels"] == ["Ch2"]
    assert after.get_data("Ch1").std() < 30e-6


def test_a_gap_is_annotated_and_does_not_spread():
    data = simulated().get_data()
    data[2, 5000:5250] = np.nan
    raw = mne.io.RawArray(data, simulated(seconds=1).info, first_samp=1000)
    after = dyadecode.preprocess(raw)
    (gap,) = after.annotations
    assert np.isfinite(after.get_data()).all()
    assert (gap["onset"] - after.first_time, gap["duration"]) == pytest.approx((20, 1))


@pytest.mark.parametrize("loss", ["average reference", "interpolation", "both", "bridge"])
@pytest.mark.parametrize("resolution", [1e-12, 1e-7])
def test_components_are_capped_at_the_rank_and_removing_none_changes_nothing(loss, resolution):
    raw = simulated(10).set_montage("easycap-M1")
    if loss in ("interpolation", "both"):
        raw.info["bads"] = ["Cz"]
        raw.interpolate_bads(origin=(0, 0, 0.04))
    if loss in ("average reference", "both"):
        raw.set_eeg_reference("average")
    if loss == "bridge":
        raw.apply_function(lambda data: raw.get_data("O1")[0], "O2")
    # EDF and BrainVision round to steps of about 0.1 µV, which hides the lost dimension.
    raw.apply_function(lambda data: np.round(data / resolution) * resolution)
    _, record = cleaned(raw)
    assert record["rank"] == record["n_components"] == (8 if loss == "both" else 9)
    components, _ = fit_components(sample_segments(raw, np.arange(10), 60), 250.0)
    np.testing.assert_array_equal(components.removal([]), np.eye(10))


@pytest.mark.parametrize(
    ("sfreq", "line_freq", "high", "notch"),
    [(64, 50, 28.8, None), (100, 50, 45, None), (100, 60, 45, None), (128, 60, 45, 60)],
)
@pytest.mark.parametrize("declared", [False, True])
def test_defaults_adapt_to_a_low_rate_and_say_so(sfreq, line_freq, high, notch, declared):
    raw = simulated(5, 30, float(sfreq), line_freq=line_freq)
    raw.info["line_freq"] = line_freq if declared else None
    after, record = cleaned(raw)
    assert (after.info["sfreq"], record["bandpass"], record["notch"]) == (sfreq, [1, high], notch)
    assert ("bandpass" in record["adapted"]) == (high < 45)
    assert ("notch" in record["adapted"]) == (notch is None)


def test_mains_is_removed_before_downsampling_past_it():
    raw = simulated(5, 30, 500.0, line_freq=60.0)
    after, record = cleaned(raw, resample=100)
    assert (after.info["sfreq"], record["notch"]) == (100, 60)
    assert power(after, "Cz", 39.5, 40.5) < 2 * power(after, "Cz", 36, 38)


def test_what_was_skipped_is_logged(caplog):
    with caplog.at_level(logging.INFO, "dyadecode"):
        dyadecode.preprocess(simulated(2, 20, 64.0))
    for words in ("upper edge lowered", "notch: skipped", "ica: skipped", "reference: skipped"):
        assert words in caplog.text


def test_triggers_that_downsampling_merges_are_reported(caplog):
    raw = simulated(3, 10, 1000.0)
    codes = np.zeros((1, raw.n_times))
    codes[0, 3000:3002] = 1, 2
    raw.add_channels([mne.io.RawArray(codes, mne.create_info(["STI"], 1000.0, "stim"))])
    dyadecode.preprocess(raw, resample=100)
    assert "merged 1 of 2 triggers" in caplog.text


@pytest.mark.parametrize(
    ("sfreq", "settings", "message"),
    [
        (100, {"notch": 50}, "A 50 Hz notch needs a sampling rate above 103 Hz"),
        (100, {"notch": 60}, "the recording has 100 Hz"),
        (64, {"bandpass": (1, 45)}, "A band edge at 45 Hz needs a sampling rate above 90 Hz"),
        (250, {"bandpass": (1, 45), "resample": 64}, "`resample` is 64 Hz"),
        (250, {"bandpass": (45, 1)}, "must be below the upper"),
        (250, {"bandpass": 45}, "two edges"),
        (250, {"resample": -1}, "a positive number of Hz"),
        (250, {"reference": "Czz"}, "not among the EEG channels"),
        (250, {"bandpas": False}, "Did you mean 'bandpass'"),
    ],
)
def test_an_explicit_setting_that_cannot_apply_is_an_error(sfreq, settings, message):
    with pytest.raises(InputError, match=message):
        dyadecode.preprocess(simulated(5, 5, float(sfreq)), **settings)


def test_two_heads_and_dead_caps_are_refused():
    raw = simulated(8, 5)
    names = [f"{head}_{name}" for head in "AB" for name in channel_names(4)]
    with pytest.raises(InputError, match="two caps"):
        dyadecode.preprocess(mne.io.RawArray(raw.get_data(), mne.create_info(names, 250.0, "eeg")))
    with pytest.raises(InputError, match="8 of 8 EEG channels are bad"):
        dyadecode.preprocess(raw.apply_function(lambda data: 0 * data))
