import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.tables import simulated_data

from dyadecode.evaluate.data import ABSENT
from dyadecode.evaluate.relabel import Hand, HandByBlock, Jackknife, Shuffle, Swap
from dyadecode.evaluate.strata import STRATUM

DATA = simulated_data()


@pytest.mark.parametrize("null", [Swap, Hand, HandByBlock, Shuffle])
@given(seed=st.integers(0, 2**32 - 1), count=st.integers(1, 9))
def test_a_labelling_depends_on_the_seed_and_its_number_alone(null, seed, count):
    np.testing.assert_array_equal(null(count, seed)(DATA), null(10, seed)(DATA)[:, :count])


def test_a_small_study_gets_each_swap_once_and_never_a_complement():
    data = simulated_data(dyads=6)
    changed = Swap(200)(data) != data.labels[:, None]
    patterns = np.array([changed[rows].mean(axis=0) for rows in data.groups("dyad")])
    assert set(patterns.ravel()) == {0, 1}
    assert len({*map(tuple, patterns.T), *map(tuple, 1 - patterns.T)}) == 2**6 - 2


def test_each_dyad_is_handed_another_dyads_whole_sequence():
    sequences = [DATA.labels[rows].tobytes() for rows in DATA.groups("dyad")]
    for labels in Hand(5)(DATA).T:
        donors = [sequences.index(labels[rows].tobytes()) for rows in DATA.groups("dyad")]
        assert sorted(donors) == list(range(8))
        assert all(donor != dyad for dyad, donor in enumerate(donors))


@pytest.mark.parametrize(
    ("align", "keys"), [("trial", ["session", "trial"]), ("question", ["question"])]
)
def test_handing_keeps_the_link_with_the_schedule_when_trials_are_dropped(align, keys):
    data = simulated_data(questions=True, dropped=0.2)
    slots = data.codes(*keys)
    for labels in Hand(5, align=align)(data).T:
        assert (labels != data.labels).any()
        np.testing.assert_array_equal(np.bincount(slots, labels), np.bincount(slots, data.labels))


def test_blocks_in_step_are_handed_on_as_trials_are():
    np.testing.assert_array_equal(HandByBlock(5)(DATA), Hand(5)(DATA))


def test_stretched_blocks_keep_the_link_with_the_place_in_a_block():
    data = simulated_data(uneven_blocks=True)
    late = np.concatenate([np.arange(len(rows)) >= len(rows) / 2 for rows in data.groups(STRATUM)])
    data = data.assign(label=late)
    assert (HandByBlock(5)(data) == late[:, None]).mean() > 0.97
    assert (Hand(5)(data) == late[:, None]).mean() < 0.9


def test_shuffles_stay_within_strata():
    strata = DATA.codes(STRATUM)
    for labels in Shuffle(5)(DATA).T:
        assert (labels != DATA.labels).any()
        np.testing.assert_array_equal(np.bincount(strata, labels), np.bincount(strata, DATA.labels))


def test_labels_that_vary_only_between_sessions_move_as_sessions():
    data = simulated_data(one_label=True)
    labels = Shuffle(20)(data)
    assert (labels != data.labels[:, None]).any()
    for rows in data.groups("dyad", "session"):
        assert (labels[rows] == labels[rows[0]]).all()


def test_the_jackknife_leaves_out_one_dyad_each():
    np.testing.assert_array_equal(Jackknife()(DATA) == ABSENT, np.eye(8)[DATA.codes("dyad")])
