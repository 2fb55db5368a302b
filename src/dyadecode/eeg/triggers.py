"""Events in a channel's samples: trigger codes, and answers on a microphone or button."""

import numpy as np

from dyadecode.evaluate.data import Values
from dyadecode.runtime.errors import InputError
from dyadecode.study.recording_settings import AnswerSettings

_SHARE_AT_REST = 0.9
_MOST_CODES = 1000
_LEVEL_SECONDS = 0.02
_SHORTEST_SOUND = 0.06
_LOUDER_THAN_REST = 3


def trigger_markers(values: Values, sfreq: float, *, biosemi: bool) -> list[tuple[float, str]]:
    """Return the time and code of every change to a code, even on adjacent samples."""
    codes = _as_codes(np.nan_to_num(values))
    if biosemi:  # the upper bits report on the amplifier, and unconnected inputs read high
        codes &= 0xFFFF
        codes &= ~(np.bitwise_and.reduce(codes) & 0xFF00)
    starts = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1]])
    lengths = np.diff(starts, append=len(codes))
    levels, counts = np.unique(codes, return_counts=True)
    rest = levels[counts.argmax()] if counts.max() > _SHARE_AT_REST * len(codes) else 0
    is_event = (codes[starts] != 0) & (codes[starts] != rest)
    # A code that is there from the first sample counts only if it is as brief as the others.
    is_event[0] &= is_event[1:].any() and lengths[0] <= 2 * np.median(lengths[1:][is_event[1:]])
    return [(start / sfreq, str(codes[start])) for start in starts[is_event]]


def _as_codes(values: Values) -> np.typing.NDArray[np.int64]:
    if 0 < np.abs(values).max() < 0.1:  # codes that were read as microvolts
        values = values * 1e6
    changes = np.count_nonzero(np.diff(values))
    if changes > 0.25 * len(values) or len(np.unique(values)) > _MOST_CODES:
        # An analogue input, such as a photodiode: a pulse is a step half-way to its extreme.
        distance = np.abs(values - np.median(values))
        pulses = distance > distance.max() / 2
        return np.asarray(pulses & (distance.max() > 20 * np.median(distance)), dtype=np.int64)
    return np.asarray(np.rint(values), dtype=np.int64)


def active_spans(values: Values, sfreq: float, settings: AnswerSettings) -> Values:
    """Return the start and end, in seconds, of each stretch of sound or of a button held down."""
    level = np.abs(np.nan_to_num(values - np.nanmedian(values)))
    is_button = len(np.unique(level)) <= 16
    if not is_button:
        width = max(1, round(_LEVEL_SECONDS * sfreq))
        level = np.sqrt(np.convolve(level**2, np.full(width, 1 / width), mode="same"))
    rest = np.quantile(level, 0.25)
    loud = level[level > _LOUDER_THAN_REST * rest]
    if len(loud) < (1 if is_button else _SHORTEST_SOUND * sfreq):
        raise InputError(f"the answer channel {settings.channel!r} never rises above its noise.")
    threshold = rest + settings.threshold * (np.quantile(loud, 0.75) - rest)
    active = level > (0 if is_button else max(threshold, 2 * rest))
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)) / sfreq
    starts, ends = edges[::2], edges[1::2]
    apart = starts[1:] - ends[:-1] > settings.pause
    spans = np.column_stack([starts[np.r_[True, apart]], ends[np.r_[apart, True]]])
    return spans if is_button else spans[spans[:, 1] - spans[:, 0] >= _SHORTEST_SOUND]
