"""Write the cleaned recordings as a BIDS derivative dataset."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mne
import mne_bids
import numpy as np
import pandas as pd

from dyadecode import __version__
from dyadecode.eeg.reading import quiet
from dyadecode.eeg.recording import Recording
from dyadecode.pipeline.cleaning import Cleaned, Job
from dyadecode.pipeline.epochs import cleaning_adapter, has_signals
from dyadecode.pipeline.extraction import extract
from dyadecode.pipeline.layout import lay_out
from dyadecode.pipeline.placement import Part
from dyadecode.pipeline.quality import quality_table, report_losses
from dyadecode.pipeline.sources import load_sources
from dyadecode.runtime.cache import digest
from dyadecode.runtime.errors import DesignError, InputError
from dyadecode.runtime.files import write_text
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study.problems import listing
from dyadecode.study.study import Study

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Export:
    job: Job
    entities: dict[str, Any]
    events: list[tuple[float, str]]


def write_derivatives(study: Study, out: Path) -> pd.DataFrame:
    """Clean every recording into `out`, and return the quality table with each ``cleaned_file``."""
    if not has_signals(study) or cleaning_adapter(study):
        raise DesignError("preprocess cleans raw EEG recordings, and this study has none.")
    _require_own_folder(out)
    layout = lay_out(study, load_sources(study), observers=True)
    layout.notes += [f"{why} It is cleaned, but gets no trials." for why in layout.unaligned]
    layout.unaligned.clear()
    extraction = extract(study, layout)
    for note in (*layout.notes, *report_losses(extraction)):
        logger.warning(note)

    recordings = [part.source.recording for part in layout.parts]
    exports = [
        _Export(job, entities, _trial_events(part, measured["kept"], layout.trials))
        for (part, job, measured), entities in zip(
            extraction.recordings, _entities(recordings), strict=True
        )
    ]
    _describe_dataset(study, out, exports)
    paths = map_tasks(
        _write,
        out,
        exports,
        description="Writing recordings",
        processes=True,
        seconds=sum(export.job.seconds for export in exports) / 3,
        task_bytes=max(export.job.n_bytes for export in exports),
    )
    present = {path for path in out.glob("sub-*/*/eeg/*") if path.suffix in (".vhdr", ".fif")}
    if stale := present - set(paths):
        names = listing(sorted(path.name for path in stale))
        logger.warning("%s still holds recordings from an earlier run: %s.", out, names)
    files = [path.relative_to(out).as_posix() for path in paths]
    return quality_table(extraction).assign(cleaned_file=files)


def _require_own_folder(out: Path) -> None:
    description = out / "dataset_description.json"
    is_ours = description.is_file() and b'"Name": "dyadecode"' in description.read_bytes()
    if not is_ours and any(
        any(out.glob(name)) for name in (description.name, "participants.tsv", "sub-*")
    ):
        raise InputError(f"{out} holds another dataset, which would be overwritten. Choose --out.")


def _entities(recordings: list[Recording]) -> list[dict[str, Any]]:
    """Name the files. Partners share an acq- label, one of the ways that BIDS suggests."""
    people, sessions, dyads = (
        _labels(getattr(recording, key) for recording in recordings)
        for key in ("person", "session", "dyad")
    )
    runs = list(dict.fromkeys(recording.run for recording in recordings))
    are_numbers = all(run and run.isascii() and run.isdigit() for run in runs)
    return [
        {
            "subject": people[recording.person],
            "session": sessions[recording.session],
            "acquisition": dyads[recording.dyad],
            "run": recording.run
            and (recording.run if are_numbers else runs.index(recording.run) + 1),
        }
        for recording in recordings
    ]


def _labels(ids: Iterable[str]) -> dict[str, str]:
    """Reduce ids to letters and digits, and keep apart those that would then be the same."""
    plain = {name: re.sub(r"[^A-Za-z0-9]", "", name)[:40] for name in ids}
    counts = Counter(label.casefold() for label in plain.values())
    return {
        name: label if label and counts[label.casefold()] == 1 else f"{label}x{digest(name)[:6]}"
        for name, label in plain.items()
    }


def _trial_events(part: Part, kept: Any, trials: pd.DataFrame) -> list[tuple[float, str]]:
    """Name each placed trial so that MNE can select it, as in ``epochs["kept/deceiver/lie"]``."""
    names = zip(
        np.where(kept, "kept", "dropped"),
        np.where(part.roles["deceiver"], "deceiver", "observer"),
        np.where(trials["label"].to_numpy()[part.rows] == 1, "lie", "truth"),
        strict=True,
    )
    events = zip(part.zeros, map("/".join, names), strict=True)
    return [(zero, name) for zero, name in events if not np.isnan(zero)]


def _describe_dataset(study: Study, out: Path, exports: list[_Export]) -> None:
    description = {
        "Name": f"{study.name}, cleaned",
        "BIDSVersion": "1.9.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "dyadecode", "Version": __version__}],
    }
    write_text(out / "dataset_description.json", json.dumps(description, indent=2) + "\n")
    subjects = sorted({f"sub-{export.entities['subject']}" for export in exports})
    write_text(out / "participants.tsv", "\n".join(["participant_id", *subjects, ""]))


def _write(out: Path, export: _Export) -> Path:
    """Write one recording's files aside, then move them into place, the one that is opened last."""
    cleaned = export.job.cleaned()
    with TemporaryDirectory(prefix=".writing-", dir=out) as scratch, quiet():
        name = mne_bids.BIDSPath(
            root=scratch, datatype="eeg", task="deception", description="preproc", **export.entities
        )
        is_epoched = export.job.source.header.epochs is not None
        main = (_write_epochs if is_epoched else _write_raw)(cleaned, export, name)
        sidecar = main.with_suffix(".json")
        content = json.loads(sidecar.read_text(encoding="utf-8")) if sidecar.exists() else {}
        content |= _provenance(export.job, cleaned["record"])
        sidecar.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
        folder = out / main.parent.relative_to(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / main.name).unlink(missing_ok=True)  # old and new parts never open as one
        for file in sorted(main.parent.iterdir(), key=lambda file: file == main):
            file.replace(folder / file.name)
    return folder / main.name


def _info(cleaned: Cleaned) -> Any:
    record = cleaned["record"]
    info = mne.create_info(cleaned["names"], record["sfreq"], cleaned["types"])
    info["bads"], info["line_freq"] = record["unrepaired_channels"], record["notch"]
    low, high = record["bandpass"]
    with info._unlock():  # MNE sets the band only when it filters
        info.update(highpass=low or 0.0, lowpass=high or info["lowpass"])
    return info


def _write_raw(cleaned: Cleaned, export: _Export, name: Any) -> Path:
    header = export.job.source.header
    raw = mne.io.RawArray(cleaned["signal"], _info(cleaned))
    markers = zip(header.marker_times * header.pace, header.marker_names, strict=True)
    gaps = np.vstack([header.gaps * header.pace, cleaned["gaps"]])
    events = [(time, 0.0, text) for time, text in (*markers, *export.events)]
    events += [(start, end - start, "BAD_segment") for start, end in gaps]
    if events := [event for event in events if 0 <= event[0] <= raw.times[-1]]:
        raw.set_annotations(mne.Annotations(*zip(*events, strict=True)))
    written = mne_bids.write_raw_bids(raw, name, format="BrainVision", allow_preload=True)
    return Path(written.fpath)


def _write_epochs(cleaned: Cleaned, export: _Export, name: Any) -> Path:
    """BrainVision holds no epochs, so files of epochs become MNE's."""
    header, sfreq = export.job.source.header, cleaned["record"]["sfreq"]
    assert header.epochs is not None and header.epoch_span is not None
    first, last = header.epoch_span
    times, positions = header.epochs[np.argsort(header.epochs[:, 0])].T
    starts = np.rint((positions + first) * sfreq).astype(int)
    samples = starts[:, None] + np.arange(int((last - first) * sfreq + 1e-6))
    names = {text: code for code, text in enumerate(dict.fromkeys(header.marker_names), 1)}
    codes = [names[text] for text in header.marker_names]
    events = np.column_stack([np.rint(times * sfreq), np.zeros(len(times)), codes]).astype(int)
    data = cleaned["signal"][:, samples].swapaxes(0, 1)
    path = Path(name.mkdir().directory) / f"{name.basename}_epo.fif"
    mne.EpochsArray(data, _info(cleaned), events, first, names).save(path)
    return path


def _provenance(job: Job, record: dict[str, Any]) -> dict[str, Any]:
    recording = job.source.recording
    spectra = ("frequencies", "spectrum_before", "spectrum_after")
    reference = "none" if "reference" in record["adapted"] else job.preprocess.reference
    return {
        "Manufacturer": "n/a",  # mne-bids would name the maker of the format
        "EEGReference": ", ".join(reference)
        if isinstance(reference, tuple)
        else reference or "n/a",
        "Sources": [job.study.relative(recording.file)],
        "Dyad": recording.dyad,
        "Person": recording.person,
        "Preprocessing": {key: value for key, value in record.items() if key not in spectra},
    }
