import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from support.tables import simulated_data

from dyadecode.evaluate.core import evaluate
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.labellings import Labellings
from dyadecode.evaluate.relabel import Given, Shuffle
from dyadecode.evaluate.scores import Auroc
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.evaluate.tuning import Tuned
from dyadecode.models.classifiers import Classifier
from dyadecode.models.logistic import Logistic
from dyadecode.runtime.parallel import execution

DATA = simulated_data(dyads=5, universal=0.5)
SPLITS = leave_dyads_out(DATA)


def run(learner, *relabellers, splits=SPLITS):
    return evaluate(DATA, splits, learner, Auroc(), *relabellers).stack()


def test_the_batched_learner_equals_one_refit_per_labelling():
    refitted = Classifier(LogisticRegression(C=0.1, tol=1e-8))
    batched = Logistic(penalties=[10])
    # The mean over dyads, as reported: in one dyad this small, a single pair is worth 0.0007.
    means = [run(learner, Shuffle(5)).mean(axis=0) for learner in (batched, refitted)]
    np.testing.assert_allclose(*means, atol=1e-3)


def test_equal_labellings_tie_exactly():
    values = run(Logistic(), Shuffle(3), Given(DATA.labels[:, None]))
    np.testing.assert_array_equal(values[:, 0], values[:, -1])


def test_workers_change_nothing(monkeypatch):
    monkeypatch.setattr(Logistic, "seconds", lambda *_: None)  # so that workers always start
    found = []
    for jobs in (1, 3):
        with execution(jobs=jobs):
            found.append(run(Logistic(), Shuffle(30)))
    np.testing.assert_array_equal(*found)


def test_tuning_picks_what_a_grid_search_picks():
    split, penalties = SPLITS[0], (1, 300, 100_000)
    plain = Preparation(center=None, scale=False)
    ours = Tuned(Logistic(plain, penalties), scorer=Auroc(None))
    search = GridSearchCV(
        LogisticRegression(tol=1e-8, max_iter=1000),
        {"C": [1 / penalty for penalty in penalties]},
        scoring="roc_auc",
        cv=LeaveOneGroupOut(),
    ).fit(DATA.X[split.train], DATA.labels[split.train], groups=DATA.codes("dyad")[split.train])
    merit = ours.inner_values(DATA, split.train, Labellings.of([DATA.labels[split.train, None]]))[0]
    np.testing.assert_allclose(merit, search.cv_results_["mean_test_score"], atol=1e-3)
    scores = ours.prepare(DATA, split)(DATA.labels[split.train, None])[:, 0, 0]
    assert scores == pytest.approx(search.decision_function(DATA.X[split.test_rows]), abs=5e-3)


def test_a_users_grid_search_gets_whole_dyads_and_is_tuned_in_every_permutation():
    split, fits = SPLITS[0], []
    prepared = Preparation().fit(DATA, split).train()

    class Spy(LogisticRegression):
        def fit(self, X, y):
            dyads = DATA.codes("dyad")[split.train][np.isin(prepared[:, 0], X[:, 0])]
            fits.append((len(X), len(set(dyads))))
            return super().fit(X, y)

    with execution(jobs=1):
        run(Classifier(GridSearchCV(Spy(), {"C": [1, 2]})), Shuffle(2), splits=[split])
    three_dyads, four_dyads = (3 * 160, 3), (4 * 160, 4)
    assert fits == 3 * (8 * [three_dyads] + [four_dyads])
