"""An fMRI study as a feature table: a row of z statistics per trial, a column per voxel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Data, Matrix
from dyadecode.evaluate.result import Exclusion
from dyadecode.fmri.grid import Grid
from dyadecode.fmri.images import read_mask
from dyadecode.fmri.runs import SECONDS_TO_RESPOND, Run, fit_run, plan_run
from dyadecode.fmri.settings import fmri_settings
from dyadecode.runtime.cache import cached, content_hashes
from dyadecode.runtime.errors import DesignError, InputError
from dyadecode.runtime.memory import require_memory
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study.columns import describe_columns, voxel_names
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.problems import Problems, listing
from dyadecode.study.recordings import session_keys
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study

SUBJECT_LEVEL = "subject_level"
"""In `FeatureTable.details`: a `Data` with one z map for each run, task and label."""

_MOST_NOTES = 5


def feature_table(
    study: Study, sources: Sources, vet: Callable[[pd.DataFrame], None]
) -> FeatureTable:
    """Fit every run's models, or take them from the cache, and stack the trials' z maps.

    `vet` may refuse the trials before any voxel is read.
    """
    problems = Problems()
    grid, runs = _plan(study, sources, problems)
    problems.raise_any()
    trials = _blocks_within_runs(pd.concat([run.trials for run in runs]).sort_index())
    vet(trials)
    n_voxels = int(grid.mask.sum())
    require_memory(
        8.0 * len(trials) * n_voxels,
        f"Holding {len(trials):,} trials of {n_voxels:,} voxels",
        "Give a smaller mask, or resample the runs to larger voxels.",
    )
    cache = study.derivatives and study.derivatives / "cache"
    confounds = [Path(name) for name in sources.recordings.get("confounds", pd.Series()).dropna()]
    files = [*(run.file for run in runs), *confounds, *_masks(study, sources)]
    hashes = content_hashes(files, cache and cache / "hashes")
    fits = map_tasks(
        _fit_cached,
        (grid, fmri_settings(study).smoothing, cache and cache / "runs"),
        [(run, study.relative(run.file), hashes[run.file]) for run in runs],
        description="Modelling runs",
        task_bytes=max(run.n_bytes for run in runs),
    )
    X: Matrix = np.empty((len(trials), n_voxels), np.float32)
    for run, fit in zip(runs, fits, strict=True):
        X[trials.index.get_indexer(run.trials.index)] = fit.pop("trials")
    columns = describe_columns(voxel_names(grid.voxels))
    heads = pd.concat([run.trials[~_repeated_kind(run)] for run in runs], ignore_index=True)
    kinds = Data(heads, np.vstack([fit["kinds"] for fit in fits]), columns)
    return FeatureTable(
        Data(trials.reset_index(drop=True), X, columns),
        excluded=[*sources.excluded, *(entry for run in runs for entry in _late(run))],
        notes=[*sources.notes, *_notes(runs, fits)],
        input_hashes=sources.input_hashes | {study.relative(f): hashes[f] for f in hashes},
        details={**grid.to_arrays(), SUBJECT_LEVEL: kinds},
    )


def check_runs(study: Study, sources: Sources) -> list[str]:
    """Return what is wrong with the mask, the runs' headers, their confounds and their timing."""
    problems = Problems()
    with problems.collect():
        _plan(study, sources, problems)
    return problems


def grid_of(study: Study, table: FeatureTable) -> Grid:
    """Return where the columns of an fMRI study's table lie in the brain."""
    if "grid_voxels" in table.details:
        return Grid.from_arrays(table.details)
    if study.manifest.mask is None:
        raise DesignError("A table of voxels needs its mask in the manifest, as in mask: mask.nii.")
    grid = read_mask([study.path(study.manifest.mask)])
    if list(table.data.columns["name"]) != voxel_names(grid.voxels):
        raise InputError(
            f"The table's columns are not the {grid.mask.sum():,} voxels of {study.manifest.mask}. "
            "Name the mask that the table was made with."
        )
    return grid


def _plan(study: Study, sources: Sources, problems: Problems) -> tuple[Grid, list[Run]]:
    settings, recordings, trials = fmri_settings(study), sources.recordings, sources.trials
    if trials is None or "onset" not in trials:
        raise InputError("An fMRI study needs a trials table with an onset for every trial.")
    if absent := [name for name in recordings["file"] if not Path(name).is_file()]:
        raise InputError(
            f"{len(absent)} of {len(recordings)} BOLD runs do not exist, such as {absent[0]}. "
            "Preprocess the images first (docs/fmri.md), correct the paths, or exclude the runs."
        )
    grid, keys = read_mask(_masks(study, sources)), session_keys(recordings)
    by_run = dict(iter(trials.groupby([*keys, "deceiver"], sort=False)))
    runs = []
    for _, recording in recordings.iterrows():
        if (own := by_run.get(tuple(recording[[*keys, "person"]]))) is not None:
            with problems.collect():
                runs.append(plan_run(recording, own, grid, settings))
                if runs[-1].trials.empty:
                    raise InputError(f"{runs[-1].file} ends before any trial's response shows.")
    return grid, runs


def _masks(study: Study, sources: Sources) -> list[Path]:
    if study.manifest.mask is not None:
        return [study.path(study.manifest.mask)]
    if "brain_mask" not in sources.recordings:
        raise InputError("An fMRI study needs a brain mask in its manifest, as in mask: mask.nii.")
    return [study.path(name) for name in sources.recordings["brain_mask"]]


def _fit_cached(
    shared: tuple[Grid, float, Path | None], task: tuple[Run, str, str]
) -> dict[str, Any]:
    (grid, smoothing, folder), (run, name, content) = shared, task
    key = [content, grid.mask, smoothing, run.times, run.events.to_numpy()]
    key += [list(run.nuisance), run.nuisance.to_numpy(dtype=float)]
    return cached(folder, name, key, lambda: fit_run(run, grid, smoothing), keep=2)


def _repeated_kind(run: Run) -> Any:
    return run.events["kind"].iloc[: len(run.trials)].duplicated().to_numpy()


def _blocks_within_runs(trials: pd.DataFrame) -> pd.DataFrame:
    """Runs differ by offsets, so no block, and hence no stratum, may span two of them."""
    if "run" not in trials:
        return trials
    spans = trials.groupby(["dyad", "session", "block"])["run"].nunique().max() > 1
    return trials.assign(block=trials["run"] + "." + trials["block"]) if spans else trials


def _late(run: Run) -> list[Exclusion]:
    return [
        Exclusion(
            what=f"dyad {trial.dyad}, session {trial.session}, trial {trial.trial}",
            reason=f"the run ended within {SECONDS_TO_RESPOND:g} s of its onset",
        )
        for trial in run.late.itertuples()
    ]


def _notes(runs: list[Run], fits: list[dict[str, Any]]) -> list[str]:
    notes = [note for run in runs for note in run.notes]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"Confounds are incomplete in {len(notes) - _MOST_NOTES} more ways."]
    pairs = zip(runs, fits, strict=True)
    if flat := [f"{fit['flat']:,} in {run.file.name}" for run, fit in pairs if fit["flat"]]:
        notes.append(f"Voxels in the mask without a signal were set to z = 0: {listing(flat)}.")
    return notes
