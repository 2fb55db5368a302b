import logging

import antropy
import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import dyadecode
from dyadecode import InputError
from dyadecode.eeg.features import compute_features, window_starts
from dyadecode.study.signal_settings import ANTROPY_FEATURES, BANDS, FEATURE_NAMES

FOUR = ["skewness", "kurtosis", "zero_crossings", "sample_entropy"]


def smooth_noise(*shape, seed=0):
    """In µV, and smooth enough for templates to match."""
    return 10 * signal.lfilter([1], [1, -0.8], np.random.default_rng(seed).normal(size=shape))


def measure(windows, features, sfreq=250.0):
    """Treat each row as one whole window, and return each feature's values."""
    length = windows.shape[1] / sfreq
    found = compute_features(
        windows[:, None] * 1e-6, sfreq, features=features, length=length, overlap=0
    )
    return dict(zip(found.features, found.values[:, 0, :, 0].T, strict=True)), found.notes


def make_epochs(names=("Fz", "Cz", "Pz"), n_times=250, types="eeg"):
    data = 1e-6 * smooth_noise(5, len(names), n_times)
    return mne.EpochsArray(data, mne.create_info(list(names), 250.0, types), verbose="error")


def entropy_by_rule(window):
    value, n = antropy.sample_entropy(window), len(window)
    return value if np.isfinite(value) else np.log((n - 2) * (n - 3) / 2)


def test_statistics_equal_scipy_and_antropy():
    windows = smooth_noise(200, 125) + 40
    found, _ = measure(windows, [*FOUR, "mean", "variance"])
    expected = {
        "skewness": stats.skew(windows, axis=1),
        "kurtosis": stats.kurtosis(windows, axis=1),
        "zero_crossings": antropy.num_zerocross(windows - windows.mean(axis=1, keepdims=True)),
        "sample_entropy": [antropy.sample_entropy(window) for window in windows],
        "mean": windows.mean(axis=1),
        "variance": windows.var(axis=1),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-6, atol=1e-6, err_msg=name)


# The kernel works on words of 32 samples that advance by 30, and on 64 windows at a time.
@pytest.mark.parametrize("n_samples", [4, 5, 17, 31, 32, 33, 34, 50, 62, 63, 64, 125, 501])
def test_sample_entropy_at_every_seam_of_the_kernel(n_samples):
    windows = smooth_noise(67, n_samples, seed=n_samples)
    found, _ = measure(windows, ["sample_entropy"])
    np.testing.assert_allclose(found["sample_entropy"], list(map(entropy_by_rule, windows)), 1e-6)


@given(
    n_samples=st.integers(4, 200),
    seed=st.integers(0, 1000),
    spike=st.sampled_from([0, 1e2, 1e5]),
    step=st.sampled_from([1e-6, 0.5, 5.0]),
)
def test_sample_entropy_with_spikes_and_coarse_converters(n_samples, seed, spike, step):
    windows = np.round(smooth_noise(3, n_samples, seed=seed) / step) * step
    windows[:, seed % n_samples] += spike + 1
    found, _ = measure(windows, ["sample_entropy"])
    np.testing.assert_allclose(
        found["sample_entropy"], list(map(entropy_by_rule, windows)), 1e-6, 1e-6
    )


@given(gain=st.floats(1e-3, 1e3), offset=st.floats(-3e5, 3e5))
def test_shape_statistics_ignore_gain_and_offset(gain, offset):
    windows = smooth_noise(8, 125)
    plain, moved = (measure(each, FOUR)[0] for each in (windows, gain * windows + offset))
    for name in FOUR:
        np.testing.assert_allclose(moved[name], plain[name], atol=1e-5)


@pytest.mark.parametrize(("sfreq", "n_samples"), [(250.0, 125), (128.0, 64), (100.0, 50)])
def test_band_power_equals_scipy(sfreq, n_samples):
    windows = smooth_noise(20, n_samples)
    found, _ = measure(windows, ["band_power"], sfreq)
    frequencies, power = signal.periodogram(windows, sfreq, "hann")
    assert list(found) == list(BANDS)
    for band, (low, high) in BANDS.items():
        inside = (frequencies >= low) & (frequencies < high)
        np.testing.assert_allclose(found[band], np.log(power[:, inside].mean(axis=1)), atol=1e-5)


def test_named_measures_equal_antropy():
    windows = smooth_noise(3, 125)
    found, _ = measure(windows, ANTROPY_FEATURES)
    for index, window in enumerate(windows):
        expected = [
            *antropy.hjorth_params(window),
            antropy.perm_entropy(window),
            antropy.spectral_entropy(window, 250),
            antropy.svd_entropy(window),
            antropy.app_entropy(window),
            antropy.lziv_complexity(window > np.median(window), normalize=True),
            antropy.petrosian_fd(window),
            antropy.katz_fd(window),
            antropy.higuchi_fd(window),
            antropy.detrended_fluctuation(window),
        ]
        np.testing.assert_allclose([found[n][index] for n in ANTROPY_FEATURES], expected, 1e-5)


def test_a_short_window_without_matches_gets_the_bound_and_is_counted():
    windows = smooth_noise(100, 17)
    undefined = ~np.isfinite([antropy.sample_entropy(window) for window in windows])
    found, notes = measure(windows, ["sample_entropy"])
    assert undefined.sum() > 50
    np.testing.assert_allclose(found["sample_entropy"][undefined], np.log(15 * 14 / 2), 1e-6)
    assert f"{undefined.sum()} of 100 windows have no matching template" in notes[0]


@pytest.mark.parametrize("with_others", [False, True])
def test_flat_windows_give_zeros_and_finite_values_and_are_counted(with_others):
    flat = np.full((3, 125), [[0], [0.1], [259_000.7]])
    windows = np.vstack([flat, smooth_noise(int(with_others), 125)])
    found, notes = measure(windows, FEATURE_NAMES)
    assert all(np.isfinite(values).all() for values in found.values())
    assert all((found[name][:3] == 0).all() for name in FOUR)
    assert f"3 of {len(windows)} windows are flat." in notes


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_samples_that_are_not_numbers_are_refused(value):
    windows = smooth_noise(2, 125)
    windows[1, 7] = value
    with pytest.raises(InputError, match="NaN or infinite samples"):
        measure(windows, FOUR)


def test_windows_start_on_the_documented_samples():
    assert window_starts(750, 250.0, 0.5, 0.025).tolist() == [0, 119, 238, 356, 475, 594]
    assert window_starts(150, 100.0, 0.5, 0.025).tolist() == [0, 48, 95]
    assert len(window_starts(3000, 200.0, 0.5, 0.025)) == 31


@given(
    sfreq=st.sampled_from([64.0, 100.0, 128.0, 250.0, 1000.0]),
    n_times=st.integers(500, 4000),
    overlap=st.floats(0, 0.48),
)
def test_every_whole_window_counts_and_no_other(sfreq, n_times, overlap):
    starts, step = window_starts(n_times, sfreq, 0.5, overlap), (0.5 - overlap) * sfreq
    assert np.abs(starts - step * np.arange(len(starts))).max() <= 0.5 + 1e-5
    assert starts[-1] <= n_times - round(0.5 * sfreq) < int(len(starts) * step + 0.5 + 1e-6)


def test_the_table_names_each_value_and_follows_dropped_epochs():
    epochs = make_epochs(["EEG FP1", "cz", "VEOG", "Pz"], types=["eeg", "eeg", "eog", "eeg"])
    epochs.info["bads"] = ["Pz"]
    epochs.drop([1], verbose="error")
    before = epochs.get_data()
    table = dyadecode.window_features(epochs)
    assert table.shape == (4, 2 * 9 * 2)
    assert table.index.tolist() == [0, 2, 3, 4]
    assert {"x_Fp1_sample_entropy_w0", "x_Cz_gamma_w1"} <= set(table)
    np.testing.assert_allclose(table["x_Cz_mean_w1"], before[:, 1, 119:244].mean(1) * 1e6, 1e-5)
    np.testing.assert_array_equal(epochs.get_data(), before)


def test_channel_order_changes_no_value():
    epochs = make_epochs()
    table = dyadecode.window_features(epochs)
    reordered = dyadecode.window_features(epochs.copy().reorder_channels(["Pz", "Fz", "Cz"]))
    np.testing.assert_array_equal(reordered[table.columns], table)


def test_a_users_function_gets_microvolts_and_cannot_spoil_other_features():
    def span(window):
        window.sort()
        return window[-1] - window[0]

    epochs = make_epochs()
    table = dyadecode.window_features(epochs, [span, {"first": lambda window: window[0]}, "mean"])
    data = epochs.get_data()[:, 0, :125] * 1e6
    np.testing.assert_allclose(table["x_Fz_span_w0"], np.ptp(data, axis=1), 1e-6)
    np.testing.assert_allclose(table["x_Fz_first_w0"], data[:, 0], 1e-6)


def test_a_band_that_a_window_cannot_resolve_is_left_out_and_logged(caplog):
    with caplog.at_level(logging.INFO, "dyadecode"):
        table = dyadecode.window_features(make_epochs(), "band_power", length=0.1, overlap=0)
    assert "x_Fz_alpha_w0" in table and "x_Fz_theta_w0" not in table
    assert "theta (4-8 Hz) holds no frequency" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["skewnes"]}, "Did you mean 'skewness'"),
        ({"features": []}, "list at least one"),
        ({"features": [lambda window: 0]}, "needs a name of its own"),
        ({"features": {"mean": np.mean}}, "needs a name of its own"),
        ({"features": {"odd": lambda window: np.nan}}, "one finite number"),
        ({"features": {"odd": lambda window: window[:2]}}, r"shape \(2,\)"),
        ({"features": {"odd": lambda window: "high"}}, "one finite number"),
        ({"features": {"odd": lambda window: 1e300}}, "one finite number"),
        ({"features": [3]}, "a name or a function"),
        ({"features": "theta", "length": 0.1}, "holds no frequency"),
        ({"features": "higuchi_fd", "length": 0.06}, "needs 21 samples"),
        ({"length": 2}, "does not fit in an epoch of 1 s"),
        ({"length": 0.01, "overlap": 0}, "holds 2 samples"),
        ({"overlap": 25}, "both are in seconds"),
        ({"overlap": 0.499}, "less than one sample"),
    ],
)
def test_impossible_requests_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        dyadecode.window_features(make_epochs(), **options)
