"""Read one person's recording from any format: first its header, later its signal."""

import os
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import mne
import numpy as np

from dyadecode.eeg import channels, edf, epoched, plain_text, triggers, xdf
from dyadecode.eeg.opened import Opened
from dyadecode.eeg.recording import Header, Recording, bids_root
from dyadecode.evaluate.data import Values
from dyadecode.runtime.errors import InputError
from dyadecode.study.recording_settings import VOLTS_PER_UNIT, RecordingKeys, standard_unit

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_PLAUSIBLE_VOLTS = (5e-8, 3e-3)  # the standard deviation of a typical second of a typical channel
_NOT_A_MARKER = re.compile(r"(Comment/)?(BAD(_| |$)|EDGE|boundary|New Segment|Bad Interval)", re.I)

_QUIET_LOCK = threading.Lock()
_SILENCE = ExitStack()
_n_quiet = 0


def peek_channels(path: Path) -> list[str]:
    """Return a file's channel names as it spells them."""
    with _reading(Recording(path)):
        if path.suffix.lower() in _TEXT_SUFFIXES:
            return list(plain_text.read_columns(path, n_rows=2).columns)
        stream = xdf.eeg_streams(path)[0] if path.suffix.lower() == ".xdf" else None
        return list(_open(Recording(path, stream=stream)).raw.ch_names)


def peek_streams(path: Path) -> list[str]:
    """Return the EEG streams of an XDF file. Other formats have none."""
    with _reading(Recording(path)):
        return xdf.eeg_streams(path) if path.suffix.lower() in (".xdf", ".xdfz") else []


def read_header(recording: Recording, settings: RecordingKeys, root: Path = Path()) -> Header:
    """Read a recording's channels and markers, and enough samples to check its unit."""
    with _reading(recording):
        opened = _open(recording)
        raw, sfreq = opened.raw, opened.raw.info["sfreq"]
        file_types = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
        montage = channels.load_montage(settings.montage, root)
        own, types = channels.name_channels(
            file_types, recording.channels, settings.channels, settings.montage, montage
        )
        eeg = [own[name] for name, kind in types.items() if kind == "eeg"]
        if not eeg:
            raise InputError(
                f"none of its channels ({channels.examples(list(own))}) is EEG. If the file "
                "mistypes them, correct it with channels: {types: {NAME: eeg}}."
            )
        if unknown := [n for n in recording.bads if not channels.find_channel(n, own, [])]:
            raise InputError(f"its bads column names {unknown[0]!r}, which is not a channel of it.")
        markers, gaps = _annotations(raw)
        if opened.epochs is None:
            markers += _triggers(recording, raw, own, types, settings)
        markers = [(time / opened.pace, name) for time, name in markers] + opened.markers
        markers = sorted({(round(float(time), 6), name) for time, name in markers})
        answers = None
        if settings.answers and opened.epochs is None:
            source = channels.find_channel(settings.answers.channel, own, raw.ch_names)
            if source is not None:
                spans = triggers.active_spans(_samples(raw, source), sfreq, settings.answers)
                answers = spans / opened.pace
        aside = [n for n in types if types[n] == "misc" and file_types[own[n]] == "eeg"]
        return Header(
            sfreq=sfreq,
            seconds=raw.n_times / sfreq / opened.pace,
            channels=own,
            types=types,
            scale=_scale(opened, eeg, recording.unit or settings.unit),
            marker_times=np.array([time for time, _ in markers]),
            marker_names=[name for _, name in markers],
            gaps=gaps / opened.pace,
            epochs=opened.epochs,
            epoch_span=opened.epoch_span,
            has_clock=opened.has_clock,
            origin=opened.origin,
            pace=opened.pace,
            answers=answers,
            data_files=[os.path.relpath(f, recording.file.parent) for f in raw.filenames if f],
            notes=[f"not taken for scalp EEG: {', '.join(aside)}"] if aside else [],
        )


def read_signal(
    recording: Recording, header: Header, eeg: Sequence[str], montage: Any = None
) -> Any:
    """Return one person's `eeg` channels and eye, heart and muscle channels as a Raw, in volts."""
    names = [*eeg, *(name for name, kind in header.types.items() if kind in ("eog", "ecg", "emg"))]
    with _reading(recording):
        source = _open(recording).raw
        picks = [source.ch_names.index(header.channels[name]) for name in names]
        data = source.get_data(picks)
        data *= header.scale
        info = mne.create_info(names, header.sfreq, [header.types[name] for name in names])
        with info._unlock():  # MNE sets the band only when it filters
            info.update({key: source.info[key] for key in ("line_freq", "highpass", "lowpass")})
        listed = {channels.find_channel(name, header.channels, []) for name in recording.bads}
        info["bads"] = [n for n in names if header.channels[n] in {*source.info["bads"], *listed}]
        raw = mne.io.RawArray(data, info)
        spans = header.gaps * header.pace
        raw.set_annotations(mne.Annotations(spans[:, 0], spans[:, 1] - spans[:, 0], "BAD_segment"))
        montage = montage or channels.positions_for(eeg) or _own_positions(source, picks, eeg)
        raw.set_montage(montage, on_missing="ignore")
    return raw


@contextmanager
def quiet() -> Iterator[None]:
    """Keep MNE off standard output, which may be carrying a result.

    Its log level is global, so among threads the first to enter lowers it and the last restores it.
    """
    global _n_quiet
    with _QUIET_LOCK:
        if not _n_quiet:
            _SILENCE.enter_context(mne.use_log_level("ERROR"))
            _SILENCE.enter_context(
                warnings.catch_warnings(action="ignore", category=RuntimeWarning)
            )
        _n_quiet += 1
    try:
        yield
    finally:
        with _QUIET_LOCK:
            _n_quiet -= 1
            if not _n_quiet:
                _SILENCE.close()


@contextmanager
def _reading(recording: Recording) -> Iterator[None]:
    """Name the file in whatever goes wrong. Damaged files make readers raise almost anything."""
    where = f"{recording.file} ({recording.name})" if recording.person else str(recording.file)
    try:
        with quiet():
            yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, ImportError) or "pip install" in str(error):
            said = " ".join(str(error).split())
            raise InputError(
                f"{where}: MNE needs another package for this format. {said}"
            ) from error
        said = f"{type(error).__name__}: {' '.join(str(error).split())}"
        cause = "it is empty" if _is_empty(recording.file) else said
        raise InputError(
            f"{where} cannot be read ({cause}). Repair or replace it, or leave it out with the "
            "manifest's exclude."
        ) from error


def _is_empty(path: Path) -> bool:
    return path.is_file() and not path.stat().st_size


def _open(recording: Recording) -> Opened:
    path, suffix = recording.file, recording.file.suffix.lower()
    if suffix in _TEXT_SUFFIXES:
        return plain_text.read_plain_text(path, recording.sfreq)
    if suffix in (".xdf", ".xdfz"):
        return xdf.read_xdf(path, recording.stream)
    if suffix in (".vmrk", ".eeg", ".fdt"):
        for header in (path.with_suffix(".vhdr"), path.with_suffix(".set")):
            if header.exists():
                raise InputError(f"it is only a part of a recording. List {header.name} instead.")
    if suffix in (".edf", ".bdf"):
        edf.require_continuous(path)
    try:
        return Opened(_read_raw(path))
    except (ValueError, TypeError, RuntimeError) as error:
        # Neither the name nor the suffix says whether a file holds epochs.
        if suffix in (".fif", ".gz") and re.search("No raw data|epoched", str(error)):
            return epoched.read_mne_epochs(path)
        if suffix == ".set" and re.search("number of trials|epoched", str(error)):
            return epoched.read_eeglab_epochs(path)
        raise


def _read_raw(path: Path) -> Any:
    if bids_root(path) is None:
        return mne.io.read_raw(path)
    import mne_bids

    return mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(path, check=False))


def _samples(raw: Any, name: str) -> Values:
    return np.asarray(raw.get_data([raw.ch_names.index(name)])[0])


def _annotations(raw: Any) -> tuple[list[tuple[float, str]], Values]:
    """Split the annotations into markers, and gaps that no trial may touch."""
    markers, gaps = [], []
    annotations = raw.annotations
    for onset, duration, name in zip(
        annotations.onset - raw.first_time,
        annotations.duration,
        annotations.description,
        strict=True,
    ):
        if not _NOT_A_MARKER.match(name):
            markers.append((onset, str(name)))
        elif "bad" in name.casefold():
            gaps.append((onset, onset + duration))
        elif onset > 0:  # a join, whose duration is that of the part cut out
            gaps.append((onset, onset))
    return markers, np.array(gaps, dtype=float).reshape(-1, 2)


def _triggers(
    recording: Recording,
    raw: Any,
    own: dict[str, str],
    types: dict[str, str],
    settings: RecordingKeys,
) -> list[tuple[float, str]]:
    if name := settings.markers.channel:
        sources = [source] if (source := channels.find_channel(name, own, raw.ch_names)) else []
    else:
        sources = [own[name] for name, kind in types.items() if kind == "stim"] or [
            name  # two heads in one file share its trigger channel
            for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True)
            if name not in own.values() and channels.infer_type(name, kind) == "stim"
        ]
        sources = [name for name in sources if name in ("STI 014", "STI101")] or sources
    biosemi = recording.file.suffix.lower() == ".bdf"
    return [
        marker
        for name in sources
        for marker in triggers.trigger_markers(
            _samples(raw, name), raw.info["sfreq"], biosemi=biosemi
        )
    ]


def _scale(opened: Opened, eeg: list[str], unit: str | None) -> float:
    """Return the factor to volts, or refuse values that cannot be EEG."""
    low, high = _PLAUSIBLE_VOLTS
    amplitude = _typical_amplitude(opened.raw, eeg)
    if not amplitude > 0:
        raise InputError("most of its EEG is flat or empty. Leave it out with exclude.")
    if unit is not None and standard_unit(unit) not in VOLTS_PER_UNIT:
        raise InputError(f"its unit is {unit!r}. Choose from: {', '.join(VOLTS_PER_UNIT)}.")
    # One unit for the whole study must not rescale the files that state their own.
    applies = unit is not None and (opened.bare_numbers or not low < amplitude < high)
    scale = VOLTS_PER_UNIT[standard_unit(unit)] if applies else 1.0
    if low < amplitude * scale < high:
        return scale
    fitting = [name for name, size in VOLTS_PER_UNIT.items() if 1e-6 < amplitude * size < 3e-4]
    remedy = (
        f"If its numbers are in {fitting[0]}, say `unit: {fitting[0]}` in the manifest, or give it "
        "in the recordings table's unit column. Otherwise"
        if fitting
        else "Either its header states the wrong unit, or"
    )
    raise InputError(
        f"its EEG has a typical amplitude of {amplitude * scale:.3g} V, where real EEG has about "
        f"2e-05 V (20 µV). {remedy} it holds no brain signal: leave it out with exclude."
    )


def _typical_amplitude(raw: Any, eeg: list[str]) -> float:
    """Return the median standard deviation, without offset and drift, of seconds throughout."""
    length = min(raw.n_times, max(3, round(raw.info["sfreq"])))
    picks = [raw.ch_names.index(name) for name in eeg]
    starts = np.unique(np.linspace(0, raw.n_times - length, 15).astype(int))
    seconds = np.concatenate([raw.get_data(picks, start, start + length) for start in starts])
    seconds = seconds[np.isfinite(seconds).all(axis=1) & (np.ptp(seconds, axis=1) > 0)]
    if not len(seconds):
        return 0.0
    ramp = np.linspace(-1, 1, length)
    return float(np.median((seconds - np.outer(seconds @ ramp / (ramp @ ramp), ramp)).std(axis=1)))


def _own_positions(source: Any, picks: list[int], eeg: Sequence[str]) -> Any:
    positions = np.array([source.info["chs"][pick]["loc"][:3] for pick in picks[: len(eeg)]])
    if not (np.linalg.norm(positions, axis=1) > 0).all():
        return None
    return mne.channels.make_dig_montage(dict(zip(eeg, positions, strict=True)), coord_frame="head")
