import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator
from TPLSp.TPLScode import TPLS

from dyadecode import TPLSClassifier
from dyadecode.evaluate.core import FIRST, evaluate
from dyadecode.evaluate.data import Data, Split
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.scores import Auroc
from dyadecode.evaluate.strata import STRATUM
from dyadecode.models import tpls
from dyadecode.models.tpls.components import FRACTIONS, MAX_COMPONENTS, cutoffs
from dyadecode.models.tpls.grid import TPLSGrid


def sample(n_columns=500, sizes=(10, 14, 18, 22, 12, 16, 20), seed=0):
    rng = np.random.default_rng(seed)
    people = np.repeat(np.arange(len(sizes)), sizes)
    y = rng.integers(2, size=len(people))
    X = rng.standard_normal((len(y), n_columns)) * rng.uniform(0.5, 2, n_columns)
    X += rng.standard_normal((len(y), 5)) @ rng.normal(0, 0.5, (5, n_columns))
    X[:, :10] += y[:, None]
    return X - pd.DataFrame(X).groupby(people).transform("mean").to_numpy(), y, people


def as_data(X, y, people):
    trials = pd.DataFrame({"dyad": people, "deceiver": people, STRATUM: people, "label": y})
    return Data(trials, X.astype(np.float32), pd.DataFrame())


def by_person(people):
    return 1 / np.bincount(people)[people]


@pytest.mark.parametrize(("size", "fraction"), [(2, 0.1), (5, 0.35), (9, 1.0)])
def test_weights_and_scores_equal_tplsp(size, fraction):
    X, y, people = sample()
    X = X + 3
    ours = TPLSClassifier(size, fraction).fit(X, y, people)
    theirs = TPLS(X, y.astype(float), 10, by_person(people))
    weights = theirs.makePredictor(size, fraction)[0]
    np.testing.assert_allclose(ours.coef_[0], np.ravel(weights), atol=1e-10)
    scores = theirs.predict(size, fraction, X).ravel()
    np.testing.assert_allclose(ours.decision_function(X) + 0.5, scores, atol=1e-9)


def test_without_a_threshold_it_is_pls_on_unscaled_features():
    X, y, _ = sample()
    expected = PLSRegression(4, scale=False).fit(X, y).coef_
    np.testing.assert_allclose(TPLSClassifier(4, 1.0).fit(X, y).coef_, expected, atol=1e-10)


def test_one_component_keeps_the_largest_weights():
    X, y, _ = sample()
    whole, tenth = (TPLSClassifier(1, fraction).fit(X, y).coef_[0] for fraction in (1.0, 0.1))
    assert set(np.flatnonzero(tenth)) == set(np.argsort(-np.abs(whole))[:51])
    assert not TPLSClassifier(1, 0.0).fit(X, y).coef_.any()


@given(st.lists(st.integers(0, 6), min_size=1, max_size=40))
def test_tied_columns_share_their_mean_rank(values):
    reliability = np.array(values, dtype=float)
    shares = (len(values) - rankdata(values)) / len(values)
    kept = reliability >= cutoffs(reliability, FRACTIONS)[:, None]
    np.testing.assert_array_equal(kept, shares <= FRACTIONS[:, None] + 1e-12)


@pytest.mark.parametrize("n_columns", [40, 500], ids=["tall", "from the Gram matrix"])
def test_the_grid_scores_held_out_people_as_tplsp_does(n_columns):
    X, y, people = sample(n_columns)
    train, test = np.flatnonzero(people < 6), np.flatnonzero(people == 6)
    predict = TPLSGrid().prepare(as_data(X, y, people), Split(train, {"6": test}))
    ours = predict(y[train, None].astype(np.int8)).reshape(len(test), -1, MAX_COMPONENTS)
    theirs = TPLS(X[train], y[train].astype(float), 6, by_person(people[train]))
    for index, fraction in enumerate(FRACTIONS):
        expected = X[test] @ theirs.makePredictor(np.arange(2, 7), float(fraction))[0]
        np.testing.assert_allclose(ours[:, index, 1:6], expected, atol=1e-4)


def test_the_estimator_tunes_as_the_analyses_do():
    X, y, people = sample(60)
    train, test = np.flatnonzero(people < 6), np.flatnonzero(people == 6)
    model = TPLSClassifier().fit(X[train], y[train], people[train])
    splits, learner = [Split(train, {"6": test})], tpls.learner(Preparation())
    found = evaluate(as_data(X, y, people), splits, learner, Auroc(), keep=FIRST)
    np.testing.assert_allclose(found.scores["6"][:, 0], X[test] @ model.coef_[0], atol=1e-4)
    assert roc_auc_score(y[test], model.decision_function(X[test])) > 0.7


def test_it_keeps_scikit_learns_contract():
    check_estimator(TPLSClassifier(2, 1.0), on_skip=None)


@pytest.mark.parametrize("settings", [(2, None), (0, 0.5), (2, 1.5)])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValueError, match="Give n_components of at least 1"):
        TPLSClassifier(*settings).fit(*sample(20)[:2])
