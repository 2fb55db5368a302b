"""A study: whatever the user named, opened in one way."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from dyadecode.runtime.errors import InputError
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.manifest import MANIFEST_NAME, Manifest
from dyadecode.study.manifest_io import read_manifest
from dyadecode.study.problems import Problems
from dyadecode.study.tables import TABLE_SUFFIXES, resolve_path


@dataclass(frozen=True, eq=False)
class Study:
    """A manifest and the place that its paths start from. Opening one reads no data.

    Attributes
    ----------
    name : str
    manifest : Manifest
        All defaults for a bare feature table.
    root : Path
        The folder of the manifest or table; the working directory for a table in memory.
    file : Path | None
        The manifest or table that was opened.
    table : Path | DataFrame | FeatureTable | None
        The feature table that the user brought.
    """

    name: str
    manifest: Manifest
    root: Path
    file: Path | None = None
    table: Path | pd.DataFrame | FeatureTable | None = None

    @property
    def derivatives(self) -> Path | None:
        """Where outputs go. None for a table in memory."""
        return None if self.file is None else self.root / "derivatives" / "dyadecode"

    @property
    def data_root(self) -> Path:
        """The folder that `dataset` or `bids` names, or else the study's own."""
        source = self.manifest.dataset or self.manifest.bids
        return self.path(source.root) if source else self.root

    def path(self, named: str | Path) -> Path:
        """Resolve a path that the manifest names."""
        return resolve_path(named, self.root)

    def relative(self, path: str | Path) -> str:
        """Spell a path for messages and hashes: from the data's folder, wherever that lies."""
        for folder in (self.data_root, self.root):
            if Path(path).is_relative_to(folder):
                return Path(path).relative_to(folder).as_posix()
        try:
            return Path(os.path.relpath(path, self.root)).as_posix()
        except ValueError:  # on another Windows drive
            return Path(path).as_posix()


StudyLike: TypeAlias = Study | FeatureTable | pd.DataFrame | str | os.PathLike[str]


def open_study(source: StudyLike, **overrides: Any) -> Study:
    """Open a study.

    Parameters
    ----------
    source : path | DataFrame | FeatureTable | Study
        A manifest, a folder that holds data_manifest.yaml, or a feature table.
    **overrides
        Top-level manifest keys that replace the study's own.
    """
    study = _open(source)
    if not overrides:
        return study
    given = {key: getattr(study.manifest, key) for key in study.manifest.model_fields_set}
    return replace(study, manifest=Manifest.parse(given | overrides))


def salvage_study(source: StudyLike, problems: Problems) -> Study | None:
    """Open a study without the manifest's faulty keys, which are added to `problems`."""
    with problems.collect():
        return _open(source, problems)
    return None


def _open(source: StudyLike, problems: Problems | None = None) -> Study:
    if isinstance(source, Study):
        return source
    if isinstance(source, pd.DataFrame | FeatureTable):
        return Study("table", Manifest(), Path.cwd(), table=source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            "A study is a manifest, a folder or a feature table (a file or a DataFrame), "
            f"not a {type(source).__name__}."
        )
    path = Path(source).expanduser().absolute()
    if path.is_dir():
        if not (path / MANIFEST_NAME).is_file():
            raise InputError(
                f"{source} holds no {MANIFEST_NAME}. "
                f"To write one, run: dyadecode init {source} --out my-study"
            )
        path /= MANIFEST_NAME
    if not path.is_file():
        raise InputError(
            f"{source} does not exist. Name a manifest, its folder or a feature table."
        )
    path = path.parent.resolve() / path.name
    if path.suffix.lower() in {".yaml", ".yml"}:
        return _open_manifest(path, problems)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return Study(path.stem, Manifest(), path.parent, path, table=path)
    raise InputError(
        f"{source} is neither a manifest (.yaml) nor a feature table "
        f"({', '.join(TABLE_SUFFIXES)}). "
        "For recordings, start with: dyadecode init FOLDER --out my-study"
    )


def _open_manifest(path: Path, problems: Problems | None) -> Study:
    content = read_manifest(path)
    if problems is not None:
        listed, content = content, {}
        for key, value in listed.items():
            with problems.collect():
                Manifest.parse({key: value}, path.name)
                content[key] = value
    manifest = Manifest.parse(content, path.name)
    table = manifest.table and resolve_path(manifest.table, path.parent)
    return Study(manifest.name or path.parent.name, manifest, path.parent, path, table)
