"""Lab Streaming Layer's XDF files: several streams, one clock."""

from pathlib import Path
from typing import Any

import numpy as np

from dyadecode.eeg.opened import Opened
from dyadecode.runtime.errors import InputError
from dyadecode.study.recording_settings import VOLTS_PER_UNIT, standard_unit

_LARGEST_RATE_ERROR = 0.02
_LARGEST_SHARE_MISSING = 0.9


def eeg_streams(path: Path) -> list[str]:
    """Return the names of a file's EEG streams. Streams that share a name go by their ids."""
    import pyxdf

    return list(_eeg_ids(pyxdf.resolve_streams(str(path))))


def read_xdf(path: Path, stream: str | None) -> Opened:
    """Read one EEG stream, and the markers of every marker stream."""
    import mne
    import pyxdf

    listed = pyxdf.resolve_streams(str(path))
    chosen = _choose(listed, stream)
    irregular = [entry["stream_id"] for entry in listed if _carries_markers(entry)]
    streams, _ = pyxdf.load_xdf(str(path), select_streams=[chosen, *irregular])
    eeg = next(entry for entry in streams if entry["info"]["stream_id"] == chosen)
    sfreq, rate = float(eeg["info"]["nominal_srate"][0]), float(eeg["info"]["effective_srate"])
    if not len(eeg["time_stamps"]):
        raise InputError("its EEG stream holds no samples.")
    if not sfreq or abs(rate / sfreq - 1) > _LARGEST_RATE_ERROR:
        raise InputError(
            f"its EEG stream declares {sfreq:g} Hz, but its time stamps give {rate:.2f} Hz, so "
            "samples were lost at unknown moments."
        )

    names, types, units = _describe_channels(eeg["info"])
    signal = _on_grid(eeg, rate)
    signal *= np.array([VOLTS_PER_UNIT.get(unit, 1.0) for unit in units])[:, None]
    origin = float(eeg["time_stamps"][0])
    markers = [
        (float(stamp) - origin, str(value[0]))
        for entry in streams
        if entry is not eeg
        for stamp, value in zip(entry["time_stamps"], entry["time_series"], strict=True)
    ]
    return Opened(
        mne.io.RawArray(signal, mne.create_info(names, sfreq, types)),
        markers=markers,
        bare_numbers=not any(unit in VOLTS_PER_UNIT for unit in units),
        origin=origin,
        pace=rate / sfreq,
    )


def _eeg_ids(listed: list[dict[str, Any]]) -> dict[str, int]:
    eeg = [entry for entry in listed if str(entry["type"]).casefold() == "eeg"]
    field = "name" if len({entry["name"] for entry in eeg}) == len(eeg) else "stream_id"
    return dict(sorted((str(entry[field]), entry["stream_id"]) for entry in eeg))


def _choose(listed: list[dict[str, Any]], stream: str | None) -> int:
    eeg = _eeg_ids(listed)
    if stream is None and len(eeg) == 1:
        return next(iter(eeg.values()))
    # A stream that is asked for by name may have any type.
    named = [entry["stream_id"] for entry in listed if entry["name"] == stream]
    if stream in eeg or len(named) == 1:
        return int(eeg.get(str(stream)) or named[0])
    problem = f"it has no stream {stream!r}" if stream else f"it has {len(eeg)} EEG streams"
    choices = ", ".join(eeg or [str(entry["name"]) for entry in listed])
    raise InputError(
        f"{problem}. Name this person's in the recordings table's stream column: {choices}."
    )


def _carries_markers(entry: dict[str, Any]) -> bool:
    return not entry["nominal_srate"] and str(entry["type"]).casefold() != "eeg"


def _describe_channels(info: dict[str, Any]) -> tuple[list[str], list[str], list[str]]:
    description = (info.get("desc") or [None])[0] or {}
    # The convention is channels/channel/label; Neuroelectrics writes channel/name.
    entries = ((description.get("channels") or [None])[0] or description).get("channel") or []
    count = int(info["channel_count"][0])
    entries = entries if len(entries) == count else [{}] * count

    def text(entry: Any, key: str) -> str:
        return str(((entry or {}).get(key) or [""])[0] or "")

    names = [text(e, "label") or text(e, "name") or f"Ch{n}" for n, e in enumerate(entries, 1)]
    kinds = {"": "eeg", "eeg": "eeg", "eog": "eog", "ecg": "ecg", "emg": "emg"}
    types = [kinds.get(text(entry, "type").casefold(), "misc") for entry in entries]
    return names, types, [standard_unit(text(entry, "unit")) for entry in entries]


def _on_grid(stream: dict[str, Any], rate: float) -> Any:
    """Lay the samples out in time, with NaN where the stream broke off."""
    stamps, samples = stream["time_stamps"], stream["time_series"]
    segments = stream["info"]["segments"]
    starts = [round((stamps[first] - stamps[0]) * rate) for first, _ in segments]
    length = starts[-1] + segments[-1][1] - segments[-1][0] + 1
    if starts != sorted(starts) or len(stamps) < (1 - _LARGEST_SHARE_MISSING) * length:
        raise InputError("the time stamps of its EEG stream jump, as after a reset of the clock.")
    signal = np.full((samples.shape[1], length), np.nan)
    for start, (first, last) in zip(starts, segments, strict=True):
        part = samples[first : last + 1][: length - start]
        signal[:, start : start + len(part)] = part.T
    return signal
