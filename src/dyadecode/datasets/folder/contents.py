"""Sort a folder's files into signals and kinds of table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypeAlias

from dyadecode.datasets.folder.columns import HEADER_WORDS, guess_columns
from dyadecode.eeg.channels import positions_for
from dyadecode.runtime.errors import InputError
from dyadecode.study.columns import is_feature
from dyadecode.study.order import natural_key
from dyadecode.study.tables import TABLE_SUFFIXES, read_names

Kind: TypeAlias = Literal["signal", "recordings", "trials", "features", "other"]

MAX_FILES = 50_000

_SIGNAL_ENDINGS = (
    *(".vhdr", ".ahdr", ".edf", ".bdf", ".gdf", ".set", ".fif", ".fif.gz"),
    *(".xdf", ".xdfz", ".cnt", ".cdt", ".mff"),
)
_NUMBERED_CHANNEL = re.compile(r"(?:ch|chan|channel|eeg|e)[ ._-]?\d+", re.IGNORECASE)
_FEWEST_CHANNELS = 2


def list_contents(data: Path) -> dict[Kind, list[Path]]:
    """Return the files of each kind in and under a folder, in natural order."""
    contents: dict[Kind, list[Path]] = defaultdict(list)
    for path in sorted(_walk(data), key=lambda path: natural_key(str(path))):
        if path.name.lower().endswith(_SIGNAL_ENDINGS) and not _continues_another(path):
            contents["signal"].append(path)
        elif path.suffix.lower() in TABLE_SUFFIXES:
            contents[_kind_of_table(path)].append(path)
    return contents


def _walk(data: Path) -> Iterator[Path]:
    if data.is_file():
        yield data
    count = 0
    for parent, folders, files in os.walk(data):
        if (count := count + len(files) + len(folders)) > MAX_FILES:
            raise InputError(
                f"{data} holds more than the limit of {MAX_FILES:,} files. Name the study's own "
                "folder."
            )
        bundles = [name for name in folders if name.lower().endswith(".mff")]
        skipped = {"derivatives", "__MACOSX", *bundles}
        folders[:] = [name for name in folders if name not in skipped and name[0] != "."]
        yield from (Path(parent, n) for n in (*files, *bundles) if not n.startswith((".", "~$")))


def _continues_another(path: Path) -> bool:
    """MNE splits a long recording into name.fif, name-1.fif and so on, and reads them as one."""
    first = re.sub(r"-\d+(?=\.fif$)", "", path.name)
    return first != path.name and path.with_name(first).exists()


def _kind_of_table(path: Path) -> Kind:
    try:
        names = read_names(path, expect=HEADER_WORDS)
    except InputError:
        return "other"
    if {"person", "file"} <= set(names):
        return "recordings"
    if any(map(is_feature, names)):
        return "features"
    channels = [n for n in names if _NUMBERED_CHANNEL.fullmatch(n) or _ends_in_a_site(n)]
    if len(channels) >= max(_FEWEST_CHANNELS, len(names) / 3):
        return "signal"
    return "trials" if {"label", "onset"} & set(guess_columns(names)) else "other"


def _ends_in_a_site(name: str) -> bool:
    return any(positions_for([part]) for part in re.split(r"[ ._:-]", name) if part)
