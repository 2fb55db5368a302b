"""Five measures in four bands between every pair of two caps' channels, beside HyPyP."""

import numpy as np
from comparison import Comparison, peak_bytes, timed
from hypyp.analyses import compute_freq_bands, compute_sync

from dyadecode.datasets.simulation.background import Cap, background, channel_names
from dyadecode.eeg.synchrony import channel_pairs, trial_synchrony
from dyadecode.eeg.synchrony.analytic import TRANSITION
from dyadecode.study.signal_settings import BANDS

MODES = ["plv", "coh", "imaginary_coh", "ccorr", "envelope_corr"]
SFREQ, CHANNELS, TRIALS, SAMPLES = 250.0, 32, 40, 750
NAMES = channel_names(CHANNELS)


def simulated(seed):
    eeg = background(np.random.default_rng(seed), Cap(NAMES, SFREQ), TRIALS * SAMPLES)
    epochs = eeg.reshape(CHANNELS, TRIALS, SAMPLES).transpose(1, 0, 2).astype(float, order="C")
    return 1e6 * (epochs - epochs.mean(axis=2, keepdims=True))


def with_dyadecode(a, b):
    pairs = channel_pairs("all", NAMES, NAMES)
    return trial_synchrony(a / 1e6, b / 1e6, SFREQ, pairs=pairs, bands=list(BANDS))


def with_hypyp(a, b):
    """Each measure runs on HyPyP's NumPy and Numba back ends, and the faster one counts."""
    widths = {"l_trans_bandwidth": TRANSITION, "h_trans_bandwidth": TRANSITION}
    analytic, seconds = timed(compute_freq_bands, [a, b], SFREQ, BANDS, **widths)
    found = []
    for mode in MODES:
        runs = [timed(compute_sync, analytic, mode, False, backend) for backend in (None, "numba")]
        values, fastest = min(runs, key=lambda run: run[1])
        found.append(values[..., :CHANNELS, CHANNELS:].reshape(len(BANDS), len(a), -1))
        seconds += fastest
    values = np.transpose(found, (2, 1, 0, 3))
    return values, seconds


def measure():
    a, b = simulated(0), simulated(1)
    with_dyadecode(a[:1], b[:1])  # compiles
    ours, seconds = timed(with_dyadecode, a, b)
    memory = peak_bytes()
    with_hypyp(a[:1], b[:1])
    theirs, peer_seconds = with_hypyp(a, b)
    worst = np.abs(ours - theirs).max()
    return Comparison(
        job=f"Synchrony: 5 measures, 4 bands, {CHANNELS} × {CHANNELS} channels, {TRIALS} trials",
        peer="HyPyP, on its faster CPU back end for each measure",
        goal=5,
        seconds=seconds,
        peer_seconds=peer_seconds,
        agreement=f"the largest difference in {ours.size:,} values is {worst:.0e}",
        agrees=bool(worst < 1e-2),
        peak_bytes=memory,
    )


if __name__ == "__main__":
    print(measure())
