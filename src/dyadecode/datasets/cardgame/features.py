"""The feature set of "Can Your Brain Learn a Liar?", on the archive's 100 Hz epochs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyadecode.datasets.cardgame.epochs import CHANNELS, MILLISECONDS, SFREQ
from dyadecode.evaluate.data import Matrix
from dyadecode.study.columns import PREFIXES

Signals = Mapping[str, NDArray[np.float64]]
"""By role: microvolts, shape (trials, channels, samples), with channels as in `CHANNELS`."""


class Window(NamedTuple):
    """Milliseconds from the event of one kind of epoch. Both ends belong to the window."""

    kind: str
    start: int
    end: int

    @property
    def samples(self) -> slice:
        """The window's place in its epoch."""
        first, last = np.searchsorted(MILLISECONDS[self.kind], (self.start, self.end))
        return slice(first, last + 1)

    def cycles(self, band: str) -> float:
        """Count the cycles of the band's lower edge that fit."""
        return (self.end - self.start) * BANDS[band][0] / 1000


WINDOWS = {
    "dm_pre": Window("decision", -500, 0),
    "dm_onset": Window("decision", -200, 300),
    "dm_post": Window("decision", 300, 1300),
    "fb_pre": Window("feedback", -200, 0),
    "fb_onset": Window("feedback", 0, 300),
    "fb_post": Window("feedback", 300, 990),
}
# The study also lists delta, of which no window holds a whole cycle.
BANDS = {"theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)}
_FEWEST_CYCLES = 1
_RELIABLE_CYCLES = 3


def published_features(
    epochs: Mapping[str, Signals], roles: Sequence[str]
) -> dict[str, tuple[Matrix, list[str]]]:
    """Compute the study's features.

    Parameters
    ----------
    epochs : mapping
        The ``decision`` and ``feedback`` epochs of the same trials.
    roles : sequence of str
        Any of deceiver and observer (1,770 columns each), and interbrain (1,560).

    Returns
    -------
    dict
        By role, the matrix (trials × columns) and its column names, in the study's order.
    """
    columns: dict[str, dict[str, NDArray[Any]]] = {role: {} for role in roles}
    for name, window in WINDOWS.items():
        for role, measure, values in _measures(epochs[window.kind], window, roles):
            for channel, column in zip(CHANNELS, values.T, strict=True):
                columns[role][f"{PREFIXES[role]}{measure}_{channel}_{name}"] = column
    return {
        role: (np.stack([found[n] for n in sorted(found)], axis=1, dtype=np.float32), sorted(found))
        for role, found in columns.items()
    }


def marginal(names: Sequence[str]) -> NDArray[np.bool_]:
    """Mark the power columns whose window holds fewer than three cycles of their band."""
    cells = [
        (f"pow_{band}_", name)
        for name, window in WINDOWS.items()
        for band in BANDS
        if window.cycles(band) < _RELIABLE_CYCLES
    ]
    return np.array([any(a in name and name.endswith(b) for a, b in cells) for name in names])


def after_reveal(names: Sequence[str]) -> list[str]:
    """Return the columns from feedback epochs, in which the screen shows who was right."""
    endings = tuple(f"_{name}" for name, window in WINDOWS.items() if window.kind == "feedback")
    return [name for name in names if name.endswith(endings)]


def _measures(
    signals: Signals, window: Window, roles: Sequence[str]
) -> Iterator[tuple[str, str, NDArray[Any]]]:
    paired = "interbrain" in roles
    people = [role for role in signals if role in roles]
    cut = {role: x[..., window.samples] for role, x in signals.items() if paired or role in people}
    for role in people:
        for name, values in _time_domain(cut[role], window).items():
            yield role, f"td_{name}", values
    if paired:
        centred = [x - x.mean(axis=-1, keepdims=True) for x in cut.values()]
        yield "interbrain", "td_corr", _normalised_product(*centred)
    whole = {role: signals[role].astype(np.float32) for role in cut}
    for band in (band for band in BANDS if window.cycles(band) >= _FEWEST_CYCLES):
        analytic = {role: _analytic(x, window, band) for role, x in whole.items()}
        for role in people:
            z = analytic[role]
            yield role, f"pow_{band}", np.vecdot(z, z).real / z.shape[-1]
        if paired:
            first, second = analytic.values()
            product = first * second.conj()
            phases = product / np.maximum(np.abs(product), np.finfo(np.float32).tiny)
            yield "interbrain", f"plv_{band}", np.abs(phases.mean(axis=-1))
            yield "interbrain", f"coh_{band}", np.abs(_normalised_product(first, second))


def _time_domain(x: NDArray[np.float64], window: Window) -> dict[str, NDArray[Any]]:
    times = MILLISECONDS[window.kind][window.samples]
    seconds = (times - times.mean()) / 1000
    peak = np.abs(x).argmax(axis=-1)
    return {
        "mean": x.mean(axis=-1),
        "std": x.std(axis=-1),
        "ptp": np.ptp(x, axis=-1),
        "peakamp": np.take_along_axis(x, peak[..., None], axis=-1)[..., 0],
        "peaklat": times[peak],
        "slope": x @ (seconds / (seconds @ seconds)),
    }


def _normalised_product(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Return the cosine of the angle between two signals, or 0 where one is flat."""
    norms = np.sqrt(np.vecdot(first, first).real) * np.sqrt(np.vecdot(second, second).real)
    return np.asarray(np.vecdot(first, second) / np.where(norms > 0, norms, 1))


def _analytic(x: Matrix, window: Window, band: str) -> NDArray[np.complex64]:
    pairs = x.reshape(-1, x.shape[-1]) @ _analytic_operator(window, band)
    return pairs.view(np.complex64).reshape(*x.shape[:-1], -1)


@cache
def _analytic_operator(window: Window, band: str) -> Matrix:
    """Return the matrix that filters a whole epoch, takes its analytic signal and cuts the window.

    Padding, filter and transform are all linear, so their response to each impulse defines them.
    Real and imaginary parts alternate along the columns.
    """
    from scipy.signal import butter, hilbert, sosfiltfilt

    sections = butter(4, BANDS[band], "bandpass", fs=SFREQ, output="sos")
    responses = hilbert(sosfiltfilt(sections, np.eye(len(MILLISECONDS[window.kind]))))
    return np.ascontiguousarray(responses[:, window.samples], dtype=np.complex64).view(np.float32)
