"""Nuisance regressors: those of Lee et al. (2024) from fMRIPrep, or a user's own."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.runtime.errors import InputError
from dyadecode.study.tables import read_table

MOTION = ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"]
TISSUES = ["csf", "white_matter"]
N_COMPCOR = 10


def read_nuisance(path: Path, n_volumes: int) -> tuple[pd.DataFrame, list[str]]:
    """Return one run's nuisance regressors, and notes on what the file lacks.

    From fMRIPrep's table: tissue means, ten aCompCor components, 24 motion terms, cosine drifts
    and non-steady volumes. Six columns without a header are motion parameters, and become the 24
    terms. Any other table is used whole.
    """
    if not path.is_file():
        raise InputError(f"{path} does not exist. Correct the path of the run's confounds.")
    table, named = _read(path)
    if len(table) != n_volumes:
        raise InputError(
            f"{path} has {len(table)} rows, but its run has {n_volumes} volumes. "
            "Give one row of confounds for each volume."
        )
    if not named and table.shape[1] == len(MOTION):
        table.columns = MOTION
    if not set(MOTION) <= set(table):
        return _numbers(table, path), []
    motion = _motion_terms(_numbers(table[MOTION], path))
    if not {"framewise_displacement", "a_comp_cor_00", "trans_x_derivative1"} & set(table):
        return motion.join(_numbers(table.drop(columns=MOTION), path)), []
    compcor = _combined_compcor(table, path)
    tissues = [name for name in TISSUES if name in table]
    rest = [name for name in table if name.startswith(("cosine", "non_steady_state_outlier"))]
    notes = [f"{path.name} has no {name} column." for name in TISSUES if name not in table]
    if len(compcor) < N_COMPCOR:
        notes.append(f"{path.name} has {len(compcor)} aCompCor components, not {N_COMPCOR}.")
    return motion.join(_numbers(table[tissues + compcor + rest], path)), notes


def sidecar_path(path: Path) -> Path:
    """Return where the JSON file that describes a table or an image would be."""
    return path.with_name(path.name.removesuffix(".gz")).with_suffix(".json")


def read_sidecar(path: Path) -> dict[str, Any]:
    """Return the content of a file's JSON sidecar, which is empty if there is none."""
    sidecar = sidecar_path(path)
    try:
        return dict(json.loads(sidecar.read_bytes())) if sidecar.is_file() else {}
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{sidecar} is not a JSON object: {error}. Repair or remove it."
        ) from error


def _read(path: Path) -> tuple[pd.DataFrame, bool]:
    """Return the table, and whether it has a header. FSL, SPM and AFNI write none."""
    try:
        lines = path.read_text(encoding="utf-8-sig").replace(",", " ").splitlines()
        return pd.DataFrame(np.loadtxt(lines, ndmin=2)).add_prefix("confound_"), False
    except ValueError:
        return read_table(path), True


def _numbers(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    numbers = table.apply(pd.to_numeric, errors="coerce").astype(float).reset_index(drop=True)
    for row, column in np.argwhere(~np.isfinite(numbers.to_numpy()))[:1]:
        raise InputError(
            f"{path}: volume {row + 1} has {table.iat[row, column]!r} for {table.columns[column]}, "
            "which is not a number. Fill it in, or remove the column."
        )
    return numbers


def _motion_terms(motion: pd.DataFrame) -> pd.DataFrame:
    linear = motion.join(motion.shift().fillna(motion.iloc[0]).add_suffix("_lagged"))
    return linear.join((linear**2).add_suffix("_squared"))


def _combined_compcor(table: pd.DataFrame, path: Path) -> list[str]:
    # Older fMRIPrep numbers three masks' components in one series, told apart by the sidecar.
    described = read_sidecar(path)
    names = [name for name in table if name.startswith("a_comp_cor_")]
    names = [
        name for name in names if described.get(name, {}).get("Mask", "combined") == "combined"
    ]
    return names[:N_COMPCOR]
