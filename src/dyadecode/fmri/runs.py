"""One BOLD run: its inputs, checked, and the z maps of its trials and kinds of choice."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Values
from dyadecode.fmri.grid import Grid
from dyadecode.fmri.images import open_image, read_series, require_same_grid, volume_times
from dyadecode.fmri.nuisance import read_nuisance
from dyadecode.fmri.settings import FmriSettings
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.memory import require_memory

SECONDS_TO_RESPOND = 4.0
"""A trial needs this much of its run after its onset, for the response to show."""

OTHER_EVENTS = "_other_events"
"""An adapter's column of recordings: (onset, duration, kind) of events that are only modelled."""


@dataclass(frozen=True, eq=False)
class Run:
    """All that one run's model needs, apart from the voxels' values.

    Attributes
    ----------
    file : Path
    times : ndarray, shape (volumes,)
    trials : DataFrame
        The rows of the study's trials that get a map, with their index.
    late : DataFrame
        Those that the run ended too soon for.
    events : DataFrame
        ``onset``, ``duration`` and ``kind`` of `trials`, then of the events that get no map.
    nuisance : DataFrame
    notes : list of str
    n_bytes : float
        The memory that fitting takes.
    """

    file: Path
    times: Values
    trials: pd.DataFrame
    late: pd.DataFrame
    events: pd.DataFrame
    nuisance: pd.DataFrame
    notes: list[str]
    n_bytes: float


def plan_run(recording: pd.Series, trials: pd.DataFrame, grid: Grid, settings: FmriSettings) -> Run:
    """Check one row of the recordings against its trials and the mask, reading no voxels."""
    file = Path(recording["file"])
    image = open_image(file)
    times = volume_times(image, file, settings)
    require_same_grid(image, file, grid)
    n_bytes = 16.0 * np.prod(image.shape, dtype=float)
    require_memory(n_bytes, f"Modelling {file.name}", "Resample the runs to larger voxels.")
    nuisance, notes = pd.DataFrame(index=range(len(times))), list[str]()
    if isinstance(confounds := recording.get("confounds"), str):
        nuisance, notes = read_nuisance(Path(confounds), len(times))

    timing = trials.reindex(columns=["onset", "duration"]).fillna({"duration": 0.0})
    _require_inside(timing, trials, times, file)
    is_late = timing["onset"] > times[-1] - SECONDS_TO_RESPOND
    kinds = trials.groupby([name for name in ("task", "label") if name in trials], dropna=False)
    others = pd.DataFrame(recording.get(OTHER_EVENTS) or [], columns=[*timing, "kind"])
    listed = [
        timing.assign(kind=kinds.ngroup())[~is_late],
        timing.assign(kind=-1)[is_late],
        others.assign(kind=-2 - pd.factorize(others["kind"])[0]),
    ]
    events = pd.DataFrame(
        np.vstack([part.to_numpy(dtype=float) for part in listed]), columns=list(others)
    )
    return Run(file, times, trials[~is_late], trials[is_late], events, nuisance, notes, n_bytes)


def fit_run(run: Run, grid: Grid, smoothing: float) -> dict[str, Any]:
    """Return z maps for ``trials`` and for ``kinds`` of choice, and a count of ``flat`` voxels.

    Kinds follow the order of their first trials. A voxel without a signal gets z = 0.
    """
    from dyadecode.fmri import glm

    series = read_series(run.file, grid, smoothing)
    varies = np.isfinite(series).all(axis=0) & (series != series[0]).any(axis=0)
    if not varies.any():
        raise InputError(f"{run.file} has no signal inside the mask. Check both files.")
    responses, kinds = glm.responses(run.events, run.times), run.events["kind"].to_numpy()
    distinct = pd.unique(kinds)
    by_kind = responses @ (kinds[:, None] == distinct)
    others = np.column_stack([by_kind[:, distinct < 0], glm.baseline(run.nuisance, run.times)])
    fitted: dict[str, Any] = {"flat": int((~varies).sum())}
    series = series[:, varies]
    for level, regressors in (
        ("trials", responses[:, kinds >= 0]),
        ("kinds", by_kind[:, distinct >= 0]),
    ):
        fitted[level] = np.zeros((regressors.shape[1], len(varies)), np.float32)
        try:
            fitted[level][:, varies] = glm.z_maps(series, regressors, others)
        except InputError as error:
            raise InputError(f"{run.file}: {error}") from error
    return fitted


def _require_inside(timing: pd.DataFrame, trials: pd.DataFrame, times: Values, file: Path) -> None:
    tr = times[1] - times[0]
    length = tr * len(times)
    if (outside := ~timing["onset"].between(0, length)).any():
        raise InputError(
            f"{file} lasts {length:g} s ({len(times)} volumes of {tr:g} s), but trial "
            f"{trials['trial'][outside].iloc[0]} has the onset "
            f"{timing['onset'][outside].iloc[0]:g}. Give onsets in seconds from the run's first "
            "volume, check the repetition time, or exclude the trials that were not scanned."
        )
    if (wrong := ~timing["duration"].between(0, length)).any():
        raise InputError(
            f"{file} lasts {length:g} s, but trial {trials['trial'][wrong].iloc[0]} has the "
            f"duration {timing['duration'][wrong].iloc[0]:g}. Give durations in seconds."
        )
