"""A report's tables, as CSV files that are safe to open in a spreadsheet."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from dyadecode.report.contents import Contents, walk
from dyadecode.report.drawing import safe_name
from dyadecode.runtime.files import atomic_path

_FORMULA_STARTS = ("=", "+", "-", "@")


def save_tables(contents: Contents, folder: Path) -> list[Path]:
    """Write the summary tables and each result's own, and return the paths."""
    parts = [entry for result in contents.results.values() for entry in walk(result)]
    units = [{"result": path, **unit} for path, part in parts for unit in part.units]
    reruns = [replace(own, analysis=f"exploratory/{name}") for name, own in contents.reruns.items()]
    tables = {
        "results": pd.concat(result.to_frame() for result in (*contents.results.values(), *reruns)),
        "dyads": pd.DataFrame(units, columns=["result", "dyad", "value", "n_trials"]),
        "exclusions": contents.exclusions(),
    }
    if len(contents.quality):
        tables["quality"] = contents.quality
    for path, part in parts:
        for name, table in part.tables.items():
            if name == "quality":
                continue
            stem = safe_name(f"{path}-{name}")
            tables[f"{stem}-{len(tables)}" if stem in tables else stem] = table
    return [write_csv(table, folder / f"{name}.csv") for name, table in tables.items()]


def write_csv(table: pd.DataFrame, path: Path) -> Path:
    """Write a table in which no cell or heading can be taken for a formula."""
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(_as_text)
    with atomic_path(path) as scratch:
        # Without the byte-order mark, Excel reads UTF-8 in the local code page.
        safe.to_csv(scratch, index=False, encoding="utf-8-sig", lineterminator="\r\n")
    return path


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
