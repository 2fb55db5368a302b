"""Every recording's header and content hash, from the cache where the files are unchanged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from dyadecode import eeg
from dyadecode.eeg.recording import Header, Recording, holds_markers_only, input_files
from dyadecode.runtime import cache as store
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import file_hash
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study.manifest import Manifest
from dyadecode.study.study import Study

_BYTES_READ_PER_SECOND = 1e8
_MEMORY_PER_BYTE_READ = 4  # text, XDF and epochs can only be read whole


@dataclass(frozen=True, eq=False)
class Source:
    """A readable recording.

    Attributes
    ----------
    hashes : dict of Path to str
        The SHA-256 of its file, companions and sidecars, and of the file of positions.
    """

    recording: Recording
    header: Header
    hashes: dict[Path, str]

    @property
    def signal_key(self) -> list[Any]:
        """All that the uncleaned signal depends on. Markers, and so labels, are not part of it."""
        content = [text for path, text in self.hashes.items() if not holds_markers_only(path)]
        header, recording = self.header, self.recording
        reading = [header.channels, header.types, header.scale, header.sfreq, header.gaps]
        return [code_version(), sorted(content), reading, recording.stream, recording.bads]


def cache_folder(study: Study, kind: str) -> Path | None:
    """Return where the study keeps one kind of cached result."""
    return study.derivatives and study.derivatives / "cache" / kind


@cache
def code_version() -> list[str]:
    """Identify the code that signals pass through. Installs from git share a version number."""
    code = [*Path(eeg.__file__).parent.rglob("*.py"), Path(__file__).with_name("cleaning.py")]
    libraries = ("mne", "mne-bids", "numpy", "scipy", "python-picard", "antropy", "pyxdf")
    return [*map(version, libraries), *map(file_hash, sorted(code))]


def list_recordings(table: pd.DataFrame) -> list[Recording]:
    """Return the rows of a recordings table."""
    recordings = []
    for row in table.to_dict("records"):
        given = {key: value for key, value in row.items() if _is_given(value)}
        bads = given.get("bads", ())
        # BIDS sidecars give a list, and are read again with the file.
        bads = bads.replace(";", ",").split(",") if isinstance(bads, str) else ()
        texts: dict[str, Any] = {
            key: str(given[key]).removesuffix(".0") if key == "stream" else given[key]
            for key in ("dyad", "session", "person", "run", "channels", "stream", "sfreq", "unit")
            if key in given
        }
        names = tuple(name.strip() for name in bads if name.strip())
        recordings.append(Recording(Path(row["file"]), bads=names, **texts))
    return recordings


def open_recordings(
    study: Study, recordings: Sequence[Recording]
) -> tuple[dict[Recording, Source], list[str]]:
    """Return the recordings that can be read, and a message for each of the others."""
    hashes = map_tasks(_hash_inputs, study, recordings, description="Checking files")
    found: dict[Recording, Source | str] = {}
    for recording, known in zip(recordings, hashes, strict=True):
        source = known if isinstance(known, str) else _recall(study, recording, known)
        if source is not None:
            found[recording] = source
    unread = [pair for pair in zip(recordings, hashes, strict=True) if pair[0] not in found]
    if unread:
        sizes = [sum(Path(path).stat().st_size for path in known) for _, known in unread]
        read = map_tasks(
            _read,
            study,
            unread,
            description="Reading headers",
            processes=True,
            seconds=sum(sizes) / _BYTES_READ_PER_SECOND,
            task_bytes=_MEMORY_PER_BYTE_READ * max(sizes),
        )
        found.update(zip((recording for recording, _ in unread), read, strict=True))
    outcomes = [found[recording] for recording in recordings]
    sources = {source.recording: source for source in outcomes if isinstance(source, Source)}
    return sources, [message for message in outcomes if isinstance(message, str)]


def _is_given(value: Any) -> bool:
    return not (value is None or value is pd.NA or value != value or value == "")


def _hash_inputs(study: Study, recording: Recording) -> dict[Path, str] | str:
    montage = study.manifest.montage and study.root / study.manifest.montage
    try:
        files = input_files(recording.file) + ([montage] if montage and montage.is_file() else [])
        return store.content_hashes(files, cache_folder(study, "hashes"))
    except OSError as error:
        cause = "does not exist" if isinstance(error, FileNotFoundError) else error.strerror
        return (
            f"{recording.file} ({recording.name}): {cause}. Correct the recordings table, or "
            "leave it out with the manifest's exclude."
        )


def _reading_settings(study: Study) -> Manifest:
    """Return the manifest, with the reference's channels as EEG: mastoids otherwise are not."""
    manifest, reference = study.manifest, study.manifest.preprocess.reference
    if not isinstance(reference, tuple):
        return manifest
    types = dict.fromkeys(reference, "eeg") | manifest.channels.types
    channels = manifest.channels.model_copy(update={"types": types})
    return manifest.model_copy(update={"channels": channels})


def _key(study: Study, recording: Recording, hashes: dict[Path, str]) -> list[Any]:
    manifest = _reading_settings(study)
    row = [recording.channels, recording.stream, recording.sfreq, recording.unit, recording.bads]
    settings = [manifest.unit, manifest.montage, manifest.channels, manifest.answers]
    content = sorted((path.name, text) for path, text in hashes.items())
    return [code_version(), content, row, settings, manifest.markers.channel]


def _recall(study: Study, recording: Recording, hashes: dict[Path, str]) -> Source | None:
    entry = store.load(
        cache_folder(study, "headers"), recording.name, _key(study, recording, hashes)
    )
    if entry is None:
        return None
    # Only a reader can tell that a header points at a file of another name.
    further = {recording.file.parent / name: text for name, text in entry["further"].items()}
    try:
        if store.content_hashes(further, cache_folder(study, "hashes")) != further:
            return None
    except OSError:
        return None
    return Source(recording, Header(**entry["header"]), hashes | further)


def _read(study: Study, task: tuple[Recording, Any]) -> Source | str:
    from dyadecode.eeg.reading import read_header

    recording, hashes = task
    try:
        header = read_header(recording, _reading_settings(study), study.root)
    except InputError as error:
        return str(error)
    paths = {name: recording.file.parent / name for name in header.data_files}
    known = {path.resolve() for path in hashes}
    paths = {n: path for n, path in paths.items() if path.is_file() and path.resolve() not in known}
    further = store.content_hashes(paths.values(), cache_folder(study, "hashes"))
    entry = {"header": vars(header), "further": {n: further[path] for n, path in paths.items()}}
    store.store(
        cache_folder(study, "headers"), recording.name, _key(study, recording, hashes), entry
    )
    return Source(recording, header, hashes | further)
