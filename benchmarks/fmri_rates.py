"""How often the fMRI tests reject, and how close dual-goal tuning comes to chance.

Run: python benchmarks/fmri_rates.py SIGNATURE [STUDIES]

``none`` and ``confounded`` use small studies of trial estimates. ``universal`` takes the default
study of ``simulate --design signalling`` through its BOLD runs. In ``recurring-dyad`` and
``recurring-lie`` each person plays in three dyads.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import dyadecode
from dyadecode.datasets.feature_simulation import Scenario, simulate_features
from dyadecode.datasets.simulation.signalling import simulate_estimates
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.inference import ALPHA
from dyadecode.fmri.grid import Grid
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study.columns import describe_columns, voxel_names
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.study import open_study
from dyadecode.study.trials import prepare_trials

SMALL = {"dyads": 8, "trials": 20, "effect": 2, "slices": slice(4, 5)}
PERMUTATIONS = 19  # the fewest with which a test has the level .05 exactly
ROUND_ROBIN = {"round_robin": True, "dyads": 12, "trials": 20, "features": 9}
# Whose pattern follows the choice in the deception task, and whose in the control task.
RECURRING = {
    "recurring-dyad": ({"dyad": 3}, {"dyad": 3}),
    "recurring-lie": ({"universal": 1.5}, {"person": 3}),
}


def recurring_people(signature, seed):
    games = [
        simulate_features(Scenario(**ROUND_ROBIN, **effects), 2 * seed + number).data
        for number, effects in enumerate(RECURRING[signature])
    ]
    first, second = (game.trials[["dyad", "session", "deceiver", "label"]] for game in games)
    second = second.assign(task="control", session=second["session"].astype(int) + 2)
    trials = prepare_trials(pd.concat([first.assign(task="deception"), second], ignore_index=True))
    grid = Grid(np.ones((3, 3, 1), bool), np.eye(4))
    X = np.vstack([game.X for game in games])[trials.index]
    data = Data(trials.reset_index(drop=True), X, describe_columns(voxel_names(grid.voxels)))
    return open_study(FeatureTable(data, details=grid.to_arrays()), modality="fmri")


def rejections(signature, seed):
    options = {"permutations": PERMUTATIONS, "seed": seed}
    if signature in RECURRING:
        study, options["model"] = recurring_people(signature, seed), "logistic"
    else:
        study = simulate_estimates(signature, seed=seed, **SMALL)
    whole, spheres = dyadecode.confound(study, **options), dyadecode.searchlight(study, **options)
    naive, dual = whole.parts["naive"].parts, whole.parts["dual_goal"].parts
    tests = {
        "confound": whole,
        "naive deception": naive["deception"],
        "naive control": naive["control"],
        "dual-goal deception": dual["deception"],
        "dual-goal high-confound": dual["high_confound"],
        "naive searchlight": spheres.parts["naive"],
        "dual-goal searchlight": spheres.parts["dual_goal"],
    }
    if signature == "none":
        tests["h1"] = dyadecode.h1(study, **options)
        tests["dual-goal against naive, high-confound"] = dual["high_confound"].parts["minus_naive"]
    if signature in RECURRING:
        tests["naive high-confound"] = naive["high_confound"]
        tests["overgeneralisation"] = spheres.parts.get("overgeneralisation")
    return {
        name: test is not None and (test.p_uncorrected or test.p) <= ALPHA
        for name, test in tests.items()
    }


def aurocs(signature, seed):
    with TemporaryDirectory() as folder:
        study = dyadecode.simulate(Path(folder, "study"), design="signalling", seed=seed)
        result = dyadecode.confound(study, permutations=0)
    return {
        f"{method} {measure}": result.parts[method].parts[measure].value
        for method in ("naive", "dual_goal")
        for measure in ("deception", "control", "high_confound")
    }


def main(signature, n_studies="100"):
    run = aurocs if signature == "universal" else rejections
    rows = map_tasks(run, signature, range(int(n_studies)), description=signature, processes=True)
    summary = ["mean", "min", "max"] if signature == "universal" else ["mean"]
    print(f"{signature}: {len(rows)} studies")
    print(pd.DataFrame(rows).agg(summary).T.round(3))


if __name__ == "__main__":
    main(*sys.argv[1:])
