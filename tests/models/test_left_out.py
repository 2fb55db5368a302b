import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from support.tables import simulated_data

from dyadecode.evaluate.core import evaluate
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.relabel import Hand, Jackknife, Swap
from dyadecode.evaluate.scores import Auroc, nanmean
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.models.classifiers import Classifier
from dyadecode.models.column_sets import ColumnSets
from dyadecode.models.left_out import LeftOut
from dyadecode.models.logistic import STRENGTH, Logistic


def plain(X, labels, rng):
    return labels


def separable(X, labels, rng):
    X[:, :2] += 5 * labels[:, None]
    return labels


def heavy_tails(X, labels, rng):
    X[:, ::3] *= np.exp(1.5 * rng.standard_normal(X[:, ::3].shape))
    return labels


def one_factor(X, labels, rng):
    X += 6 * rng.standard_normal((len(X), 1))
    return labels


def rare_lies(X, labels, rng):
    return labels * (rng.random(len(X)) < 0.3)


@pytest.mark.parametrize("alter", [plain, separable, heavy_tails, one_factor, rare_lies])
def test_every_labelling_scores_as_a_refit_by_scikit_learn_does(alter):
    data = simulated_data(dyads=6, trials=240, features=40, universal=0.3)
    data = data.assign(label=alter(data.X, data.labels, np.random.default_rng(0)))
    sets = [np.arange(2), np.arange(10, 20), np.arange(1, 40)]

    def means(data, learner):
        found = evaluate(
            data, leave_dyads_out(data), learner, Auroc(), Swap(2), Hand(2), Jackknife()
        )
        return nanmean(found.stack())

    ours = means(data, LeftOut(Logistic(), sets))
    for found, columns in zip(ours.T, [np.arange(0), *sets], strict=True):
        rest = data.select(columns=np.delete(np.arange(40), columns))
        peer = LogisticRegression(C=1 / (STRENGTH * rest.shape[1]), tol=1e-8)
        np.testing.assert_allclose(found, means(rest, Classifier(peer))[:, 0], atol=1e-3)


@pytest.mark.parametrize("width", [30, 3000], ids=["tall", "wide"])
@pytest.mark.parametrize("spread", [0, 1], ids=["flat", "varied"])
def test_leaving_out_nearly_everything_gives_the_rest_alone(width, spread):
    data = simulated_data(dyads=3, trials=40, features=width)
    X = data.X.copy()
    X[:, 0] = spread * (X[:, 0] + data.labels)
    data, split = Data(data.trials, X, data.columns), leave_dyads_out(data)[0]
    learners = LeftOut(Logistic(), [np.arange(1, width)]), ColumnSets(Logistic(), [np.arange(1)])
    without, alone = (
        each.prepare(data, split)(data.labels[split.train, None])[:, 0, -1] for each in learners
    )
    np.testing.assert_allclose(without - without[0], alone - alone[0], atol=5e-3 * spread)


@pytest.mark.parametrize("kind", [ColumnSets, LeftOut])
@pytest.mark.parametrize("width", [30, 600], ids=["tall", "wide"])
def test_a_learner_with_several_outputs_gives_its_first_for_each_set(kind, width):
    data = simulated_data(dyads=3, trials=40, features=width)
    split, sets = leave_dyads_out(data)[0], np.split(np.arange(width), 2)
    one, two = (
        kind(Logistic(Preparation(), penalties), sets).prepare(data, split)(
            data.labels[split.train, None]
        )
        for penalties in ([1000], [1000, 1])
    )
    np.testing.assert_array_equal(two, one)
