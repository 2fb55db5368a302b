"""The four window statistics on 125 samples, beside SciPy with antropy, and mne-features."""

import antropy
import numpy as np
from comparison import Comparison, peak_bytes, timed
from mne_features.feature_extraction import extract_features
from scipy import signal, stats

from dyadecode.datasets.simulation.background import Cap, background, channel_names
from dyadecode.eeg.features import compute_features, window_starts

FOUR = ["skewness", "kurtosis", "zero_crossings", "sample_entropy"]
SFREQ, CHANNELS, TRIALS, SAMPLES = 250.0, 32, 400, 750
TRIALS_FOR_MNE_FEATURES = 4
ROUNDS = 3


def simulated():
    eeg = background(
        np.random.default_rng(0), Cap(channel_names(CHANNELS), SFREQ), TRIALS * SAMPLES
    )
    eeg = signal.sosfiltfilt(signal.butter(4, [1, 45], "bandpass", fs=SFREQ, output="sos"), eeg)
    return np.ascontiguousarray(eeg.reshape(CHANNELS, TRIALS, SAMPLES).transpose(1, 0, 2))


def cut(epochs):
    return epochs[..., window_starts(SAMPLES, SFREQ, 0.5, 0.025)[:, None] + np.arange(125)]


def with_dyadecode(epochs):
    return compute_features(epochs, SFREQ, features=FOUR).values


def with_scipy_and_antropy(epochs):
    windows = np.ascontiguousarray(cut(epochs))
    entropy = [antropy.sample_entropy(window) for window in windows.reshape(-1, 125)]
    crossings = antropy.num_zerocross(windows - windows.mean(axis=-1, keepdims=True))
    moments = stats.skew(windows, axis=-1), stats.kurtosis(windows, axis=-1)
    return np.stack([*moments, crossings, np.reshape(entropy, crossings.shape)], axis=2)


def with_mne_features(epochs):
    windows = cut(epochs).transpose(0, 2, 1, 3).reshape(-1, CHANNELS, 125)
    names = ["skewness", "kurtosis", "zero_crossings", "samp_entropy"]
    return extract_features(windows - windows.mean(axis=-1, keepdims=True), SFREQ, names)


def best_of_rounds(function, epochs):
    """The first call compiles, and is not timed."""
    function(epochs[:1])
    return min((timed(function, epochs) for _ in range(ROUNDS)), key=lambda run: run[1])


def measure():
    epochs = simulated()
    ours, seconds = best_of_rounds(with_dyadecode, epochs)
    memory = peak_bytes()
    theirs, peer_seconds = best_of_rounds(with_scipy_and_antropy, epochs)
    _, sample_seconds = best_of_rounds(with_mne_features, epochs[:TRIALS_FOR_MNE_FEATURES])
    slower = sample_seconds * TRIALS / TRIALS_FOR_MNE_FEATURES / peer_seconds
    # Where no template matches, antropy has no finite value to agree with.
    differences = np.abs(ours - theirs)[np.isfinite(theirs)]
    n_different = int((differences > 1e-5).sum())
    return Comparison(
        job=f"Four statistics of {ours[:, :, 0].size:,} windows of 125 samples, one core",
        peer=f"SciPy and antropy (mne-features, on a sample, takes {slower:.0f} times as long)",
        goal=25,
        seconds=seconds,
        peer_seconds=peer_seconds,
        agreement=f"{n_different} of {len(differences):,} values differ by more than 1e-5",
        agrees=n_different <= 1e-4 * len(differences),
        peak_bytes=memory,
    )


if __name__ == "__main__":
    print(measure())
