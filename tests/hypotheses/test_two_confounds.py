"""Questions and position can both predict the label, and no one hand null keeps both links."""

import numpy as np
import pandas as pd
import pytest
from support.tables import simulated_data

import dyadecode
from dyadecode.analyses.nulls import questions_lost
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.relabel import Hand, HandByBlock
from dyadecode.fmri.grid import Grid
from dyadecode.study.columns import describe_columns, voxel_names
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.study import open_study
from dyadecode.study.trials import prepare_trials

GRID = Grid(np.ones((3, 2, 1), bool), np.eye(4))
WINDOWED = [f"x_{channel}_mean_w{window}" for channel in ("Fz", "Pz") for window in range(3)]
PEOPLE, TRIALS = 10, 120


def study(name, trace):
    """Lies, and every feature, follow both the question and the place in the block."""
    rng = np.random.default_rng(0)
    run = np.arange(2 * PEOPLE * TRIALS) // TRIALS
    question = np.concatenate([rng.permutation(12) // 2 for _ in range(len(run) // 12)])
    links = 0.1 * (question - 2.5) + 0.5 * (np.arange(len(run)) % 12 / 11 - 0.5)
    label = rng.random(len(run)) < 0.5 + links
    deceives = run % 2 == 0
    X = rng.standard_normal((len(run), 6)) + (deceives * (10 * links + trace * label))[:, None]
    trials = pd.DataFrame({"dyad": run // 2, "session": run % 2, "deceiver": run // 2}).assign(
        label=label.astype(int), question=question, task=np.where(deceives, "deception", "control")
    )
    names = voxel_names(GRID.voxels) if name == "searchlight" else WINDOWED
    data = Data(prepare_trials(trials), X.astype(np.float32), describe_columns(names))
    table = FeatureTable(data, details=GRID.to_arrays())
    return open_study(table, modality="fmri") if name == "searchlight" else table


@pytest.mark.parametrize("name", ["h1", "timecourse", "importance", "confound", "searchlight"])
@pytest.mark.parametrize("trace", [0, 5])
def test_a_trace_is_found_beside_two_confounds_and_they_are_not(name, trace):
    run = getattr(dyadecode, name)
    result = run(study(name, trace), permutations=19, model="logistic", jobs=1)
    if name == "confound":
        result = result.parts["naive"].parts["deception"]
    assert (result.p <= 0.05) == bool(trace)


def test_a_hand_by_trial_loses_nothing_where_all_share_the_order_of_questions():
    data = simulated_data()
    hands = [Hand(0, align="question"), Hand(0), HandByBlock(0)]
    fixed = data.assign(question=data.trials["trial"] % 2)
    shuffled = data.assign(question=np.random.default_rng(0).integers(2, size=len(data.labels)))
    assert questions_lost(fixed, hands) == pytest.approx([0, 0, 1])
    assert questions_lost(shuffled, hands) == pytest.approx([0, 1, 1], abs=0.01)
    assert questions_lost(shuffled, hands[1:]) == [0, 0]
