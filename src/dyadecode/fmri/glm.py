"""From one run's time series to a z map for each trial, or for each kind of choice."""

import numpy as np
import pandas as pd
from nilearn.glm.first_level import compute_regressor, make_first_level_design_matrix, run_glm
from scipy import linalg, special

from dyadecode.evaluate.data import Matrix, Values
from dyadecode.runtime.errors import InputError

_HIGH_PASS = 1 / 128
_MIN_DEGREES_OF_FREEDOM = 5
_VOXELS_AT_ONCE = 20_000


def responses(events: pd.DataFrame, times: Values) -> Values:
    """Convolve each event's ``onset`` and ``duration`` with SPM's response: (volumes, events)."""
    columns = [
        compute_regressor(np.array([[onset], [duration], [1.0]]), "spm", times)[0][:, 0]
        for onset, duration in zip(events["onset"], events["duration"], strict=True)
    ]
    return np.array(columns).reshape(len(events), len(times)).T


def baseline(nuisance: pd.DataFrame, times: Values) -> Values:
    """Return the nuisance columns and a constant, with cosine drifts unless they are there."""
    has_drift = any(name.startswith("cosine") for name in nuisance)
    drift = make_first_level_design_matrix(
        times, drift_model=None if has_drift else "cosine", high_pass=_HIGH_PASS
    )
    return np.column_stack([nuisance - nuisance.mean(), drift])


def z_maps(series: Matrix, regressors: Values, others: Values) -> Matrix:
    """Fit a linear model with AR(1) noise, and return each regressor's z statistic.

    Parameters
    ----------
    series : ndarray, shape (volumes, voxels)
        No voxel may be constant.
    regressors : ndarray, shape (volumes, maps)
    others : ndarray, shape (volumes, any)
        Fitted, but not reported. They may repeat each other.

    Returns
    -------
    ndarray, shape (maps, voxels)
    """
    design = np.column_stack([_unit_columns(regressors), linalg.orth(_unit_columns(others))])
    _require_estimable(design)
    n_maps = regressors.shape[1]
    t = np.empty((n_maps, series.shape[1]))
    for start in range(0, series.shape[1], _VOXELS_AT_ONCE):
        chunk = slice(start, start + _VOXELS_AT_ONCE)
        groups, fits = run_glm(series[:, chunk].astype(float), design, noise_model="ar1")
        for group, fit in fits.items():
            variance = np.outer(np.diag(fit.cov)[:n_maps], fit.dispersion)
            t[:, chunk][:, groups == group] = fit.theta[:n_maps] / np.sqrt(variance)
    tail = special.stdtr(design.shape[0] - design.shape[1], -np.abs(t))
    z: Matrix = (-np.sign(t) * special.ndtri(np.maximum(tail, 1e-300))).astype(np.float32)
    return z


def _unit_columns(columns: Values) -> Values:
    scaled: Values = columns / np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
    return scaled


def _require_estimable(design: Values) -> None:
    n_volumes, n_columns = design.shape
    if n_volumes - n_columns < _MIN_DEGREES_OF_FREEDOM:
        raise InputError(
            f"{n_volumes} volumes are too few for {n_columns} trial and nuisance regressors. "
            "Give fewer confounds."
        )
    if np.linalg.matrix_rank(design, rtol=1e-7) < n_columns:
        raise InputError(
            "a trial's response cannot be told from the other regressors. Look for trials with "
            "the same onset, and for confounds that repeat the task."
        )
