"""How often the fMRI tests reject, and how close dual-goal tuning comes to chance.

Run: python benchmarks/fmri_rates.py none|confounded|universal [STUDIES]

``none`` and ``confounded`` use small studies of trial estimates. ``universal`` takes the default
study of ``simulate --design signalling`` through its BOLD runs.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import dyadecode
from dyadecode.datasets.simulation.signalling import simulate_estimates
from dyadecode.evaluate.inference import ALPHA
from dyadecode.runtime.parallel import map_tasks

SMALL = {"dyads": 8, "trials": 20, "effect": 2, "slices": slice(4, 5)}
PERMUTATIONS = 19  # the fewest with which a test has the level .05 exactly


def rejections(signature, seed):
    study = simulate_estimates(signature, seed=seed, **SMALL)
    options = {"permutations": PERMUTATIONS, "seed": seed}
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
    return {name: (test.p_uncorrected or test.p) <= ALPHA for name, test in tests.items()}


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
