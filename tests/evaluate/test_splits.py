import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.tables import simulated_data

from dyadecode import DesignError
from dyadecode.evaluate.splits import inner_folds, leave_dyads_out, leave_questions_out


def values(data, column, rows):
    return set(data.trials[column].iloc[rows])


@given(dyads=st.integers(6, 30), round_robin=st.booleans(), seed=st.integers(0, 99))
def test_nobody_is_on_both_sides_and_every_trial_is_scored_once(dyads, round_robin, seed):
    data = simulated_data(dyads=dyads, trials=4, features=1, round_robin=round_robin)
    splits = leave_dyads_out(data, seed=seed)
    assert len(splits) == (dyads if dyads <= 20 else 12)
    for split in splits:
        assert not values(data, "deceiver", split.train) & values(data, "deceiver", split.test_rows)
    scored = np.concatenate([split.test_rows for split in splits])
    np.testing.assert_array_equal(np.sort(scored), np.arange(len(data.labels)))


def test_equal_groups_give_the_same_folds_whatever_the_labels_or_machine():
    data = simulated_data(dyads=24, trials=4, features=1)
    for each in (data, data.assign(label=1 - data.labels)):
        assert [list(split.tests) for split in leave_dyads_out(each)[:2]] == [
            ["d13", "d15"],
            ["d17", "d23"],
        ]


def test_no_question_is_on_both_sides():
    data = simulated_data(questions=True)
    for split in leave_questions_out(data):
        assert not values(data, "question", split.train) & values(data, "question", split.test_rows)


@pytest.mark.parametrize(("n_rows", "keys"), [(800, ["dyad"]), (160, ["session", "block"])])
def test_inner_folds_keep_dyads_whole_or_within_one_its_blocks(n_rows, keys):
    data = simulated_data()
    groups = data.codes(*keys)
    folds = inner_folds(data, np.arange(n_rows))
    assert len(folds) > 1
    for fold in folds:
        assert not set(groups[fold.train]) & set(groups[fold.test_rows])


def test_one_dyad_is_refused():
    with pytest.raises(DesignError, match="at least 2 dyads, but the study has 1"):
        leave_dyads_out(simulated_data(dyads=1))
