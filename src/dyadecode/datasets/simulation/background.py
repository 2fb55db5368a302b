"""One person's EEG with nothing planted in it. Signals are (channels, samples), in volts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from dyadecode.eeg.preprocessing.bad_channels import standard_sites
from dyadecode.eeg.reading import quiet
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import atomic_path

Signal = NDArray[np.float32]

# In the order in which a growing cap takes them, so that every size covers the head.
_SITES = (
    "Fz Cz Pz Fp1 Fp2 O1 O2 T7 T8 C3 C4 F7 F8 P3 P4 Oz F3 F4 P7 P8 FC1 FC2 CP1 CP2 FC5 FC6 CP5 CP6 "
    "AF3 AF4 PO3 PO4 FCz CPz F1 F2 C1 C2 P1 P2 F5 F6 C5 C6 P5 P6 FC3 FC4 CP3 CP4 AF7 AF8 FT7 FT8 "
    "TP7 TP8 PO7 PO8 Fpz AFz POz Iz P9 P10"
)
_MICROVOLT = 1e-6
_BLINKS_PER_SECOND = 0.2
_TWITCHES_PER_SECOND = 0.1


def channel_names(count: int) -> list[str]:
    """Return that many standard sites, spread over the head."""
    sites = _SITES.split()
    if not 1 <= count <= len(sites):
        raise InputError(f"A simulated cap has 1 to {len(sites)} channels, not {count}.")
    return sites[:count]


@dataclass(frozen=True)
class Cap:
    """Standard sites, and the sampling rate at which they are recorded."""

    ch_names: Sequence[str]
    sfreq: float

    def patch(self, site: str, width: float = 0.05) -> Signal:
        """Return a scalp pattern that is 1 at `site` and fades over `width` metres."""
        sites = standard_sites()
        offsets = np.array([sites[name] for name in self.ch_names]) - sites[site]
        return np.asarray(np.exp(-0.5 * (offsets**2).sum(axis=1) / width**2), dtype=np.float32)

    def rhythm(self, rng: np.random.Generator, n_times: int, peak: float, width: float) -> Signal:
        """Return noise of unit variance in a bell of `width` Hz around `peak` Hz."""
        frequencies = self._frequencies(n_times)
        bell = np.exp(-0.5 * ((frequencies - peak) / width) ** 2)
        return _coloured(rng, bell, 1, n_times).ravel()

    def pink(self, rng: np.random.Generator, count: int, n_times: int, exponent: float) -> Signal:
        """Return `count` signals of unit variance whose power falls as 1/f to the `exponent`."""
        amplitudes = np.maximum(self._frequencies(n_times), 0.5) ** (-exponent / 2)
        return _coloured(rng, amplitudes, count, n_times)

    def _frequencies(self, n_times: int) -> NDArray[np.float64]:
        return np.asarray(
            fft.rfftfreq(2 * fft.next_fast_len(n_times // 2 + 1, True), 1 / self.sfreq)
        )


def background(
    rng: np.random.Generator, cap: Cap, n_times: int, *, line_freq: float = 50.0
) -> Signal:
    """Return 1/f activity, alpha, blinks, muscle, mains noise and drift for one new person.

    Amplitudes, spectral slope, alpha frequency and scalp patterns are the person's fingerprint.
    The mains has the same phase in everyone, as it has in one room.
    """
    n_channels = len(cap.ch_names)
    mixing = np.column_stack([cap.patch(name, 0.06) for name in cap.ch_names])
    mixing = mixing * rng.lognormal(0, 0.25, n_channels).astype(np.float32)
    mixing *= 12 * rng.lognormal(0, 0.2) / np.linalg.norm(mixing, axis=1).mean()
    signal = mixing @ cap.pink(rng, n_channels, n_times, rng.uniform(1.1, 1.6))
    signal += rng.standard_normal(signal.shape, dtype=np.float32)

    progress = np.linspace(0, 1, n_times, dtype=np.float32)
    fatigue = 0.8 + 0.4 * progress
    alpha = cap.rhythm(rng, n_times, rng.uniform(9, 11.5), 0.7) * fatigue
    sources = [
        (cap.patch("POz", 0.06) * 8 * rng.lognormal(0, 0.3), alpha),
        (_blink_pattern(cap) * rng.uniform(120, 220), _blinks(rng, cap, n_times)),
        (cap.patch("T7", 0.025) * rng.uniform(10, 25), _muscle(rng, cap, n_times)),
        (cap.patch("T8", 0.025) * rng.uniform(10, 25), _muscle(rng, cap, n_times)),
        (rng.normal(0, 60, n_channels), progress - rng.uniform()),
    ]
    if line_freq < cap.sfreq / 2:
        mains = np.sin(2 * np.pi * line_freq * np.arange(n_times) / cap.sfreq)
        sources.append((rng.uniform(2, 12, n_channels), mains))
    patterns, courses = (np.array(part, dtype=np.float32) for part in zip(*sources, strict=True))
    signal += patterns.T @ courses
    signal *= _MICROVOLT
    return np.asarray(signal)


def save_raw(path: Path, signal: Signal, cap: Cap, annotations: Any = None) -> None:
    """Write a signal as a FIF file, whose name should end in ``_raw.fif``."""
    info = mne.create_info(list(cap.ch_names), cap.sfreq, "eeg")
    info["description"] = "Simulated by dyadecode"
    with quiet(), atomic_path(path) as scratch:
        mne.io.RawArray(signal, info).set_annotations(annotations).save(scratch)


def _coloured(
    rng: np.random.Generator, amplitudes: NDArray[np.float64], count: int, n_times: int
) -> Signal:
    spectrum = rng.standard_normal((count, 2 * len(amplitudes)), dtype=np.float32).view(
        np.complex64
    )
    spectrum *= amplitudes.astype(np.float32)
    signals = fft.irfft(spectrum)[:, :n_times]
    return np.asarray(signals / signals.std(axis=1, keepdims=True))


def _events(rng: np.random.Generator, n_times: int, count: float, shape: Any) -> Signal:
    """Return a course with about `count` copies of `shape`, of varied size, at random times."""
    course = np.zeros(n_times + len(shape), dtype=np.float32)
    for start in rng.integers(n_times, size=rng.poisson(count)):
        course[start : start + len(shape)] += rng.uniform(0.7, 1.3) * shape
    return course[:n_times]


def _blink_pattern(cap: Cap) -> Signal:
    return 0.9 * cap.patch("Fpz", 0.045) + 0.25 * cap.patch("Fpz", 0.1)


def _blinks(rng: np.random.Generator, cap: Cap, n_times: int) -> Signal:
    shape = np.hanning(round(0.35 * cap.sfreq)) ** 2
    return _events(rng, n_times, _BLINKS_PER_SECOND * n_times / cap.sfreq, shape)


def _muscle(rng: np.random.Generator, cap: Cap, n_times: int) -> Signal:
    shape = np.hanning(round(cap.sfreq))
    bursts = _events(rng, n_times, _TWITCHES_PER_SECOND * n_times / cap.sfreq, shape)
    return (0.15 + bursts) * cap.rhythm(rng, n_times, 60, 30)
