"""Bring a lab's own trial columns to the standard names and units, as the manifest says."""

import pandas as pd

from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.cells import as_numbers
from dyadecode.study.columns import TRIAL_COLUMNS
from dyadecode.study.manifest import Manifest
from dyadecode.study.problems import Problems


def expected_names(manifest: Manifest) -> set[str]:
    """Return the names, in lower case, by which the header of a table of trials is recognised."""
    return {*TRIAL_COLUMNS, *(name.strip().casefold() for name in manifest.columns.values())}


def with_standard_columns(frame: pd.DataFrame, manifest: Manifest, source: str) -> pd.DataFrame:
    """Apply `columns`, `constants` and `milliseconds`.

    A column whose name another takes over stays, as ``<name>_as_listed``.
    """
    problems = Problems()
    given = {}
    for name, theirs in manifest.columns.items():
        with problems.collect():
            given[name] = _find(frame, theirs, f"columns.{name}: {source}")
    problems.raise_any()
    displaced = {name: f"{name}_as_listed" for name in given.keys() - given.values()}
    table = frame.drop(columns=list(given.values())).rename(columns=displaced)
    table = table.assign(**{name: frame[theirs] for name, theirs in given.items()})
    for name, value in manifest.constants.items():
        if name in table:
            problems.append(f"constants.{name}: {source} has that column already. Remove one.")
        table[name] = value
    for name in manifest.milliseconds:
        with problems.collect():
            name = _find(table, name, f"milliseconds: {source}")
            table[name] = as_numbers(table[name], source, decimal=frame.attrs.get("decimal")) / 1e3
    problems.raise_any()
    return table


def with_constants(trials: pd.DataFrame, manifest: Manifest, source: str) -> pd.DataFrame:
    """Apply `constants` alone, to trials that have our names and units already."""
    return with_standard_columns(trials, Manifest(constants=manifest.constants), source)


def _find(frame: pd.DataFrame, name: str, owner: str) -> str:
    known = {column.casefold(): column for column in frame}
    found = name if name in frame else known.get(name.strip().casefold())
    if found is None:
        raise InputError(f"{owner} has no column {name!r}. {suggest(name, known)}")
    return str(found)
