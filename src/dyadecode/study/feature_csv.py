"""Write a feature table as CSV, with Arrow spelling the numbers."""

import csv
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dyadecode.evaluate.data import Matrix
from dyadecode.study.matrix import pieces

# A cell's text, with its copies, takes the room of about this many float32 values.
_TEXT_SIZE = 16


def write_csv(trials: pd.DataFrame, X: Matrix, names: Iterable[str], path: Path) -> None:
    """Write trial columns, then features, holding the text of a few rows at a time."""
    spell = csv.writer(SimpleNamespace(write=lambda line: line.removesuffix("\r\n"))).writerow
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(f"{spell([*trials, *names])}\n")
        for rows in pieces(len(X), _TEXT_SIZE * (X.shape[1] + trials.shape[1])):
            cells = trials.iloc[rows].to_numpy(object, na_value="")
            lines = zip(map(spell, cells), _lines(X[rows]), strict=True)
            file.writelines(f"{trial},{features}\n" for trial, features in lines)


def _lines(X: Matrix) -> Any:
    """Spell all cells as one array. Arrow's CSV writer goes by columns, and voxels are too many."""
    values = X.ravel()
    texts = pa.array(values, from_pandas=True).cast(pa.string())
    # Arrow writes 3.0 as 3, and pandas would read a column of counts back as integers.
    whole = pa.array(values == np.trunc(values))
    pointed = pc.replace_substring_regex(texts.filter(whole), r"^-?\d+$", r"\0.0")
    texts = pc.replace_with_mask(texts, whole, pointed).fill_null("")
    rows = pa.ListArray.from_arrays(np.arange(len(X) + 1) * X.shape[1], texts)
    return pc.binary_join(rows, ",").to_pylist()
