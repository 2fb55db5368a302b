import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from dyadecode.evaluate.data import ABSENT
from dyadecode.models.estimators import ScaledLinearSVC, ScaledLogistic
from dyadecode.models.logistic import STRENGTH, Logistic


def problem(n_rows, width, effect, lie_rate=0.5):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows + 1000, width))
    X += rng.standard_normal((len(X), 5)) @ rng.standard_normal((5, width))
    y = rng.random(len(X)) < lie_rate
    X += effect * y[:, None] * rng.standard_normal(width) / np.sqrt(width)
    X = np.float32(X - X[:n_rows].mean(axis=0))
    return X[:n_rows], np.int8(y[:n_rows]), X[n_rows:], y[n_rows:]


def converged(X, y, penalty):
    return LogisticRegression(C=1 / penalty, tol=1e-10, max_iter=10_000).fit(np.float64(X), y)


@pytest.mark.parametrize("shape", [(12_000, 200), (600, 40), (80, 300), (100, 100)])
@pytest.mark.parametrize(("effect", "lie_rate"), [(0, 0.5), (1, 0.5), (4, 0.1)])
@pytest.mark.parametrize("penalties", [None, (0.1, 1000, 10)])
def test_auroc_is_within_a_thousandth_of_converged_scikit_learn(shape, effect, lie_rate, penalties):
    X, y, test, truth = problem(*shape, effect, lie_rate)
    labels = np.column_stack([y, y[::-1]])
    scores = Logistic(penalties=penalties).on_matrices(X, test)(labels)
    for output, penalty in enumerate(penalties or [STRENGTH * np.square(X).sum() / len(X)]):
        for column in range(2):
            expected = converged(X, labels[:, column], penalty).decision_function(test)
            found = roc_auc_score(truth, scores[:, column, output])
            assert found == pytest.approx(roc_auc_score(truth, expected), abs=1e-3)


def test_absent_rows_are_not_learnt_from():
    X, y, test, _ = problem(400, 20, 1)
    labels = np.where(np.arange(400) < 100, ABSENT, y).astype(np.int8)
    scores = Logistic(penalties=[50]).on_matrices(X, test)(labels[:, None])[:, 0, 0]
    expected = converged(X[100:], y[100:], 50).decision_function(test)
    np.testing.assert_allclose(scores, expected, atol=5e-3)


@pytest.mark.parametrize("shape", [(200, 10), (30, 20_000)])
def test_the_estimators_weights_equal_scikit_learns(shape):
    X, y, _, _ = problem(*shape, 1)
    ours = ScaledLogistic().fit(X + 3, y)
    expected = converged(X, y, ours.penalty_).coef_
    assert np.linalg.norm(ours.coef_ - expected) < 0.01 * np.linalg.norm(expected)


@pytest.mark.parametrize("estimator", [ScaledLogistic(), ScaledLinearSVC()])
def test_scikit_learns_contract(estimator):
    check_estimator(estimator, on_skip=None)
