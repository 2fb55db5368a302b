"""Find a study's trials as the lab keeps them: in one table, or in a log for each session."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dyadecode.runtime.errors import InputError
from dyadecode.study.cells import as_text
from dyadecode.study.manifest import Manifest
from dyadecode.study.problems import Problems, quoted
from dyadecode.study.recordings import session_keys
from dyadecode.study.renaming import expected_names, with_standard_columns
from dyadecode.study.study import Study
from dyadecode.study.tables import join_tables, read_table


@dataclass(frozen=True, eq=False)
class Logs:
    """Trials with standard column names, not yet validated."""

    table: pd.DataFrame
    files: list[Path]


def read_logs(study: Study, recordings: pd.DataFrame | None) -> Logs | None:
    """Read the manifest's `trials`, or else the logs in the recordings' ``trials`` column."""
    manifest = study.manifest
    if manifest.trials:
        path = study.path(manifest.trials)
        return Logs(_read(path, manifest), [path])
    if recordings is None or "trials" not in recordings:
        return None
    problems, tables = Problems(), {}
    for file, rows in recordings.groupby("trials", sort=False):
        with problems.collect():
            ids = {key: rows[key].unique().tolist() for key in session_keys(recordings)}
            name = study.relative(file)
            tables[name] = _with_ids(_read(Path(file), manifest), ids, name)
    problems.raise_any()
    files = [Path(file) for file in recordings["trials"].dropna().unique()]
    return Logs(join_tables(tables), files) if tables else None


def _read(path: Path, manifest: Manifest) -> pd.DataFrame:
    table = read_table(path, expect=expected_names(manifest))
    return with_standard_columns(table, manifest, path.name)


def _with_ids(log: pd.DataFrame, ids: Mapping[str, list[str]], name: str) -> pd.DataFrame:
    """Give a log the dyad, session and run of the recordings that name it."""
    for key, values in ids.items():
        if key not in log and len(values) > 1:
            raise InputError(
                f"{name} is the log of {key} {quoted(values)}, so it needs a {key} column."
            )
        if key not in log:
            log[key] = values[0]
        elif others := sorted(set(as_text(log[key])) - {*values, ""}):
            raise InputError(
                f"{name} is listed as the log of {key} {quoted(values)}, but its own {key} column "
                f"says {quoted(others)}. Correct one of them."
            )
    return log
