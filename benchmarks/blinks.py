"""What default preprocessing does to real blinks and alpha, on EEGLAB's tutorial recording.

Run: python benchmarks/blinks.py eeglab_data.set
"""

import sys

import mne
import numpy as np
from scipy.signal import find_peaks

import dyadecode

if __name__ == "__main__":
    mne.set_log_level("error")
    raw = mne.io.read_raw(sys.argv[1], preload=True)
    blinks, _ = find_peaks(raw.copy().filter(1, 40).get_data("FPz")[0], height=150e-6, distance=64)
    around = blinks[:, None] + np.arange(-64, 65)
    typed = raw.copy().set_channel_types({"EOG1": "eog", "EOG2": "eog"})
    for name, recording in {
        "with EOG": typed,
        "without EOG": raw.copy().drop_channels(["EOG1", "EOG2"]),
        "EOG typed as EEG": raw,
    }.items():
        # The same filters and reference on both sides, so that only ICA earns the credit.
        both = dyadecode.preprocess(recording, ica=False), dyadecode.preprocess(recording)
        old, new = (1e6 * np.ptp(each.get_data("FPz")[0][around].mean(axis=0)) for each in both)
        alpha = [each.compute_psd(fmin=8, fmax=12, picks="Oz").get_data().mean() for each in both]
        print(
            f"{name}: mean of {len(blinks)} blinks {old:.0f} to {new:.0f} µV, "
            f"{1 - new / old:.0%} removed; {alpha[1] / alpha[0]:.0%} of alpha at Oz kept"
        )
