"""MNE and EEGLAB epoch files, laid end to end so that they are cleaned like any recording."""

from pathlib import Path
from typing import Any

import mne
import numpy as np
from scipy.io import loadmat

from dyadecode.eeg.opened import Opened
from dyadecode.evaluate.data import Values

_PADDING_SECONDS = 2  # more than half of a 1 Hz high-pass filter


def read_mne_epochs(path: Path) -> Opened:
    """Read epochs whose events count samples of the recording that they were cut from."""
    epochs = mne.read_epochs(path)
    # Resampling epochs leaves their events at the original rate.
    return _end_to_end(epochs, epochs.events[:, 0] / np.asarray(epochs._raw_sfreq).item())


def read_eeglab_epochs(path: Path) -> Opened:
    """Read epochs, timed by the original recording where EEGLAB kept its events (urevent)."""
    epochs = mne.read_epochs_eeglab(path)
    samples = _original_samples(path)
    if samples is None:  # MNE's events then count through the joined epochs
        return _end_to_end(epochs, epochs.events[:, 0] / epochs.info["sfreq"], has_clock=False)
    return _end_to_end(epochs, samples / epochs.info["sfreq"])


def _original_samples(path: Path) -> Values | None:
    try:
        content = loadmat(path, simplify_cells=True, variable_names=["EEG", "epoch", "urevent"])
        content = content.get("EEG", content)
        samples = []
        for epoch in content["epoch"]:
            locking = np.abs(np.atleast_1d(epoch["eventlatency"]).astype(float)).argmin()
            event = int(np.atleast_1d(epoch["eventurevent"])[locking])
            samples.append(content["urevent"][event - 1]["latency"] - 1)
    except (KeyError, IndexError, TypeError, ValueError, NotImplementedError):
        return None
    return np.array(samples, dtype=float) if len(set(samples)) == len(samples) else None


def _end_to_end(epochs: Any, times: Values, *, has_clock: bool = True) -> Opened:
    """Join the epochs, each between mirror images that keep filters from mixing neighbours."""
    sfreq, data = epochs.info["sfreq"], epochs.get_data(copy=False)
    n_epochs, n_channels, n_samples = data.shape
    pad = round(_PADDING_SECONDS * sfreq)
    # Whole seconds, so that every epoch meets a new sampling grid in the same way.
    stride = round(np.ceil(n_samples / sfreq + 2 * _PADDING_SECONDS) * sfreq)
    fade = np.ones(stride)
    fade[: pad // 4] = np.sin(np.linspace(0, np.pi / 2, pad // 4)) ** 2
    fade *= fade[::-1]
    level = data.mean(axis=(0, 2))[:, None]
    signal = np.empty((n_channels, n_epochs * stride))
    for index, epoch in enumerate(data):
        padded = np.pad(epoch - level, ((0, 0), (pad, stride - pad - n_samples)), mode="reflect")
        signal[:, index * stride : (index + 1) * stride] = padded * fade + level

    tmin = float(epochs.times[0])
    positions = (np.arange(n_epochs) * stride + pad) / sfreq - tmin
    names = {code: name for name, code in epochs.event_id.items()}
    return Opened(
        mne.io.RawArray(signal, epochs.info),
        markers=[
            (time, names[code]) for time, code in zip(times, epochs.events[:, 2], strict=True)
        ],
        epochs=np.column_stack([times, positions]),
        epoch_span=[tmin, tmin + n_samples / sfreq],
        has_clock=has_clock,
    )
