import tracemalloc

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dyadecode import DesignError, InputError
from dyadecode.eeg.reading import quiet
from dyadecode.eeg.synchrony import (
    MEASURES,
    channel_pairs,
    interbrain_features,
    trial_synchrony,
    usable_bands,
)
from dyadecode.eeg.synchrony.analytic import TRANSITION
from dyadecode.eeg.synchrony.mains import remove_mains
from dyadecode.study.signal_settings import BANDS

SFREQ = 250.0
HYPYP_MODES = ["plv", "coh", "imaginary_coh", "ccorr", "envelope_corr"]


def noise(seed, shape=(3, 4, 500)):
    return np.random.default_rng(seed).normal(0, 1e-5, shape)


def measure(a, b, pairs="all", bands=tuple(BANDS), sfreq=SFREQ):
    names = [f"c{number}" for number in range(a.shape[1])]
    return trial_synchrony(a, b, sfreq, pairs=channel_pairs(pairs, names, names), bands=bands)


def with_hypyp(a, b, sfreq):
    from hypyp.analyses import compute_freq_bands, compute_sync

    data = [1e6 * (head - head.mean(axis=2, keepdims=True)) for head in (a, b)]
    widths = {"l_trans_bandwidth": TRANSITION, "h_trans_bandwidth": TRANSITION}
    with quiet():
        analytic = compute_freq_bands(data, sfreq, BANDS, **widths)
    count = a.shape[1]
    found = [compute_sync(analytic, mode, False)[..., :count, count:] for mode in HYPYP_MODES]
    return np.transpose(found, (2, 1, 0, 3, 4)).reshape(len(a), len(BANDS), len(MEASURES), -1)


@pytest.mark.parametrize(("sfreq", "n_times"), [(250.0, 750), (128.0, 101)])
def test_every_measure_equals_hypyp(sfreq, n_times):
    a = noise(0, (3, 4, n_times))
    b = noise(1, a.shape) + np.roll(a, 3, axis=2)
    np.testing.assert_allclose(measure(a, b, sfreq=sfreq), with_hypyp(a, b, sfreq), atol=1e-3)


def test_every_measure_equals_hypyp_on_the_real_dyad(shared):
    paths = [shared / f"eeg/hypyp_dyad/preproc_S{number}.fif" for number in (1, 2)]
    a, b = (mne.read_epochs(path, verbose="error").get_data()[:4, :8] for path in paths)
    np.testing.assert_allclose(measure(a, b, sfreq=500.0), with_hypyp(a, b, 500.0), atol=1e-3)


def alpha(phase=0.0, depth=0.5):
    """Twenty seconds of a rhythm whose size swells, and whose phase has a preferred angle."""
    times = np.arange(5000) / SFREQ
    swell = 1 + depth * np.sin(2 * np.pi * 0.5 * times)
    return 1e-5 * (swell * np.cos(2 * np.pi * 10.525 * times + phase))[None, None]


@pytest.mark.parametrize(
    ("degrees", "imaginary"), [(0, 0), (180, 0), (90, 1), (-90, 1), (30, 0.5), (-150, 0.5)]
)
def test_a_lagged_or_mirrored_copy_has_the_documented_values(degrees, imaginary):
    found = measure(alpha(), alpha(np.radians(degrees)), bands=["alpha"]).ravel()
    found = dict(zip(MEASURES, found, strict=True))
    assert found.pop("imaginary_coherence") == pytest.approx(imaginary, abs=0.02)
    circular = found.pop("circular_correlation")
    assert circular == pytest.approx(1, abs=1e-3) if degrees in (0, 180) else 0 <= circular <= 1
    assert list(found.values()) == pytest.approx([1, 1, 1], abs=0.02)


def test_only_the_envelope_correlation_has_a_sign():
    found = measure(alpha(), alpha(depth=-0.5), bands=["alpha"]).ravel()
    assert found[-1] < -0.95
    assert (found[:-1] >= 0).all()


@given(st.integers(0, 1000), st.floats(0.01, 100), st.floats(-0.1, 0.1), st.integers(63, 400))
def test_values_are_in_range_symmetric_and_blind_to_gain_and_offset(seed, gain, offset, n_times):
    a, b = noise(seed, (2, 2, 3, n_times))
    found = measure(a, b, "matched")
    assert found[:, :, :-1].min() >= 0
    assert np.abs(found).max() <= 1 + 1e-5
    np.testing.assert_allclose(measure(gain * b + offset, a, "matched"), found, atol=1e-2)


def test_a_flat_channel_is_in_step_with_nothing():
    assert not measure(noise(0), np.full((3, 4, 500), 2e-3)).any()


def test_listed_and_matched_pairs_are_cells_of_the_full_grid():
    a, b = noise(0), noise(1)
    grid = measure(a, b).reshape(3, 4, 5, 4, 4)
    np.testing.assert_allclose(measure(a, b, "matched"), grid.diagonal(0, 3, 4), atol=1e-5)
    listed = measure(a, b, [("C3", "c0"), ("c1", "c2"), ("c3", "c2")])
    np.testing.assert_allclose(listed, grid[..., [3, 1, 3], [0, 2, 2]], atol=1e-5)


def test_two_caps_of_128_channels_take_no_more_memory_for_more_trials():
    def working_memory(n_trials, pairs):
        a, b = (np.broadcast_to(noise(seed, (128, 250)), (n_trials, 128, 250)) for seed in (0, 1))
        tracemalloc.start()
        found = measure(a, b, pairs, bands=["alpha"])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found.shape[3], peak - found.nbytes

    _, few = working_memory(20, "matched")
    n_pairs, many = working_memory(300, "matched")
    assert n_pairs == 128
    assert many < 1.1 * few
    assert working_memory(300, [("c0", "c5")])[1] < few / 2


@pytest.mark.parametrize("hertz", [50.03, 59.97])
def test_mains_goes_and_the_rest_stays(hertz):
    eeg = alpha()[..., :500] + 0.2
    noisy = eeg + 1e-4 * np.sin(2 * np.pi * hertz * np.arange(500) / SFREQ + 1)
    remove_mains(noisy, SFREQ)
    assert np.abs(noisy - eeg).max() < 2e-6


def test_bands_that_do_not_fit_are_left_out():
    assert usable_bands(64, 64) == ["theta", "alpha", "beta"]
    assert usable_bands(250, 50) == ["alpha", "beta", "gamma"]
    with pytest.raises(DesignError, match="Lengthen the epoch"):
        interbrain_features(*noise(0, (2, 3, 1, 5)), SFREQ, ["Cz"], ["Cz"])


def test_interbrain_columns_are_named_for_their_values():
    a, b = noise(0, (2, 3, 2, 500))
    b[:, 0] = a[:, 1]
    matrix, names = interbrain_features(a, b, SFREQ, ["Fz", "Cz"], ["CZ", "Fz"])
    assert matrix[:, names.index("x_ib_Cz_plv_beta")] == pytest.approx(1, abs=1e-4)
    assert matrix[:, names.index("x_ib_Fz_plv_beta")].max() < 0.5


@pytest.mark.parametrize(
    ("pairs", "error", "message"),
    [
        ("matched", DesignError, "share no channel name"),
        ("some", InputError, "'matched', 'all' or a list"),
        ([("Fz", "Pz", "Cz")], InputError, "'matched', 'all' or a list"),
        ([("Fz", "Pzz")], InputError, "no channel 'Pzz'.*Choose from: Pz"),
    ],
)
def test_pairs_that_cannot_be_formed_are_refused(pairs, error, message):
    with pytest.raises(error, match=message):
        channel_pairs(pairs, ["Fz"], ["Pz"])
