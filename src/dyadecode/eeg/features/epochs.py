"""Window features of MNE epochs, as a table."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from dyadecode.eeg.channels import standard_name
from dyadecode.eeg.features.compute import Feature, compute_features
from dyadecode.runtime.errors import InputError
from dyadecode.study.signal_settings import DEFAULT_FEATURES, WindowSettings

logger = logging.getLogger(__name__)


def window_features(
    epochs: Any,
    features: Sequence[Feature] | Feature = DEFAULT_FEATURES,
    *,
    length: float = 0.5,
    overlap: float = 0.025,
) -> pd.DataFrame:
    """Compute features in sliding windows of each epoch and EEG channel.

    Parameters
    ----------
    epochs : mne.Epochs
        Left unchanged. Channels marked as bad are left out.
    features : sequence of str, callable or mapping
        Names, such as ``"sample_entropy"``, ``"band_power"`` or ``"hjorth"``. A function takes one
        window in µV and returns a number; its columns take its name, or its key in a mapping.
    length, overlap : float
        In seconds. Window 0 starts at the epoch's first sample, and only whole windows count.

    Returns
    -------
    DataFrame
        One row per epoch, and columns named ``x_<channel>_<feature>_w<k>``. The index is
        ``epochs.selection``, so rows join the right trials after epochs have been dropped.
    """
    import mne

    if not isinstance(epochs, mne.BaseEpochs):
        raise InputError(f"window_features takes MNE Epochs, not {type(epochs).__name__}.")
    windows = WindowSettings.parse({"length": length, "overlap": overlap}, "window_features")
    picks = mne.pick_types(epochs.info, eeg=True, exclude="bads")
    if not len(picks):
        raise InputError("The epochs have no good EEG channel. Set the channels' types.")
    ch_names = [epochs.ch_names[pick] for pick in picks]
    standard = [standard_name(name) for name in ch_names]
    with mne.use_log_level("error"):
        # Loading applies the epochs' rejection limits, which would alter the caller's object.
        loaded = epochs if epochs.preload else epochs.copy().load_data()
        data = loaded.get_data(picks)
    alone = isinstance(features, str | Mapping) or callable(features)
    wanted: Any = [features] if alone else features
    found = compute_features(
        data, epochs.info["sfreq"], features=wanted, length=windows.length, overlap=windows.overlap
    )
    for note in found.notes:
        logger.info(note)
    columns = found.column_names(standard if len(set(standard)) == len(standard) else ch_names)
    return pd.DataFrame(found.matrix, index=loaded.selection, columns=columns)
