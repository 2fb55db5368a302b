"""A study's copy of the archive, as sessions whose trials are matched to their EEG."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from dyadecode.datasets.cardgame import logs, matching
from dyadecode.datasets.cardgame.epochs import read_epochs
from dyadecode.datasets.cardgame.layout import LOGS, PREPROCESSED, RAW, Layout, Session, find_files
from dyadecode.datasets.cardgame.published import published_table
from dyadecode.datasets.cardgame.raw import match_markers
from dyadecode.datasets.download import unpack
from dyadecode.eeg.recording import input_files
from dyadecode.runtime import cache
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study.settings import Settings
from dyadecode.study.study import Study

_SORTABLE_DATE = re.compile(r"\d{4}\D\d\d\D\d\d")


class Options(Settings):
    """The manifest's ``dataset.options``. By default the route is the first that is there."""

    route: Literal["preprocessed", "raw"] | None = None


@dataclass(frozen=True, eq=False)
class Copy:
    """The files that a study reads, and whether its EEG is that of Raw or of Preprocessed."""

    study: Study
    layout: Layout
    raw: bool

    def cache(self, kind: str) -> Path | None:
        """Return the folder for one kind of cached result."""
        return self.study.derivatives and self.study.derivatives / "cache" / kind

    def signals(self, session: Session) -> dict[str, Path]:
        """Return a session's EEG files on this route; none if the player's is absent."""
        files = self.layout.sessions[session]
        if self.raw:
            headers = self.layout.raw_headers(session)
            return headers if "player" in headers else {}
        kinds = ("decision", "feedback") if "decision" in files else ()
        return {kind: files[kind] for kind in kinds if kind in files}


@dataclass(frozen=True, eq=False)
class Matched:
    """One session's log, matched to its EEG.

    Attributes
    ----------
    trials : DataFrame | None
        Every logged trial, as `match_epochs` or `match_markers` returns them.
    problem : str | None
        Why there are no trials.
    start : list of str
        The date and time at which the session began, as logged.
    hashes : dict
        The SHA-256 of each file that was read.
    """

    session: Session
    hashes: dict[str, str]
    trials: pd.DataFrame | None = None
    problem: str | None = None
    notes: list[str] = field(default_factory=list)
    start: list[str] = field(default_factory=list)


def open_copy(study: Study) -> Copy:
    """Find a study's files. Zip files that were never unpacked are unpacked among its outputs."""
    dataset, root = study.manifest.dataset, study.data_root
    route = Options.parse(dataset.options if dataset else {}, "dataset.options").route
    layout = find_files(root)
    raw = route == "raw" if route else layout.offers(RAW) and not layout.offers(PREPROCESSED)
    unpacked = []
    for name in (RAW if raw else PREPROCESSED, LOGS):
        if not layout.offers(name):
            option = " --file Raw.zip" if name == RAW else ""
            raise InputError(
                f"{root} holds neither {name} nor its content. To download it, run: dyadecode "
                f"fetch {study.root}{option}. For a copy that you have, set dataset.root."
            )
        if not layout.holds(name):
            unpacked.append(_unpacked(study, layout.named[name]))
    return Copy(study, find_files(root, *unpacked) if unpacked else layout, raw)


def _unpacked(study: Study, archive: Path) -> Path:
    assert study.derivatives is not None  # only a manifest names a dataset
    content = cache.content_hashes([archive], study.derivatives / "cache" / "hashes")[archive]
    folder = study.derivatives / "unpacked" / f"{archive.stem}-{content[:8]}"
    if not folder.exists():
        unpack(archive, folder)
    return folder


def match_sessions(copy: Copy) -> list[Matched]:
    """Match every session whose EEG is there, in the order of their names."""
    sessions = [session for session in sorted(copy.layout.sessions) if copy.signals(session)]
    return map_tasks(match_session, copy, sessions, description="Matching trials", task_bytes=4e8)


def match_session(copy: Copy, session: Session) -> Matched:
    """Match one session, or take it from the cache."""
    files = copy.layout.sessions[session]
    if "behavioral" not in files:
        return Matched(session, {}, problem="its _Behavioral.txt log is absent")
    read = [files[kind] for kind in ("behavioral", "timestamp") if kind in files]
    for path in copy.signals(session).values():
        read += [file for file in input_files(path) if file.suffix != ".eeg"]
    hashes = cache.content_hashes(read, copy.cache("hashes"))
    key = [list(hashes.values()), copy.raw]
    found = cache.cached(copy.cache("trials"), session.name, key, lambda: _match(copy, session))
    return Matched(session, {copy.study.relative(p): h for p, h in hashes.items()}, **found)


def _match(copy: Copy, session: Session) -> dict[str, Any]:
    files, signals = copy.layout.sessions[session], copy.signals(session)
    log = logs.read_log(files["behavioral"])
    found: dict[str, Any] = {"notes": []}
    try:
        if "timestamp" in files:
            stamps = logs.read_timestamps(files["timestamp"])
            found["start"] = [stamps.date, stamps.time]
            if differ := _count_other_guesses(log, stamps.guesses, files):
                log["guess"] = stamps.guesses
                found["notes"].append(
                    f"{session.name}: the two logs differ on {differ} of the observer's guesses. "
                    "The timestamp log was followed, as in the published study."
                )
        if copy.raw:
            found["trials"] = match_markers(log, signals, copy.study.manifest, copy.study.root)
        else:
            classes = [read_epochs(path, kind).classes for kind, path in signals.items()]
            found["trials"] = matching.match_epochs(log, *classes)
    except matching.Mismatch as mismatch:
        found["problem"] = str(mismatch)
    return found


def _count_other_guesses(log: pd.DataFrame, guesses: list[int], files: dict[str, Path]) -> int:
    if len(guesses) != len(log):
        raise InputError(
            f"{files['behavioral']} lists {len(log)} trials, but {files['timestamp'].name} has "
            f"{len(guesses)} obsInp_Lie and obsInp_True events. Download the logs again."
        )
    agreement = np.mean(log["guess"] == guesses)
    if agreement <= 1 - matching.LEAST_AGREEMENT:
        raise InputError(
            f"{files['behavioral']}: Obs_input is 0 where {files['timestamp'].name} has "
            "obsInp_Lie. In version 3 of the archive it is 1 there, whatever the header says. "
            "Use that version's logs as they were downloaded."
        )
    if agreement < matching.LEAST_AGREEMENT:
        raise matching.Mismatch(f"its two logs agree on only {agreement:.0%} of the guesses")
    return int(np.sum(log["guess"] != guesses))


def number_sessions(matched: list[Matched]) -> tuple[dict[Session, int], list[str]]:
    """Number each dyad's sessions in time order, which their names do not give; add any notes.

    The logs' clocks decide where they can. The study's record places a session whose other half is
    absent, and those whose dates cannot be compared.
    """
    recorded = published_table("session_order").set_index("session")["session_order"].to_dict()
    starts = {found.session: found.start for found in matched}
    numbers, notes = {}, []
    for session, start in starts.items():
        other = Session(session.observer, session.player)
        logged, known = _logged_order(start, starts.get(other, [])), recorded.get(session.name)
        if not (logged or known) and other in starts:
            raise InputError(
                f"{session.name} is not a session of the archive, and its timestamp log does not "
                f"say whether it came before {other.name}. Remove these files."
            )
        if logged == 1 and known == 2:
            notes.append(
                f"{session.name} started before {other.name} by their timestamp logs, which were "
                "followed, but after it by the published study."
            )
        numbers[session] = logged or known or 1
    return numbers, notes


def _logged_order(own: list[str], other: list[str]) -> int | None:
    """Compare two (date, time) pairs. The date's format is undocumented, so none is guessed."""
    if not (own and other and all([*own, *other])) or own == other:
        return None
    if own[0] != other[0] and not all(_SORTABLE_DATE.fullmatch(s[0]) for s in (own, other)):
        return None
    mine, theirs = ([int(n) for n in re.findall(r"\d+", " ".join(s))] for s in (own, other))
    return 1 if mine < theirs else 2
