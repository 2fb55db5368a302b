"""Fit the settings to a recording's header: defaults give way, explicit settings do not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.signal_settings import PreprocessSettings

NOTCH_REACH = 1.5
"""Hertz on either side of the mains frequency that a notch alters."""

_USABLE_SHARE_OF_NYQUIST = 0.9
_MIN_CHANNELS_TO_AVERAGE = 3


@dataclass(frozen=True)
class Plan:
    """The steps that can apply to one recording.

    Attributes
    ----------
    sfreq : float
        The sampling rate after cleaning.
    low, high : float | None
        The edges of the pass band.
    notch : "auto" | float | False
    reference : "average" | tuple of str | False
        Channels are in the recording's own spelling.
    adapted : dict of str to str
        For each step that was changed or skipped, how and why.
    """

    sfreq: float
    low: float | None
    high: float | None
    notch: Literal["auto", False] | float
    reference: Literal["average", False] | tuple[str, ...]
    adapted: dict[str, str]


def plan(settings: PreprocessSettings, sfreq: float, ch_names: Sequence[str]) -> Plan:
    """Return what can be done at this rate with these EEG channels, or raise `InputError`."""
    if not ch_names:
        raise InputError("The recording has no EEG channel. Set the channels' types.")
    adapted: dict[str, str] = {}
    rate = min(sfreq, settings.resample or sfreq)
    low, high = settings.bandpass or (None, None)
    edge = high or low
    if edge and edge >= rate / 2:
        lowered = _USABLE_SHARE_OF_NYQUIST * rate / 2
        if "bandpass" in settings.model_fields_set or not low or lowered <= low:
            raise InputError(
                f"A band edge at {edge:g} Hz needs a sampling rate above {2 * edge:g} Hz, but "
                f"{_source_of(rate, sfreq)}. Lower the edge in `bandpass`."
            )
        adapted["bandpass"] = f"upper edge lowered from {edge:g} to {lowered:g} Hz at {rate:g} Hz"
        high = lowered
    if isinstance(settings.notch, float) and not can_notch(settings.notch, sfreq):
        raise InputError(
            f"A {settings.notch:g} Hz notch needs a sampling rate above "
            f"{2 * (settings.notch + NOTCH_REACH):g} Hz, but the recording has {sfreq:g} Hz. "
            "Remove `notch`, or set it to false."
        )
    reference = settings.reference
    if reference == "average" and len(ch_names) < _MIN_CHANNELS_TO_AVERAGE:
        adapted["reference"] = (
            f"skipped: an average needs {_MIN_CHANNELS_TO_AVERAGE} channels, "
            f"and there are {len(ch_names)}"
        )
        reference = False
    elif isinstance(reference, tuple):
        reference = tuple(_find_channel(name, ch_names) for name in reference)
    return Plan(rate, low, high, settings.notch, reference, adapted)


def can_notch(frequency: float, sfreq: float) -> bool:
    """Tell whether a notch at this frequency fits below the Nyquist frequency."""
    return frequency + NOTCH_REACH < sfreq / 2


def _source_of(rate: float, sfreq: float) -> str:
    return f"the recording has {rate:g} Hz" if rate == sfreq else f"`resample` is {rate:g} Hz"


def _find_channel(name: str, ch_names: Sequence[str]) -> str:
    spellings = {channel.casefold(): channel for channel in ch_names}
    if name.casefold() not in spellings:
        raise InputError(
            f"The reference {name!r} is not among the EEG channels. "
            f"{suggest(name, ['average', *ch_names])} An ear or mastoid counts once its type is "
            "eeg: in a manifest, channels: {types: {M1: eeg, M2: eeg}}."
        )
    return spellings[name.casefold()]
