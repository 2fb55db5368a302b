"""What is known of a recording without its samples. Nothing here imports MNE."""

import re
from dataclasses import dataclass, field
from glob import escape
from pathlib import Path

import numpy as np

from dyadecode.evaluate.data import Values

_COMPANION_SUFFIXES = {
    ".vhdr": (".vmrk", ".eeg", ".dat"),
    ".ahdr": (".amrk", ".eeg"),
    ".set": (".fdt",),
    ".eeg": (".21E", ".21e", ".LOG", ".log", ".PNT", ".pnt"),
    ".cnt": (".evt",),
    ".data": (".head",),
    ".lay": (".dat",),
    ".dat": (".dap", ".rs3", ".cef", ".ceo"),
    ".cdt": (".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"),
}
_SIDECARS = ("eeg.json", "channels.tsv", "events.tsv", "electrodes.tsv", "coordsystem.json")
_MARKER_FILES = (".vmrk", ".amrk", "events.tsv")


@dataclass(frozen=True)
class Recording:
    """One person's part of one file: a row of the recordings table."""

    file: Path
    dyad: str = ""
    session: str = ""
    person: str = ""
    run: str | None = None
    channels: str | None = None
    stream: str | None = None
    sfreq: float | None = None
    unit: str | None = None
    bads: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """How messages refer to it."""
        run = f", run {self.run}" if self.run else ""
        return f"dyad {self.dyad}, session {self.session}{run}, person {self.person}"


@dataclass(frozen=True, eq=False)
class Header:
    """A recording's channels, markers and timing. Times are seconds from its first sample.

    Attributes
    ----------
    sfreq, seconds : float
        The nominal rate, and the length.
    channels : dict
        The name in the file of each of this person's channels, by its standard name.
    types : dict
        The type of each, by its standard name.
    scale : float
        What turns the values read into volts.
    marker_times, marker_names
        Annotations and triggers in order of time, found at the file's own rate.
    gaps : ndarray, shape (gaps, 2)
        The start and end of stretches marked bad or missing. A join in the file has no length.
    epochs : ndarray, shape (epochs, 2) | None
        For a file of epochs: the time of each one's event, and where that lies in the signal.
    epoch_span : list of float | None
        The seconds around its event that each epoch covers.
    has_clock : bool
        False for epochs that were saved without the times at which they were cut.
    origin : float | None
        For an XDF stream, the first sample's time on the clock that the file's streams share.
    pace : float
        The true sampling rate over the nominal one, where time stamps tell it.
    answers : ndarray, shape (answers, 2) | None
        When the microphone or button channel is active.
    data_files : list of str
        The files that the reader took samples from, relative to the recording's folder.
    """

    sfreq: float
    seconds: float
    channels: dict[str, str]
    types: dict[str, str]
    scale: float = 1.0
    marker_times: Values = field(default_factory=lambda: np.empty(0))
    marker_names: list[str] = field(default_factory=list)
    gaps: Values = field(default_factory=lambda: np.empty((0, 2)))
    epochs: Values | None = None
    epoch_span: list[float] | None = None
    has_clock: bool = True
    origin: float | None = None
    pace: float = 1.0
    answers: Values | None = None
    data_files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def eeg(self) -> list[str]:
        """The standard names of the EEG channels."""
        return [name for name, kind in self.types.items() if kind == "eeg"]


def input_files(path: Path) -> list[Path]:
    """Return `path` and the companions and sidecars that reading it depends on."""
    if path.is_dir():
        return sorted(part for part in path.rglob("*") if part.is_file())
    files = [path.with_suffix(end) for end in _COMPANION_SUFFIXES.get(path.suffix.lower(), ())]
    if path.suffix.lower() in (".vhdr", ".ahdr"):
        # A header that was renamed still points at the old names.
        text = path.read_text(encoding="latin-1")
        files += [path.parent / name.strip() for name in re.findall(r"MarkerFile=(.*)", text)]
    if path.suffix.lower() == ".fif":
        files += path.parent.glob(f"{escape(path.stem)}-[0-9]*.fif")
    return [path, *sorted({file for file in (*files, *_sidecars(path)) if file.is_file()})]


def holds_markers_only(path: Path) -> bool:
    """Tell whether a file can change without changing the signal."""
    return path.name.lower().endswith(_MARKER_FILES)


def bids_root(path: Path) -> Path | None:
    """Return the root of the BIDS dataset that `path` is an EEG file of."""
    if path.parent.name != "eeg" or not re.fullmatch(r"sub-.+_eeg\.\w+", path.name):
        return None
    subject = path.name.split("_")[0]
    return next((folder.parent for folder in path.parents[1:3] if folder.name == subject), None)


def _sidecars(path: Path) -> list[Path]:
    """Return the BIDS sidecars that apply, inherited ones included."""
    if (root := bids_root(path)) is None:
        return []
    entities = set(path.name.split("_"))
    return [
        file
        for folder in path.parents[: path.parents.index(root) + 1]
        for ending in _SIDECARS
        for file in folder.glob(f"*{ending}")
        if all(part in entities or part.startswith("space-") for part in file.name.split("_")[:-1])
    ]
