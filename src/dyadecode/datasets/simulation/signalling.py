"""Two signalling games as BOLD runs, with a lie region, a selfishness region and a shared one."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage, signal
from scipy.special import expit

from dyadecode.datasets.simulation.designs import TRUTH_FILE
from dyadecode.evaluate.data import Data, Rows, Values
from dyadecode.fmri.grid import Grid
from dyadecode.fmri.nuisance import MOTION
from dyadecode.runtime.errors import InputError, require_extra, suggest
from dyadecode.runtime.files import write_text
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study.columns import describe_columns, voxel_names
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.manifest import MANIFEST_NAME
from dyadecode.study.manifest_io import dump_manifest
from dyadecode.study.study import Study, open_study
from dyadecode.study.trials import prepare_trials

REGIONS = {"lie": (5, 11, 5), "selfishness": (3, 4, 4), "shared": (8, 4, 4)}
"""The centre of each region, in voxels. They are numbered from 1 in atlas.nii.gz."""

ACTIVE = {"universal": tuple(REGIONS), "confounded": ("shared",), "none": ()}
"""The regions that respond under each signature."""

_GAMES = {"lie": ("deception",), "selfishness": ("control",), "shared": ("deception", "control")}
_SHAPE = (12, 15, 9)
_VOXEL_MM = 4.0
_REGION_RADIUS = 2
_TR = 2.0
_TRIAL_SECONDS = 9.0
_MARGIN_SECONDS = 16.0
_PEAK = 0.3  # of a selfish choice's response, in units of one voxel's noise
_LIMITS = {"dyads": (1, 200), "trials": (4, 200), "effect": (0, 100)}


@dataclass(frozen=True)
class _Games:
    signature: str
    dyads: int
    seed: int
    trials: int
    effect: float


def simulate(
    out: Path,
    *,
    signature: str = "universal",
    dyads: int | None = None,
    seed: int = 0,
    trials: int = 40,
    effect: float = 1.0,
) -> Path:
    """Write the study, and return the path of its manifest.

    Everyone plays a deception and a control game with the same problems, one run each, in either
    order. Runs carry drift, head motion, autocorrelated noise and a response to every trial.

    Parameters
    ----------
    out : Path
    signature : "universal" | "confounded" | "none"
        With ``universal``, the lie region responds to lies, the selfishness region to selfish
        choices in the control game, and the shared region to both. ``confounded`` keeps only the
        shared one.
    dyads : int | None
        People, 24 by default.
    seed : int
    trials : int
        In each game.
    effect : float
        Scales the regions' responses.
    """
    games = _Games(signature, 24 if dyads is None else dyads, seed, trials, effect)
    if signature not in ACTIVE:
        raise InputError(
            f"The signalling design has no signature {signature!r}. {suggest(signature, ACTIVE)}"
        )
    for name, (low, high) in _LIMITS.items():
        if not low <= getattr(games, name) <= high:
            raise InputError(f"{name} must be from {low} to {high}, not {getattr(games, name)}.")
    require_extra("fmri", "The signalling design", "nilearn")
    from dyadecode.fmri.images import write_map

    grid, atlas = _brain()
    write_map(np.ones(len(atlas)), grid, out / "mask.nii.gz")
    write_map(atlas, grid, out / "atlas.nii.gz")
    names = pd.DataFrame({"index": range(1, len(REGIONS) + 1), "name": list(REGIONS)})
    names.to_csv(out / "atlas.tsv", sep="\t", index=False)
    (out / "func").mkdir()
    people = map_tasks(_write_person, (out, games), range(games.dyads), description="Simulating")
    for name, tables in zip(("recordings", "trials"), zip(*people, strict=True), strict=True):
        pd.concat(tables).to_csv(out / f"{name}.csv", index=False)
    truth = {
        "simulated": True,
        "design": "signalling",
        **asdict(games),
        "regions": ACTIVE[signature],
    }
    write_text(out / TRUTH_FILE, json.dumps(truth, indent=2) + "\n")
    manifest = {"name": "simulated signalling games", "modality": "fmri", "mask": "mask.nii.gz"}
    manifest |= {"recordings": "recordings.csv", "trials": "trials.csv"}
    write_text(out / MANIFEST_NAME, dump_manifest(manifest))
    return out / MANIFEST_NAME


def simulate_estimates(
    signature: str = "universal",
    *,
    dyads: int = 24,
    trials: int = 40,
    effect: float = 1.0,
    seed: int = 0,
    slices: slice = slice(None),
) -> Study:
    """Return the same games in memory, as noisy trial estimates. No BOLD run is made or modelled.

    `slices` limits the brain to some axial slices; slice 4 cuts all three regions.
    """
    games, (grid, _) = _Games(signature, dyads, seed, trials, effect), _brain()
    mask = np.zeros_like(grid.mask)
    mask[..., slices] = grid.mask[..., slices]
    tables, estimates = [], []
    for number in range(dyads):
        rng = np.random.default_rng([seed, number + 1])
        for own, amplitudes in _play(games, number, rng):
            tables.append(own)
            estimates.append(amplitudes[:, mask[grid.mask]] + _noise(trials, rng)[:, mask])
    grid = Grid(mask, grid.affine)
    table = prepare_trials(pd.concat(tables, ignore_index=True), "The simulated trials")
    X = np.vstack(estimates, dtype=np.float32)
    data = Data(table, X, describe_columns(voxel_names(grid.voxels)))
    return open_study(FeatureTable(data, details=grid.to_arrays()), modality="fmri")


def _noise(n_volumes: int, rng: np.random.Generator) -> Values:
    """Return volumes of slightly smooth noise of unit variance."""
    noise = ndimage.gaussian_filter(rng.standard_normal((n_volumes, *_SHAPE)), (0, 0.4, 0.4, 0.4))
    return np.asarray(noise / noise.std())


@cache
def _brain() -> tuple[Grid, Rows]:
    """Return an ellipsoid, and the region of each of its voxels."""
    middle = (np.array(_SHAPE) - 1) / 2
    places = np.moveaxis(np.indices(_SHAPE), 0, -1)
    mask = (((places - middle) / (middle + 0.3)) ** 2).sum(axis=-1) <= 1
    affine = np.diag([_VOXEL_MM] * 3 + [1.0])
    affine[:3, 3] = -_VOXEL_MM * middle
    inside = [
        ((places[mask] - at) ** 2).sum(axis=1) <= _REGION_RADIUS**2 for at in REGIONS.values()
    ]
    return Grid(mask, affine), np.arange(1, len(REGIONS) + 1) @ np.array(inside)


def _play(
    games: _Games, number: int, rng: np.random.Generator
) -> Iterator[tuple[pd.DataFrame, Values]]:
    """Yield one person's two games: the trials, and each voxel's response to each."""
    atlas, person = _brain()[1], f"sub-{number + 1:02d}"
    temptation = np.random.default_rng([games.seed, 0]).normal(0, 0.7, games.trials)
    selfishness, strength = rng.normal(0.1, 0.3), rng.uniform(0.6, 1.4)
    for session, task in enumerate(("deception", "control")[:: 1 - 2 * (number % 2)], 1):
        problems = rng.permutation(games.trials)
        odds = selfishness + temptation[problems] + 0.3 * (task == "control")
        starts = _MARGIN_SECONDS + _TRIAL_SECONDS * np.arange(games.trials)
        own = pd.DataFrame({"deceiver": person, "session": session, "question": problems + 1})
        own["task"], own["onset"] = task, (starts + rng.uniform(0, 3, games.trials)).round(2)
        own["label"] = (rng.random(games.trials) < expit(odds)).astype(int)
        responding = [
            region
            for region, name in enumerate(REGIONS, 1)
            if name in ACTIVE[games.signature] and task in _GAMES[name]
        ]
        pattern = _PEAK * games.effect * strength * np.isin(atlas, responding)
        yield own, np.outer(own["label"], pattern) + rng.normal(0.2, 0.3, len(atlas))


def _write_person(shared: tuple[Path, _Games], number: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    import nibabel

    out, games = shared
    rng = np.random.default_rng([games.seed, number + 1])
    recordings, trials = [], []
    for own, amplitudes in _play(games, number, rng):
        person, session, task = own.iloc[0][["deceiver", "session", "task"]]
        volumes, motion = _run(own, amplitudes, rng)
        image = nibabel.Nifti1Image(volumes, _brain()[0].affine)
        image.header.set_zooms((*[_VOXEL_MM] * 3, _TR))
        image.header.set_xyzt_units("mm", "sec")
        stem = f"func/{person}_task-{task}"
        files = {"file": f"{stem}_bold.nii.gz", "confounds": f"{stem}_motion.tsv"}
        image.to_filename(out / files["file"])
        motion.to_csv(out / files["confounds"], sep="\t", index=False, float_format="%.5f")
        recordings.append({"person": person, "session": session, **files})
        trials.append(own)
    return pd.DataFrame(recordings), pd.concat(trials)


def _run(
    trials: pd.DataFrame, amplitudes: Values, rng: np.random.Generator
) -> tuple[NDArray[np.int16], pd.DataFrame]:
    from dyadecode.fmri.glm import responses

    grid, atlas = _brain()
    times = np.arange(0, trials["onset"].max() + _MARGIN_SECONDS, _TR)
    shapes = responses(trials.assign(duration=0.0), times)
    shapes /= shapes.max()
    noise = signal.lfilter([1], [1, -0.3], _noise(len(times), rng)[:, grid.mask], axis=0)
    motion = np.cumsum(rng.normal(0, 0.02, (len(times), len(MOTION))), axis=0)
    slow = np.column_stack([motion, times / times[-1]])
    series = shapes @ amplitudes + noise / noise.std()
    series += slow @ rng.normal(0, 2, (slow.shape[1], len(atlas)))
    volumes = np.zeros((*_SHAPE, len(times)), np.int16)
    volumes[grid.mask] = np.rint(rng.normal(1000, 50, len(atlas)) + 10 * series).T
    return volumes, pd.DataFrame(motion, columns=MOTION)
