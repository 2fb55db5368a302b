"""Band-limited analytic signals of epochs."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from dyadecode.study.signal_settings import BANDS

TRANSITION = 2.0
"""Hertz from each band edge to the stop band. MNE's default would let 50 Hz mains into gamma."""


def analytic_signals(
    epochs: NDArray[np.floating[Any]], sfreq: float, bands: Sequence[str]
) -> Iterator[NDArray[np.complex64]]:
    """Yield each band's analytic signal in µV, with the shape of `epochs` (..., samples).

    This is MNE's zero-phase FIR filter and SciPy's Hilbert transform on each demeaned epoch, with
    one forward transform for all bands.
    """
    n_times = epochs.shape[-1]
    pad, n_fft, gains = _filters(n_times, sfreq, tuple(bands))
    centred = ((epochs - epochs.mean(axis=-1, keepdims=True)) * 1e6).astype(np.float32)
    widths = [(0, 0)] * (epochs.ndim - 1) + [(pad, pad)]
    spectrum = fft.rfft(np.pad(centred, widths, "reflect", reflect_type="odd"), n_fft)
    for gain in gains:
        filtered = fft.irfft(spectrum * gain, n_fft)[..., pad : pad + n_times]
        one_sided = fft.rfft(filtered)
        one_sided[..., 1 : (n_times + 1) // 2] *= 2
        yield fft.ifft(one_sided, n_times)


@lru_cache(maxsize=16)
def _filters(
    n_times: int, sfreq: float, bands: tuple[str, ...]
) -> tuple[int, int, list[NDArray[np.float32]]]:
    """Return the samples of padding, the transform's length and each band's gain."""
    import mne

    from dyadecode.eeg.reading import quiet

    widths = {"l_trans_bandwidth": TRANSITION, "h_trans_bandwidth": TRANSITION}
    with quiet():
        kernels = [mne.filter.create_filter(None, sfreq, *BANDS[band], **widths) for band in bands]
    reach = len(kernels[0]) // 2
    pad = min(reach, n_times - 1)
    n_fft = fft.next_fast_len(max(n_times + pad + reach, 2 * reach + 1), real=True)
    centred = [np.roll(np.pad(kernel, (0, n_fft - len(kernel))), -reach) for kernel in kernels]
    return pad, n_fft, [fft.rfft(kernel).real.astype(np.float32) for kernel in centred]
