"""Where the archive's files lie, however they were unpacked."""

import filecmp
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dyadecode.runtime.errors import InputError

PREPROCESSED = "Preprocessed.zip"
RAW = "Raw.zip"
LOGS = "behavioral log and trigger timestamp.zip"
PARTICIPANTS = "Participant information and risk taking tendency.xlsx"

_SESSION_FILE = re.compile(
    r"Player_(sub\d\d)_Observer_(sub\d\d)(\.mat|_Behavioral\.txt|_Timestamp\.txt)"
)
_RAW_FILE = re.compile(r"(Player|Observer)_sub\d\d\.vhdr")
_EPOCH_FOLDERS = {"decisionmaking": "decision", "feedback": "feedback"}
_DEEPEST = 6  # folders below the root; `init` may be pointed at a whole disk


@dataclass(frozen=True, order=True)
class Session:
    """One sitting of a dyad, with fixed roles."""

    player: str
    observer: str

    @property
    def name(self) -> str:
        """The archive's name for the session."""
        return f"Player_{self.player}_Observer_{self.observer}"

    @property
    def dyad(self) -> str:
        """Both people, the lower number first."""
        return "_".join(sorted((self.player, self.observer)))


@dataclass(frozen=True)
class Layout:
    """The files that a copy of the archive holds.

    Attributes
    ----------
    sessions : dict
        For each session, its ``decision``, ``feedback``, ``behavioral`` and ``timestamp`` files.
    named : dict
        Raw headers, zip files and the participant table, by file name.
    """

    sessions: dict[Session, dict[str, Path]]
    named: dict[str, Path]

    def holds(self, download: str) -> bool:
        """Whether any content of one of the zip files is there, unpacked."""
        if download == RAW:
            return any(map(_RAW_FILE.fullmatch, self.named))
        kinds = {"decision", "feedback"} if download == PREPROCESSED else {"behavioral"}
        return any(kinds & set(files) for files in self.sessions.values())

    def offers(self, download: str) -> bool:
        """Whether one of the zip files is there, packed or not."""
        return download in self.named or self.holds(download)

    def raw_headers(self, session: Session) -> dict[str, Path]:
        """Return the session's BrainVision headers that are there, by role."""
        names = {"player": f"Player_{session.player}", "observer": f"Observer_{session.observer}"}
        found = {role: self.named.get(f"{name}.vhdr") for role, name in names.items()}
        return {role: path for role, path in found.items() if path}


def find_files(*roots: Path) -> Layout:
    """Find the archive's files by name, anywhere under `roots`."""
    layout = Layout({}, {})
    for path in (path for root in roots for path in _walk(root)):
        if match := _SESSION_FILE.fullmatch(path.name):
            files = layout.sessions.setdefault(Session(match[1], match[2]), {})
            _enter(files, _kind(path, match[3]), path)
        elif _RAW_FILE.fullmatch(path.name) or path.name in (PREPROCESSED, RAW, LOGS, PARTICIPANTS):
            _enter(layout.named, path.name, path)
    return layout


def _walk(root: Path) -> Iterator[Path]:
    for place, folders, names in os.walk(root, followlinks=True):
        folder = Path(place)
        deep = len(folder.relative_to(root).parts) >= _DEEPEST
        folders[:] = sorted(
            name for name in folders if not (deep or name == "derivatives" or name.startswith("."))
        )
        yield from (folder / name for name in sorted(names))


def _kind(path: Path, ending: str) -> str:
    if ending != ".mat":
        return ending[1:-4].lower()
    for folder in path.parents:
        if kind := _EPOCH_FOLDERS.get(folder.name.casefold()):
            return kind
    raise InputError(
        f"{path} lies in neither a DecisionMaking nor a Feedback folder, and only the folder says "
        f"which epochs it holds. Unpack {PREPROCESSED} with its folders."
    )


def _enter(files: dict[str, Path], key: str, path: Path) -> None:
    first = files.setdefault(key, path)
    if first != path and not filecmp.cmp(first, path, shallow=False):
        raise InputError(f"{first} and {path} have one name but differ. Keep one copy.")
