"""Where people play in several dyads, a finding must beat swaps by dyad and by person."""

import numpy as np
import pandas as pd
import pytest
from support.tables import simulated_data

import dyadecode
from dyadecode.analyses.choosers import two_sided_choosers
from dyadecode.analyses.searchlight import clusters, maps
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.evaluate.strata import with_strata
from dyadecode.fmri.grid import Grid
from dyadecode.models.corrections.choices import CONTROL
from dyadecode.models.searchlight import Searchlight
from dyadecode.study.columns import describe_columns, voxel_names
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.study import open_study
from dyadecode.study.trials import prepare_trials

GRID = Grid(np.ones((3, 3, 1), bool), np.eye(4))
OPTIONS = {"model": "logistic", "jobs": 1}
# More people than dyads, and more dyads than people. In each, four groups allow 15 swaps.
FEW_DYADS = [("a", "b"), ("b", "c"), ("d", "e"), ("f", "g")]
FEW_DECEIVERS = [(person, f"{person}{number}") for person in "abcd" for number in range(2)]


def games(pairs, seats=2):
    """Everyone's lies raise the first row of voxels, and any selfish choice the last row."""
    rng = np.random.default_rng(0)
    rows = [
        {"dyad": "+".join(pair), "session": session, "task": task}
        | {"deceiver": pair[seat], "observer": pair[1 - seat], "label": label}
        for pair in pairs
        for session, task in enumerate(("deception", "control"), 1)
        for seat in range(seats)
        for label in rng.permutation(np.arange(30) < rng.integers(8, 23)).astype(int)
    ]
    trials = prepare_trials(pd.DataFrame(rows)).reset_index(drop=True)
    X = rng.standard_normal((len(trials), 9), dtype=np.float32)
    X[:, :3] += (trials["label"] * (trials["task"] == "deception")).to_numpy()[:, None]
    X[:, 6:] += trials["label"].to_numpy()[:, None]
    data = Data(trials, X, describe_columns(voxel_names(GRID.voxels)))
    return open_study(FeatureTable(data, details=GRID.to_arrays()), modality="fmri")


@pytest.mark.parametrize(
    ("pairs", "seats", "cause"), [(FEW_DYADS, 2, "4 dyads"), (FEW_DECEIVERS, 1, "4 deceivers")]
)
def test_no_p_is_smaller_than_either_swap_allows(pairs, seats, cause):
    study = games(pairs, seats)
    whole = dyadecode.confound(study, permutations=39, **OPTIONS)
    spheres = dyadecode.searchlight(study, permutations=39, radius=1, **OPTIONS)
    naive, dual = whole.parts["naive"].parts, whole.parts["dual_goal"].parts
    assert naive["deception"].value > 0.8
    tests = [naive["deception"], naive["control"], dual["high_confound"], *spheres.parts.values()]
    assert min(test.p for test in tests) == 1 / 16
    for result in (whole, spheres):
        assert f"With {cause} the smallest reachable p is 0.0625" in result.notes[0]


def round_robin():
    pairs = simulated_data(dyads=12, trials=4, round_robin=True).trials.groupby("dyad")["deceiver"]
    return games([tuple(people) for people in pairs.unique()])


def test_a_universal_trace_is_found():
    study = round_robin()
    assert dyadecode.confound(study, permutations=39, **OPTIONS).p <= 0.05
    spheres = dyadecode.searchlight(study, permutations=39, radius=1, **OPTIONS).parts
    assert max(spheres[name].p for name in ("naive", "dual_goal")) <= 0.05
    # Every person generalises, so the eight people's sign flips give the larger p.
    assert spheres["overgeneralisation"].p == 1 / 2**8


def test_a_flip_by_person_equals_a_swap_of_their_control_labels():
    data = maps.centred(two_sided_choosers(with_strata(round_robin().table.data))[0])
    splits, learner = leave_dyads_out(data), Searchlight(GRID.spheres(1))
    by_person = maps.control_by_person(data, splits, learner)
    for flipped in ([], [0], [2, 5]):
        rows = np.isin(data.codes("deceiver"), flipped) & (data.labels >= CONTROL)
        swapped = data.assign(label=data.labels ^ rows)
        by_dyad = maps.aurocs(swapped, splits, learner, ["control"])[0, 0]
        mirrored = by_person.copy()
        mirrored[flipped] = 1 - mirrored[flipped]
        np.testing.assert_allclose(mirrored.mean(axis=0), by_dyad.mean(axis=0), atol=1e-5)


def test_a_clusters_control_test_takes_the_harder_grouping():
    many, few = (np.linspace(0.55, 0.65, n)[:, None] for n in (8, 3))
    for groupings in ([many, few], [few, many]):
        assert clusters.control_tests(groupings, [np.array([0])], 0)[0].p == 1 / 2**3
