import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from support.tables import auroc_within, simulated_data

from dyadecode import InputError
from dyadecode.evaluate.data import ABSENT
from dyadecode.evaluate.scores import Auroc, auroc
from dyadecode.evaluate.strata import STRATUM

trials = st.lists(
    st.tuples(st.integers(0, 1), st.integers(-3, 3), st.integers(0, 2)), min_size=2, max_size=60
).map(lambda rows: np.array(rows).T)


@given(trials)
def test_equals_scikit_learn_with_ties_and_strata(trials):
    np.testing.assert_allclose(auroc(*trials), auroc_within(*trials))


@given(trials)
def test_swapping_the_labels_mirrors_the_score(trials):
    labels, scores, strata = trials
    np.testing.assert_allclose(auroc(1 - labels, scores, strata), 1 - auroc(*trials))


@given(trials)
def test_an_offset_per_stratum_adds_nothing(trials):
    labels, scores, strata = trials
    np.testing.assert_allclose(auroc(labels, scores + 10 * strata, strata), auroc(*trials))


def test_a_large_stratum_equals_scikit_learn():
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(2, size=3000), rng.integers(50, size=3000)
    assert auroc(labels, scores + labels) == pytest.approx(roc_auc_score(labels, scores + labels))


def test_each_labelling_and_output_is_scored_alone_without_its_absent_trials():
    data, rng = simulated_data(dyads=2), np.random.default_rng(0)
    rows = np.arange(len(data.labels))
    labels = rng.integers(ABSENT, 2, size=(len(rows), 3)).astype(np.int8)
    scores = rng.standard_normal((len(rows), 3, 2), dtype=np.float32)
    found = Auroc()(data, rows, labels, scores)
    for labelling, output in np.ndindex(3, 2):
        kept = labels[:, labelling] != ABSENT
        expected = auroc_within(
            labels[kept, labelling], scores[kept, labelling, output], data.codes(STRATUM)[kept]
        )
        assert found[labelling, output] == pytest.approx(expected)


def test_no_pair_is_undefined_rather_than_zero():
    assert np.isnan(auroc([0, 1], [0.1, 0.9], np.array([0, 1])))


def test_nan_scores_are_refused():
    with pytest.raises(InputError, match="NaN scores"):
        auroc([0, 1], [np.nan, 1])
