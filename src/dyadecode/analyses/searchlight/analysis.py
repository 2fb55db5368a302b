"""The searchlight of Lee et al. (2024), and the weights of the whole-brain decoder."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from dyadecode.analyses import choosers
from dyadecode.analyses.context import Analysis, Options, open_analysis
from dyadecode.analyses.searchlight import clusters, maps
from dyadecode.evaluate.data import Matrix, Values
from dyadecode.evaluate.inference import ALPHA, p_value, p_values
from dyadecode.evaluate.result import Result, Unit
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.fmri.atlas import Atlas, read_atlas
from dyadecode.fmri.grid import Grid
from dyadecode.fmri.settings import fmri_settings
from dyadecode.fmri.table import grid_of
from dyadecode.models.corrections.choices import Exchange, Swapped
from dyadecode.models.corrections.learner import Corrections
from dyadecode.models.searchlight import Searchlight
from dyadecode.runtime.errors import DesignError, InputError
from dyadecode.study.study import StudyLike

RADIUS = 2.0
LARGEST_RADIUS = 5.0

_CELLS_AT_ONCE = 2**24
# One ω cannot cancel the confound in every sphere, so the dual-goal map must also beat the maps
# that it gives when the two tasks are exchanged.
_NULLS: tuple[Swapped, ...] = ("deception", "tasks")


def searchlight(
    study: StudyLike,
    *,
    radius: float = RADIUS,
    atlas: str | Path | None = None,
    atlas_names: str | Path | None = None,
    one_sided: float = choosers.ONE_SIDED,
    **options: Unpack[Options],
) -> Result:
    """Decode lies in a sphere around every voxel, and test the map by TFCE with refitted nulls.

    Parameters
    ----------
    study : path
        An fMRI study, or a manifest with a `table` of voxels and their `mask`.
    radius : float
        In voxels; 2 gives spheres of 33.
    atlas, atlas_names : path | None
        An image of region numbers and a table of their ``index`` and ``name``, for naming
        clusters. By default the manifest's ``fmri.atlas``, and the .tsv file beside the image.
    one_sided : float
        With a control task, as in `confound`.
    **options
        See `Options`. ``model`` is that of the whole-brain weights; spheres always use PLS.

    Returns
    -------
    Result
        `value` is the largest TFCE, and `p` is corrected over the mask. `parts` are ``naive`` and,
        with a control task, ``dual_goal`` and ``overgeneralisation``. `tables` holds ``clusters``.
        `arrays` holds the maps, which `write_maps` saves as NIfTI files.
    """
    if not 1 <= radius <= LARGEST_RADIUS:
        raise InputError(f"radius is in voxels, from 1 to {LARGEST_RADIUS:g}, not {radius}.")
    choosers.check_one_sided(one_sided)
    with open_analysis(study, options, all_tasks=True) as analysis:
        result = map_spheres(analysis, radius, atlas, atlas_names, one_sided)
        return analysis.finish(result, radius=radius, one_sided=one_sided)


def map_spheres(
    analysis: Analysis,
    radius: float = RADIUS,
    atlas: str | Path | None = None,
    atlas_names: str | Path | None = None,
    one_sided: float = choosers.ONE_SIDED,
    *,
    singly: bool = False,
) -> Result:
    """Run `searchlight` on an open analysis. `singly` keeps to the paper's folds and nulls."""
    manifest = analysis.study.manifest
    if manifest.modality != "fmri" and manifest.mask is None:
        raise DesignError("A searchlight needs voxels: an fMRI study, with its mask.")
    grid = grid_of(analysis.study, analysis.table)
    regions, model = _atlas(analysis, grid, atlas, atlas_names), choosers.linear_model(analysis)
    data, excluded = choosers.usable_trials(analysis.data, one_sided)
    controlled = choosers.has_control(data.trials)
    weights = Corrections(model).whole_brain(data)
    del model  # it may hold a centred copy of the table, as the spheres are about to
    data, splits = maps.centred(data), leave_dyads_out(data, seed=analysis.seed, singly=singly)
    learner = Searchlight(grid.spheres(radius), analysis.selection.covariates, controlled)
    methods, tasks = ["naive", "dual_goal"][: 1 + controlled], [*choosers.TASKS[: 1 + controlled]]
    units, nulls = choosers.swap_units(data), np.empty((len(methods), 0, len(methods)))
    hands = choosers.Hands()
    # The nulls are merged rank by rank, so they must be of one length.
    if n := choosers.fewest_swaps(data, analysis.permutations):
        swapped = _NULLS[: len(tasks)]
        swaps = [Exchange(what, n, analysis.seed, by) for what in swapped for by in units]
        if not singly:
            hands = choosers.deception_hands(data, n, analysis.seed)
        nulls = maps.null_maxima(data, splits, learner, grid, hands, swaps)
    by_dyad = maps.aurocs(data, splits, learner, tasks)
    by_person = None
    if n and controlled and "deceiver" in units:
        by_person = maps.control_by_person(data, splits, replace(learner, dual_goal=False))

    parts: dict[str, Result] = {}
    arrays = grid.to_arrays()
    for index, method in enumerate(methods):
        # The largest of the nulls' k-th values gives every voxel the largest of its p-values.
        n_nulls = len(hands.labellings) + (index + 1) * len(units)
        null = np.sort(nulls[:n_nulls, :, index], axis=1).max(axis=0)
        own, found = _test_map(
            method, by_dyad[:, index], by_person, null, grid, regions, analysis.seed
        )
        parts |= own
        arrays |= {f"{method}_{name}": values for name, values in found.items()}
        arrays[f"{method}_weights"] = weights[method]
    sizes = data.trials.groupby("dyad", sort=False).size()
    result = replace(
        parts["naive"],
        analysis="searchlight",
        n_trials=len(data.labels),
        units=[Unit(dyad=name, value=None, n_trials=int(size)) for name, size in sizes.items()],
        notes=[*choosers.reach_note(data, analysis.permutations), *hands.notes],
        excluded=excluded,
        parts=parts,
        tables={"clusters": clusters.cluster_table({name: parts[name] for name in methods})},
        arrays=parts["naive"].arrays | arrays,
        settings={},
    )
    return replace(result, conclusion=_conclusion(result))


def _atlas(
    analysis: Analysis, grid: Grid, image: str | Path | None, names: str | Path | None
) -> Atlas | None:
    listed = fmri_settings(analysis.study).atlas
    image = image or (listed and analysis.study.path(listed))
    if not image and names:
        raise InputError("The regions' names need their image: give --atlas too.")
    return read_atlas(Path(image), grid, Path(names) if names else None) if image else None


def _test_map(
    method: str,
    by_dyad: Matrix,
    by_person: Matrix | None,
    null: Values,
    grid: Grid,
    atlas: Atlas | None,
    seed: int,
) -> tuple[dict[str, Result], dict[str, NDArray[Any]]]:
    """Return one method's parts and maps, from its AUROCs (tasks, dyads, spheres).

    `by_person` is `maps.control_by_person`, where people play in several dyads.
    """
    deception, control = by_dyad[0], by_dyad[1] if len(by_dyad) > 1 else None
    t = maps.t_map(deception)
    enhanced = maps.enhance(t, grid)
    arrays = {"auroc": deception.mean(axis=0), "t": t, "tfce": enhanced}
    found, described, others = [], [], {}
    if len(null):
        blocks = np.array_split(enhanced, 1 + len(null) * len(enhanced) // _CELLS_AT_ONCE)
        p = np.concatenate([p_values(block, null[:, None]) for block in blocks])
        found = clusters.find_clusters(p <= ALPHA, grid)
        described = [clusters.describe_cluster(own, t, p, deception, grid, atlas) for own in found]
        arrays |= {"p": p, "significant_t": np.where(p <= ALPHA, t, 0)}
    if control is not None:
        arrays["control_auroc"] = control.mean(axis=0)
        controls = [
            Result(analysis="control", statistic="auroc", value=float(control[:, own].mean()))
            for own in found
        ]
        if found and method == "naive":
            groupings = [control] if by_person is None else [control, by_person]
            controls = clusters.control_tests(groupings, found, seed)
            others["overgeneralisation"] = clusters.overgeneralisation(groupings, found, seed)
        described = [
            replace(cluster, parts={"control": own})
            for cluster, own in zip(described, controls, strict=True)
        ]
    test = Result(
        analysis=method,
        statistic="largest_tfce",
        value=float(enhanced.max()),
        p=p_value(enhanced.max(), null),
        n_permutations=len(null),
        chance=float(null.mean()) if len(null) else None,
        parts={f"cluster_{number}": cluster for number, cluster in enumerate(described, 1)},
        arrays={"null": null},
        settings={"significant_voxels": sum(map(len, found))},
    )
    return {method: test, **others}, {key: own.astype(np.float32) for key, own in arrays.items()}


def _conclusion(result: Result) -> str:
    best = f"the best sphere has AUROC {result.arrays['naive_auroc'].max():.3f}"
    if result.p is None:
        return f"No test was run on the searchlight map; {best}, which is biased upwards."
    n_voxels, naive = len(result.arrays["grid_voxels"]), result.parts["naive"]
    if result.p > ALPHA:
        sentence = f"No voxel of {n_voxels:,} is shown to predict lying (p = {result.p:.3g})"
    else:
        sentence = (
            f"Lying is predicted around {naive.settings['significant_voxels']:,} of {n_voxels:,} "
            f"voxels (p = {result.p:.3g}, corrected)"
        )
    if general := result.parts.get("overgeneralisation"):
        sentence += (
            f"; {general.parts['share_at_0.05'].value:.0%} of them also predict the control task"
        )
    if dual := result.parts.get("dual_goal"):
        count = dual.settings["significant_voxels"]
        sentence += f", and {count:,} are significant after dual-goal tuning (p = {dual.p:.3g})"
    return f"{sentence}."
