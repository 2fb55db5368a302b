import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from support.tables import simulated_data
from support.windowed import windowed_table

from dyadecode.evaluate.data import Data
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.evaluate.strata import with_strata
from dyadecode.models import column_sets
from dyadecode.models.classifiers import Classifier
from dyadecode.models.column_sets import ColumnSets
from dyadecode.models.left_out import LeftOut
from dyadecode.models.logistic import STRENGTH, Logistic
from dyadecode.models.windows import Search, WithIntervals, each_window
from dyadecode.study.feature_io import read_feature_table


def study(*planted, **size):
    data = with_strata(read_feature_table(windowed_table(planted, **size)).data)
    return data, leave_dyads_out(data)[0]


def held_out(learner, data, split):
    return learner.prepare(data, split)(data.labels[split.train, None])[:, 0]


@pytest.mark.parametrize("windows", [3, 60], ids=["tall", "wide"])
def test_every_set_matches_scikit_learn(windows):
    data, split = study(("Cz", "mean", range(3), 1.0), people=5, repeats=1, windows=windows)
    sets = list(data.columns.groupby("channel").indices.values())
    preparation = Preparation(windows="both")
    learners = [kind(Logistic(preparation), sets) for kind in (ColumnSets, LeftOut)]
    ours = np.hstack([held_out(learner, data, split) for learner in learners])
    rest = [np.delete(np.arange(data.X.shape[1]), columns) for columns in sets]
    for scores, columns in zip(ours.T, [*sets, None, *rest], strict=True):
        design = preparation.fit(data.select(columns=columns), split)
        train = design.train().astype(float)
        C = len(train) / (STRENGTH * np.square(train).sum())
        peer = LogisticRegression(C=C, tol=1e-9).fit(train, data.labels[split.train])
        np.testing.assert_allclose(scores, peer.decision_function(design.test()), atol=3e-3)


def test_a_flat_channel_scores_every_trial_alike():
    data, split = study(people=3, repeats=1, windows=40)
    flat = np.flatnonzero(data.columns["channel"] == "Cz")
    data.X[:, flat] = 7
    assert np.ptp(held_out(ColumnSets(Logistic(), [flat]), data, split)) == 0


@pytest.mark.parametrize(
    "learner", [Logistic(Preparation(windows="both")), Classifier(GaussianNB())], ids=["lr", "nb"]
)
def test_a_window_sees_no_other_window(learner):
    data, split = study(people=4, repeats=1, windows=3)
    X = data.X.copy()
    X[:, (data.columns["window"] == 1).to_numpy()] += data.labels[:, None]
    before = held_out(each_window(learner, data), data, split)
    after = held_out(each_window(learner, data), Data(data.trials, X, data.columns), split)
    assert (before != after).any(axis=0).tolist() == [False, True, False]


@given(arrays(float, (3, 7), elements=st.floats(0, 1)), st.sampled_from([None, 1, 3]))
def test_the_search_finds_what_trying_every_interval_finds(auroc, length):
    def merit(row, start, stop):
        return (row[start:stop] - 0.5).sum() / np.sqrt(stop - start)

    spans = [(a, b) for a in range(1, 6) for b in range(a + 1, 7) if length in (None, b - a)]
    for row, start, stop in zip(auroc, *Search(1, 6, length).best(auroc), strict=True):
        assert (start, stop) in spans
        assert merit(row, start, stop) >= max(merit(row, *span) for span in spans) - 1e-8


def test_the_interval_is_chosen_without_the_test_rows_and_again_for_each_labelling():
    data, split = study(("Cz", "mean", [2, 3], 2.0), windows=8)
    other = np.random.default_rng(0).permutation(data.labels)
    data.X[:, (data.columns["window"] == 6).to_numpy()] += 2 * other[:, None]
    first = np.flatnonzero(data.columns["window"] == 0)
    data.X[np.ix_(split.test_rows, first)] += 100 * data.labels[split.test_rows, None]
    learner = WithIntervals(each_window(Logistic(), data), [Search(0, 8)])
    outputs = learner.prepare(data, split)(np.column_stack([data.labels, other])[split.train])
    assert learner.choices(outputs[0]).tolist() == [[[2, 4]], [[6, 7]]]
    np.testing.assert_allclose(outputs[:, 0, 8], outputs[:, 0, 2:4].mean(axis=1), atol=1e-6)


def test_sets_score_alike_whether_prepared_together_or_apart(monkeypatch):
    data = simulated_data()
    split, sets = leave_dyads_out(data)[0], np.split(np.arange(10), 2)
    together = ColumnSets(Logistic(), sets).prepare(data, split)(data.labels[split.train, None])
    monkeypatch.setattr(column_sets, "_MOST_SETS_TOGETHER", 1)
    apart = ColumnSets(Logistic(), sets).prepare(data, split)(data.labels[split.train, None])
    np.testing.assert_allclose(apart, together, atol=1e-5)
