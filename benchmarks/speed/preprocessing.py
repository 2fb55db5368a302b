"""Preprocessing of 20 minutes of 32 channels at 500 Hz, beside the same steps at MNE's defaults."""

import warnings
from unittest.mock import patch

import mne
import numpy as np
from comparison import Comparison, peak_bytes, timed
from scipy.signal import find_peaks

import dyadecode
from dyadecode.datasets.simulation import background as simulation
from dyadecode.eeg.channels import standard_montage

# FastICA takes 62 steps on EEGLAB's sample recording. On simulated, Gaussian background it never
# settles and takes all 1,000 of MNE's default, which would flatter the ratio tenfold.
FASTICA_STEPS = 60


def simulated(seconds):
    """Return a recording and the true times of its blinks.

    Peaks found in the signal would lean towards its noise, and reward removing that too.
    """
    cap, n_times = simulation.Cap(simulation.channel_names(32), 500.0), 500 * seconds
    rng = np.random.default_rng(0)
    blinks = simulation._blinks(rng, cap, n_times)
    with patch.object(simulation, "_blinks", return_value=blinks):
        signal = simulation.background(rng, cap, n_times)
    raw = mne.io.RawArray(signal, mne.create_info(cap.ch_names, cap.sfreq, "eeg"))
    times = find_peaks(blinks)[0] / cap.sfreq
    return raw.set_montage(standard_montage()), times[(times > 1) & (times < seconds - 1)]


def with_mne(raw):
    """The same steps, but for finding bad channels, for which MNE has no default."""
    raw = raw.copy().filter(1, 45).notch_filter(50)
    with warnings.catch_warnings(action="ignore"):
        ica = mne.preprocessing.ICA(random_state=0, max_iter=FASTICA_STEPS).fit(raw)
    eyes, _ = ica.find_bads_eog(raw, ch_name="Fp1")
    muscles, _ = ica.find_bads_muscle(raw)
    return ica.apply(raw, exclude=eyes + muscles).set_eeg_reference("average").resample(250)


def blink_removed(before, after, times):
    """Return the share of the mean blink at Fp1, peak to peak, that is gone."""
    signals = [raw.get_data("Fp1")[0] for raw in (before, after)]
    around = before.time_as_index(times)[:, None] + np.arange(-125, 125)
    old, new = (np.ptp(signal[around].mean(axis=0)) for signal in signals)
    return 1 - new / old


def measure():
    with mne.use_log_level("error"):
        dyadecode.preprocess(simulated(30)[0])  # imports
        raw, times = simulated(20 * 60)
        ours, seconds = timed(dyadecode.preprocess, raw)
        memory = peak_bytes()
        theirs, peer_seconds = timed(with_mne, raw)
        before = dyadecode.preprocess(raw, ica=False)
    removed, peer_removed = (blink_removed(before, after, times) for after in (ours, theirs))
    return Comparison(
        job="Preprocessing, 20 min, 32 channels, 500 Hz",
        peer=f"the same steps with MNE's defaults, FastICA stopped at {FASTICA_STEPS} steps",
        goal=2,
        seconds=seconds,
        peer_seconds=peer_seconds,
        agreement=f"{removed:.1%} of the mean blink removed, and {peer_removed:.1%} by MNE",
        agrees=bool(removed > peer_removed - 0.02),
        peak_bytes=memory,
    )


if __name__ == "__main__":
    print(measure())
