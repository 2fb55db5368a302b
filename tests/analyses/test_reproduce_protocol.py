"""The published protocol on the study's real trial counts, against scikit-learn written out."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support.cardgame_rows import factor_features, logged_trials, study_trials
from xgboost import XGBClassifier

from dyadecode.analyses.reproduce import population, tuning
from dyadecode.analyses.reproduce.gate import power_gate
from dyadecode.analyses.reproduce.observer import observer_nulls
from dyadecode.analyses.reproduce.relationship import Experiments, training_sets
from dyadecode.analyses.reproduce.rows import Game
from dyadecode.datasets.cardgame.published import published_table
from dyadecode.evaluate.inference import p_value
from dyadecode.runtime.parallel import execution

DYAD, PLACE = "sub07_sub08", 2  # the higher number played first; the third of the ten
GRID = [0.001, 0.01, 0.1, 1, 10, 100]
COARSE = np.logspace(-3, 2, 4)
SHUFFLED = StratifiedKFold(3, shuffle=True, random_state=0)
GROUPED = StratifiedGroupKFold(3, shuffle=True, random_state=0)
TEMPORAL = TimeSeriesSplit(3)


@pytest.fixture(scope="module", autouse=True)
def one_worker():
    with execution(jobs=1):
        yield


@pytest.fixture(scope="module")
def game():
    data = factor_features(study_trials(), width=8, prefixes=("x_", "x_obs_", "x_ib_"))
    data.X[:, 0] += 0.6 * data.labels  # in the player alone, so that C matters
    return Game.arrange(data.assign(bart=data.codes("deceiver")), logged_trials())


@pytest.fixture(scope="module")
def experiments(game):
    return Experiments(game)


def searched(data, train, test, cv, model=None, grid=GRID):
    """Return the AUROC of the study's own recipe."""
    steps = [("scale", StandardScaler()), ("model", model or LogisticRegression(tol=1e-8))]
    X, y, dyads = data.X.astype(float), data.labels, data.trials["dyad"].to_numpy(str)
    search = GridSearchCV(Pipeline(steps), {"model__C": grid}, scoring="roc_auc", cv=cv)
    search.fit(X[train], y[train], **({"groups": dyads[train]} if cv is GROUPED else {}))
    return pytest.approx(search.score(X[test], y[test]), abs=1e-3)


def rows(game, first=1, last=968, dyad=DYAD):
    trials = game.data.trials
    return (
        trials[(trials["dyad"] == dyad) & trials["seq"].between(first, last)]["seq"]
        .sort_values()
        .index.to_numpy()
    )


def pool(game):
    return np.flatnonzero(~game.data.trials["dyad"].isin([DYAD, "sub01_sub02"]))


def drawn(game, like, *stream):
    rng, y = np.random.default_rng([0, PLACE, *stream]), game.data.labels
    others = [(pool(game)[y[pool(game)] == label], sum(y[like] == label)) for label in (1, 0)]
    return np.concatenate([rng.choice(own, size, replace=False) for own, size in others])


def test_the_rows_are_the_studys(game):
    trials = game.data.trials
    assert trials.set_index(["deceiver", "trial"]).index.is_monotonic_increasing
    assert (len(trials), len(game.dyads), len(game.whole_dyads)) == (10_642, 11, 10)
    assert len(game.pool(DYAD)) == 9_190
    assert set(trials["deceiver"][rows(game, last=484)]) == {"sub08"}
    sizes = {name: len(own) for name, own in training_sets(game, DYAD).items()}
    assert list(sizes.values()) == [162, 646, 162, 646]


def test_behaviour_knows_only_the_past(game):
    own = game.data.trials.iloc[rows(game)]
    assert list(own["earlier_lies"]) == [0, *own["label"].cumsum()[:-1]]
    assert list(own["previous_label"]) == [0, *own["label"][:-1]]
    assert list(own["previous_outcome"]) == [0, *(own["label"] == own["guess"])[:-1]]
    assert game.behaviour().X.shape == (10_642 - 12, 7)
    assert game.inputs("eeg_plus_behavioral").X.shape[1] == 8 + 6


@pytest.mark.parametrize("number", [1, 2])
def test_experiments_1_and_2(game, number):
    data = game.inputs("deceiver_eeg")
    splits = population.outer_splits(data, number)
    if number == 1:
        outer = StratifiedKFold(5, shuffle=True, random_state=0)
        train, test = next(outer.split(data.X, data.labels))
    else:
        sizes = {name: len(test) for split in splits for name, test in split.tests.items()}
        assert sizes == published_table("exp2_dyads").set_index("dyad")["n_test"].to_dict()
        train, test = np.arange(484, 10_642), np.arange(484)
    folds, cv = (tuning.shuffled, SHUFFLED) if number == 1 else (tuning.grouped, GROUPED)
    (scored,) = tuning.fit_tuned(data, splits[:1], folds, "").values()
    assert scored.auroc == searched(data, train, test, cv)


@pytest.mark.parametrize(
    ("family", "model"),
    [
        ("logistic_l1", LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0)),
        ("linear_svm", LinearSVC(max_iter=10_000, random_state=0)),
        ("random_forest", RandomForestClassifier(500, random_state=0)),
        ("xgboost", XGBClassifier(n_estimators=300, max_depth=4, learning_rate=0.1, n_jobs=1)),
    ],
)
def test_the_other_model_families(game, family, model):
    data = game.inputs("deceiver_eeg").select(rows=np.arange(300))
    split = population.outer_splits(data, 1)[0]
    train, test = split.train, split.test_rows
    (scored,) = tuning.fit_tuned(data, [split], tuning.shuffled, "", family).values()
    if hasattr(model, "C"):
        assert scored.auroc == searched(data, train, test, SHUFFLED, model, COARSE)
    else:
        scores = model.fit(data.X[train], data.labels[train]).predict_proba(data.X[test])[:, 1]
        assert scored.auroc == pytest.approx(roc_auc_score(data.labels[test], scores), abs=1e-3)


def test_experiment_3(game, experiments):
    table, data = experiments.personalised().set_index("player"), game.inputs("deceiver_eeg")
    published = published_table("exp3_players").set_index("player")
    assert table["n_test"].to_dict() == published["n_test"].to_dict()
    test = rows(game, 324, 484)
    assert table.at["sub08", "personalized"] == searched(data, rows(game, 1, 323), test, TEMPORAL)
    assert table.at["sub08", "population"] == searched(data, pool(game), test, GROUPED)


def test_experiment_4(game, experiments):
    table, data = experiments.dyad_specific(), game.inputs("deceiver_eeg")
    names = ["dyad", "tested_player"]
    assert table[names].equals(published_table("exp4_dyads")[names])
    own = rows(game, 485, 646)
    for name, train in {
        "person_specific": own,
        "dyad_specific": rows(game, 1, 646),
        "n_matched": np.r_[rows(game, 404, 484), rows(game, 566, 646)],
    }.items():
        assert table.at[PLACE, name] == searched(data, train, rows(game, 647), TEMPORAL)
    # The draw's lies come first, so a temporal fold would lack a class.
    mixed = np.r_[own, drawn(game, rows(game, 1, 484))]
    expected = searched(data, mixed, rows(game, 647), StratifiedKFold(3))
    assert table.at[PLACE, "person_other_dyad"] == expected


def test_experiment_5(game, experiments):
    table, data = experiments.history(), game.inputs("deceiver_eeg")
    assert table[["dyad", "k"]].equals(published_table("exp5_curves")[["dyad", "k"]])
    found, own, test = (
        table.set_index(["dyad", "k"]).loc[DYAD, 162],
        rows(game, 1, 162),
        rows(game, 647),
    )
    assert found["same_dyad"] == searched(data, own, test, TEMPORAL)
    assert found["other_dyads"] == searched(data, drawn(game, own, 162), test, StratifiedKFold(3))


def test_experiment_6(game, experiments):
    middle = experiments.by_thirds("observer_eeg").at[PLACE, "middle"]
    assert middle == searched(
        game.inputs("observer_eeg"), pool(game), rows(game, 324, 646), GROUPED
    )
    scores = experiments.pool_scores("deceiver_eeg")
    together, by_third = observer_nulls(game, scores, 1, 0)
    tested = game.data.trials["dyad"].isin(game.whole_dyads)
    assert together.value == pytest.approx(roc_auc_score(game.data.labels[tested], scores[tested]))
    assert (together.p, len(by_third)) == (1 / 51, 30)


def test_experiment_7(game, experiments):
    table = experiments.input_sets().set_index("dyad")
    both = searched(game.inputs("both_brains"), pool(game), rows(game), GROUPED)
    assert table.at[DYAD, "both_brains"] == both
    assert list(table.mean() > 0.55) == [True, False, True, False, True]


def test_the_power_gate_fails_small_test_sets(game):
    assert power_gate(game).set_index("design").at["whole dyad (2, 7)", "smallest"] == 220
    assert list(power_gate(game)["dyads_needed"]) == [10, 10, 9, 9, 9]
    short = Game(game.data.select(rows=game.data.trials["trial"] % 2 == 0), 484)
    assert list(power_gate(short)["passed"])[:2] == [True, False]


def test_identity_alone_passes_the_pooled_test_but_not_the_held_out_one():
    data = factor_features(study_trials(), width=24)
    data.X[:] = data.X / 100 + np.eye(24)[data.codes("deceiver")]
    p = {}
    for number, folds in ((1, tuning.shuffled), (2, tuning.grouped)):
        splits = population.outer_splits(data, number)
        value = np.mean([each.auroc for each in tuning.fit_tuned(data, splits, folds, "").values()])
        p[number] = p_value(value, population.fixed_penalty_null(data, splits, number, 39, 0))
    assert p[1] <= 0.05 < p[2]
