"""Recognise the components that are eyes or muscles."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from dyadecode.eeg.features.spectral import hann
from dyadecode.eeg.preprocessing.ica import Components

_EYE_BAND = (1.0, 10.0)
_FOLLOWS_EOG = 0.6
_FOLLOWS_FOREHEAD = 0.5
_SLOW_SHARE = 0.6  # of a component's power, in the eye band
_BURSTS = 2.0  # excess kurtosis; ongoing brain rhythms stay below it
_SPIKES = 10.0
_ONE_SIDED = 2.0  # skewness
_FOREHEAD_DEPTH = 0.025  # metres behind the foremost channel
_FRONT_HALF = 0.04  # metres in front of the ears

_MUSCLE_BAND = (7.0, 45.0)
_MUSCLE_SLOPE = -0.2  # of log power on log frequency; the brain's is below −1
_FLATTER_THAN_CHANNELS = 0.5
_FOCAL_SHARE = 0.6  # of a pattern's energy, in its strongest channels
_RIM = 0.5  # of the cap's height


class Artefact(TypedDict):
    """A removed component: ``eye`` or ``muscle``, where it peaks, and its share of the variance."""

    component: int
    kind: str
    channel: str
    variance: float
    evidence: str


def find_artefacts(
    components: Components,
    segments: NDArray[np.float64],
    eog: NDArray[np.float64],
    positions: NDArray[np.float64],
    ch_names: list[str],
    band: tuple[float, float],
) -> list[Artefact]:
    """Return the eye and muscle components: at most a third of all, eyes and the largest first.

    `segments` and `eog` have shape (channels, seconds, samples), so spectra have 1 Hz bins. `band`
    is the range of frequencies that filtering has left.
    """
    sources = np.tensordot(components.unmixing, segments, axes=1)
    spectra = _spectra(sources)
    # Patterns are judged against the bulk of the cap, whatever the recording's reference.
    patterns = components.patterns - np.median(components.patterns, axis=0)
    peaks = np.abs(patterns).argmax(axis=0)
    eyes = _find_eyes(sources, spectra, segments, eog, positions, peaks)
    muscles = _find_muscles(spectra, patterns, positions, band)
    shares = (components.patterns**2).sum(axis=0) / segments.var(axis=(1, 2)).sum()
    found = [
        Artefact(
            component=index,
            kind="eye" if index in eyes else "muscle",
            channel=ch_names[peaks[index]],
            variance=round(float(shares[index]), 4),
            evidence=evidence,
        )
        for index, evidence in (muscles | eyes).items()
    ]
    found.sort(key=lambda artefact: (artefact["kind"], -artefact["variance"]))
    return found[: len(sources) // 3]


def _spectra(signals: NDArray[np.float64]) -> NDArray[np.complex64]:
    return np.asarray(fft.rfft((signals * hann(signals.shape[-1])).astype(np.float32)))


def _find_eyes(
    sources: NDArray[np.float64],
    spectra: NDArray[np.complex64],
    segments: NDArray[np.float64],
    eog: NDArray[np.float64],
    positions: NDArray[np.float64],
    peaks: NDArray[np.intp],
) -> dict[int, str]:
    """Eyes are slow, and either follow an EOG channel or come in bursts at the front."""
    bins = slice(int(_EYE_BAND[0]), int(_EYE_BAND[1]) + 1)
    power = (np.abs(spectra) ** 2).sum(axis=1)
    slow = power[:, : bins.stop].sum(axis=1) > _SLOW_SHARE * power.sum(axis=1)
    squares = sources * sources
    variance = squares.mean(axis=(1, 2))
    kurtosis = np.einsum("csn,csn->c", squares, squares) / sources[0].size / variance**2 - 3
    skewness = np.einsum("csn,csn->c", squares, sources) / sources[0].size / variance**1.5

    def best_match(signals: NDArray[np.float64]) -> NDArray[np.float64]:
        correlations = _correlations(spectra[..., bins], _spectra(signals)[..., bins])
        return np.asarray(correlations.max(axis=1, initial=0))

    leads = _eye_leads(positions)
    with_eog, with_forehead = best_match(eog), best_match(np.tensordot(leads, segments, axes=1))
    behind = positions[peaks, 1] < _FRONT_HALF
    found = {}
    for index in np.flatnonzero(slow & ~behind).tolist():
        if with_eog[index] > _FOLLOWS_EOG and kurtosis[index] > _BURSTS / 4:
            found[index] = f"follows the EOG (r = {with_eog[index]:.2f})"
        elif with_forehead[index] > _FOLLOWS_FOREHEAD and kurtosis[index] > _BURSTS:
            found[index] = f"slow bursts that follow the forehead (r = {with_forehead[index]:.2f})"
        elif not len(leads) and kurtosis[index] > _SPIKES and abs(skewness[index]) > _ONE_SIDED:
            found[index] = f"slow, one-sided spikes (kurtosis {kurtosis[index]:.0f})"
    return found


def _eye_leads(positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the channel weights of a vertical and a horizontal stand-in for the EOG."""
    right, forward = positions[:, 0], np.nan_to_num(positions[:, 1], nan=-np.inf)
    front = forward > _FRONT_HALF
    if not front.any():
        return np.zeros((0, len(positions)))
    forehead = front & (forward > forward.max() - _FOREHEAD_DEPTH)
    vertical = forehead / forehead.sum() - 1 / len(positions)
    horizontal = np.zeros(len(positions))
    horizontal[np.where(front, right, -np.inf).argmax()] += 1
    horizontal[np.where(front, right, np.inf).argmin()] -= 1
    return np.array([vertical, horizontal])


def _correlations(a: NDArray[np.complex64], b: NDArray[np.complex64]) -> NDArray[np.float64]:
    """Return |r| between two sets of signals, from their spectra (signals, seconds, bins)."""
    a, b = (part.reshape(len(part), a[0].size) for part in (a, b))
    sizes = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    return np.asarray(np.abs((a @ b.conj().T).real) / np.maximum(sizes, 1e-30))


def _find_muscles(
    spectra: NDArray[np.complex64],
    patterns: NDArray[np.float64],
    positions: NDArray[np.float64],
    band: tuple[float, float],
) -> dict[int, str]:
    """Muscles have a flat or rising spectrum and a small patch at the rim of the cap.

    These are the three signs of Dharmaprani et al. (2016), which MNE also uses.
    """
    bins = np.arange(int(max(_MUSCLE_BAND[0], band[0])), int(min(_MUSCLE_BAND[1], band[1])))
    if len(bins) < 15:
        return {}
    power = (np.abs(spectra[..., bins]) ** 2).mean(axis=1, dtype=np.float64)
    slopes, channel_slopes = (
        np.polyfit(np.log(bins), np.log(np.maximum(part, 1e-30)).T, 1)[0]
        for part in (power, patterns**2 @ power)
    )
    limit = max(_MUSCLE_SLOPE, np.median(channel_slopes) + _FLATTER_THAN_CHANNELS)
    energy = np.sort(patterns**2, axis=0)[::-1]
    focal = energy[: max(2, len(energy) // 10)].sum(axis=0) > _FOCAL_SHARE * energy.sum(axis=0)
    height = positions[:, 2]
    on_top = np.zeros(len(height), dtype=bool)
    if np.isfinite(height).any():
        on_top = height > np.nanmin(height) + _RIM * (np.nanmax(height) - np.nanmin(height))
    at_rim = ~on_top[np.abs(patterns).argmax(axis=0)]
    return {
        index: f"focal, with a spectral slope of {slopes[index]:+.1f}"
        for index in np.flatnonzero((slopes > limit) & focal & at_rim).tolist()
    }
