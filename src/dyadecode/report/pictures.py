"""The page's figures as files. Those of an unchanged result are not drawn again."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from dyadecode.evaluate.result import Result
from dyadecode.report import drawing, wording
from dyadecode.report.figures.quality import quality_pages
from dyadecode.runtime import cache
from dyadecode.runtime.files import file_hash
from dyadecode.runtime.parallel import map_tasks

_SUFFIXES = ("svg", "pdf", "png")

_Subject: TypeAlias = Result | pd.DataFrame
_Stems: TypeAlias = list[tuple[str, str]]
"""Each figure's name, and the stem of its files."""


@dataclass(frozen=True)
class Picture:
    """One figure, ready to embed."""

    caption: str
    stem: str
    uri: str


def save_pictures(subjects: dict[str, _Subject], root: Path) -> dict[str, list[Picture]]:
    """Bring ``figures`` in `root` up to date with each result or quality table."""
    folder, records = root / "figures", root / "cache" / "figures"
    keys = {name: _key(subject) for name, subject in subjects.items()}
    stems = {}
    for name, key in keys.items():
        record = cache.load(records, name, key)
        # An analysis's own command writes to the same folder, and users may edit or delete files.
        if record and record["hashes"] == _hashes(folder, record["stems"]):
            stems[name] = record["stems"]
    if pending := [(name, subject) for name, subject in subjects.items() if name not in stems]:
        drawn = map_tasks(
            _draw, folder, pending, description="Drawing", processes=True, seconds=len(pending)
        )
        for (name, _), own in zip(pending, drawn, strict=True):
            stems[name], record = own, {"stems": own, "hashes": _hashes(folder, own)}
            cache.store(records, name, keys[name], record, keep=1)
    return {name: [_picture(folder, *each) for each in stems[name]] for name in subjects}


def _key(subject: _Subject) -> list[str]:
    content = subject.to_json(details=True) if isinstance(subject, Result) else subject.to_json()
    return [content, version("matplotlib")]


def _draw(folder: Path, task: tuple[str, _Subject]) -> _Stems:
    stem, source = task
    figures = drawing.draw(source).items() if isinstance(source, Result) else quality_pages(source)
    paths = drawing.save(figures, folder, stem, _SUFFIXES)
    return [(name, path.stem) for name, path in paths.items()]


def _hashes(folder: Path, stems: _Stems) -> list[str | None]:
    paths = [_path(folder, stem, suffix) for _, stem in stems for suffix in _SUFFIXES]
    return [file_hash(path) if path.is_file() else None for path in paths]


def _picture(folder: Path, name: str, stem: str) -> Picture:
    content = _path(folder, stem, "svg").read_bytes()
    return Picture(wording.caption(name), stem, drawing.data_uri(content, "image/svg+xml"))


def _path(folder: Path, stem: str, suffix: str) -> Path:
    return folder / Path(f"{stem}.{suffix}").name  # a cache may have come with someone's study
