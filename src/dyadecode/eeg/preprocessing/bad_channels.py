"""Find channels that hold no usable EEG, and replace them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

from dyadecode.eeg.channels import positions_for, standard_montage, standard_name

_FLAT_SHARE = 1e-3
_FLAT_MICROVOLTS = 1e-9
_TIMES_USUAL = 6.0
_SHARED = 0.9
_MIN_CHANNELS_TO_COMPARE = 8
_MIN_CHANNELS_FOR_NEIGHBOURS = 16
_UNRELATED = 0.4
_DENSE_CAP = 0.75  # the median channel's best correlation, below which neighbours are too far
_MIN_CHANNELS_TO_INTERPOLATE = 4


def find_flat(segments: NDArray[np.float64], ch_names: Sequence[str]) -> dict[str, str]:
    """Return the channels that are flat at least half of the time, with the reason."""
    amplitudes = np.median(segments.std(axis=2), axis=1)
    limit = max(_FLAT_SHARE * np.median(amplitudes), _FLAT_MICROVOLTS)
    return {name: "flat" for name, size in zip(ch_names, amplitudes, strict=True) if size < limit}


def find_noisy(segments: NDArray[np.float64], ch_names: Sequence[str]) -> dict[str, str]:
    """Return the channels that are far too large, or unlike every other, with the reason.

    Both measures are medians over seconds, so brief artefacts condemn no channel. Nor does
    constant blinking, which two forehead channels share. The correlation limit is that of the
    PREP pipeline (Bigdely-Shamlo et al., 2015).
    """
    if len(ch_names) < _MIN_CHANNELS_TO_COMPARE:
        return {}
    # Noise that all channels have in common would hide a large one.
    local = segments - np.median(segments, axis=0)
    amplitudes = np.median(local.std(axis=2), axis=1)
    ratios = amplitudes / max(np.median(amplitudes), _FLAT_MICROVOLTS)
    best = _best_correlations(segments)
    is_dense = len(ch_names) >= _MIN_CHANNELS_FOR_NEIGHBOURS and np.median(best) > _DENSE_CAP
    is_large = ratios > _TIMES_USUAL
    if is_large.any():
        is_large &= (_best_correlations(local) < _SHARED) | (ratios > _TIMES_USUAL**2)
    found = {}
    for index, name in enumerate(ch_names):
        if is_large[index]:
            found[name] = f"{ratios[index]:.0f} times the usual amplitude"
        elif is_dense and best[index] < _UNRELATED:
            found[name] = f"correlates with no other channel, at most {best[index]:.2f}"
    return found


def _best_correlations(segments: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each channel's highest |r| with another, as the median over seconds."""
    sizes = np.maximum(np.linalg.norm(segments, axis=2, keepdims=True), _FLAT_MICROVOLTS)
    unit = (segments / sizes).transpose(1, 0, 2)
    correlations = np.abs(unit @ unit.transpose(0, 2, 1)) * (1 - np.eye(len(segments)))
    return np.asarray(np.median(correlations.max(axis=2), axis=0))


def scalp_positions(info: Any, picks: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return head coordinates in metres: the file's, or else the standard sites', or else NaN."""
    positions = np.array([info["chs"][pick]["loc"][:3] for pick in picks], dtype=np.float64)
    positions[~positions.any(axis=1)] = np.nan
    names = [standard_name(info.ch_names[pick]) for pick in picks]
    if np.isfinite(positions).any() or positions_for(names) is None:
        return positions
    return np.array([standard_sites().get(name, np.full(3, np.nan)) for name in names])


@cache
def standard_sites() -> dict[str, NDArray[np.float64]]:
    """Return the head coordinates of the 10-05 sites."""
    return dict(mne.channels.transform_to_head(standard_montage()).get_positions()["ch_pos"])


def interpolation_weights(
    positions: NDArray[np.float64], bad: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return spherical-spline weights (repairable channels, all channels), and which those are."""
    placed = np.isfinite(positions).all(axis=1)
    repairable = bad & placed & ((placed & ~bad).sum() >= _MIN_CHANNELS_TO_INTERPOLATE)
    weights = np.zeros((len(bad), len(bad)))
    if repairable.any():
        # Interpolating an identity matrix reads MNE's weights out through its public interface.
        names = np.flatnonzero(placed).astype(str).tolist()
        probe = mne.EvokedArray(np.eye(len(bad))[placed], mne.create_info(names, 1.0, "eeg"))
        sites = dict(zip(names, positions[placed], strict=True))
        probe.set_montage(mne.channels.make_dig_montage(sites, coord_frame="head"))
        probe.info["bads"] = np.flatnonzero(repairable).astype(str).tolist()
        weights[placed] = probe.interpolate_bads(origin=_centre(positions[placed])).data
    return weights[repairable], repairable


def _centre(positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the centre of the sphere nearest to the sensors; MNE's usual one for a sparse cap."""
    if len(positions) < _MIN_CHANNELS_TO_COMPARE:
        return np.array([0.0, 0.0, 0.04])
    design = np.column_stack([2 * positions, np.ones(len(positions))])
    return np.asarray(np.linalg.lstsq(design, (positions**2).sum(axis=1))[0][:3], dtype=np.float64)
