import numpy as np
import pytest
from scipy.stats import pearsonr, ttest_1samp
from sklearn.metrics import roc_auc_score

from dyadecode.analyses.choosers import two_sided_choosers
from dyadecode.analyses.searchlight.maps import centred
from dyadecode.datasets.simulation.signalling import simulate_estimates
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.evaluate.strata import with_strata
from dyadecode.models.corrections.choices import (
    ALTRUISTIC,
    CONTROL,
    LIE,
    SELFISH,
    TRUTH,
    Exchange,
    score_tasks,
)
from dyadecode.models.corrections.dual_goal import OMEGAS, first_zero, shear
from dyadecode.models.corrections.learner import METHODS, Corrections
from dyadecode.models.corrections.removal import control_p_values, regress_out
from dyadecode.models.linear import LogisticMaps, Space
from dyadecode.models.logistic import Logistic
from dyadecode.models.tpls.grid import TPLSGrid

MODELS = pytest.mark.parametrize("model", [TPLSGrid, LogisticMaps])


@pytest.fixture(scope="module")
def data():
    study = simulate_estimates(dyads=6, trials=24, effect=2, slices=slice(4, 5))
    return centred(two_sided_choosers(with_strata(study.table.data))[0])


def control_contrasts(data):
    return np.array(
        [
            data.X[rows][data.labels[rows] == SELFISH].mean(axis=0)
            - data.X[rows][data.labels[rows] == ALTRUISTIC].mean(axis=0)
            for rows in data.groups("dyad")
        ]
    )


def test_the_shear_cancels_the_training_contrast_within_the_maps_own_voxels(data):
    maps = np.random.default_rng(0).standard_normal((1, data.X.shape[1]), np.float32)
    maps[:, ::2] = 0
    sheared = maps - shear(maps, Space(data.X), data.codes("dyad"), data.labels[:, None])
    contrast = control_contrasts(data).mean(axis=0)
    assert abs(maps[0] @ contrast) > 0.1
    assert abs(sheared[0] @ contrast) < 1e-5
    assert not sheared[:, ::2].any()


def test_omega_is_the_first_zero_and_never_goes_past_it():
    curves = np.array([3 - OMEGAS, -1 - OMEGAS, 1 + (OMEGAS - 4) ** 2])
    omegas, reached = first_zero(curves)
    np.testing.assert_allclose(omegas, [3, 0, 4])
    assert list(reached) == [True, True, False]


def test_region_removal_tests_contrasts_as_scipy_does(data):
    p = control_p_values(data.X, data.codes("dyad"), data.labels[:, None])[0]
    np.testing.assert_allclose(p, ttest_1samp(control_contrasts(data), 0).pvalue, atol=1e-4)


def test_regress_out_leaves_no_trace_of_the_paired_choice(data):
    X, own = data.X.copy(), data.trials[data.codes("dyad") == 0]
    regress_out(X, data, np.arange(len(X)))
    lies, control = (own[own["task"] == task] for task in ("deception", "control"))
    paired = control.set_index("question")["label"][lies["question"]].to_numpy(float)
    slopes = np.polyfit(paired, data.X[lies.index], 1)[0]
    expected = data.X[lies.index] - np.outer(paired - paired.mean(), slopes)
    np.testing.assert_allclose(X[lies.index], expected, atol=1e-4)


def test_the_measures_equal_their_definitions(data):
    rows = data.groups("dyad")[0]
    labels, scores = data.labels[rows], data.X[rows, 0]

    def auroc(one, zero):
        used = np.isin(labels, [one, zero])
        return roc_auc_score(labels[used] == one, scores[used])

    control = labels >= CONTROL
    expected = [auroc(LIE, TRUTH), auroc(SELFISH, ALTRUISTIC), auroc(LIE, SELFISH)]
    expected += [auroc(TRUTH, ALTRUISTIC), pearsonr(labels[control], scores[control])[0]]
    found = score_tasks(data, rows, labels[:, None], scores[:, None, None])
    np.testing.assert_allclose(found[0, 0], expected, atol=1e-6)


@MODELS
@pytest.mark.parametrize("paired", [True, False])
def test_a_permutation_equals_a_fresh_analysis_of_its_labels(data, model, paired):
    data = data if paired else Data(data.trials.drop(columns="question"), data.X, data.columns)
    nulls = [Exchange(what, 1, 1, "dyad")(data) for what in ("deception", "control", "tasks")]
    labels, split = np.hstack([data.labels[:, None], *nulls]), leave_dyads_out(data)[0]
    together = Corrections(model()).prepare(data, split)(labels[split.train])
    for index, own in enumerate(labels.T):
        alone = Corrections(model()).prepare(data.assign(label=own), split)(own[split.train, None])
        for output in range(len(METHODS)):
            assert pearsonr(together[:, index, output], alone[:, 0, output])[0] > 0.999


@MODELS
def test_nothing_is_learnt_from_the_held_out_person(data, model):
    split, learner = leave_dyads_out(data)[0], Corrections(model())
    X, labels = data.X.copy(), data.labels.copy()
    X[split.test_rows] *= -3
    labels[split.test_rows] ^= 1
    other = Data(data.trials.assign(label=labels), X, data.columns)
    first, second = (
        learner.prepare(own, split)(labels[split.train, None]) for own in (data, other)
    )
    np.testing.assert_allclose(second, -3 * first, atol=2e-3 * np.abs(first).max())


def test_removing_every_voxel_gives_constant_scores(data):
    split = leave_dyads_out(data)[0]
    for model in (TPLSGrid(), LogisticMaps()):
        scores = Corrections(model, cutoff=1).prepare(data, split)(data.labels[split.train, None])
        assert not scores[:, 0, METHODS.index("region_removal")].any()


def test_the_naive_logistic_model_is_the_default_one(data):
    data = data.select(rows=data.labels < CONTROL)
    split = leave_dyads_out(data)[0]
    labels, learner = data.labels[split.train, None], Corrections(LogisticMaps())
    _, maps, test = next(learner.fit(data, split, labels, learner.tune(data, split.train, labels)))
    ours, default = test @ maps[0], Logistic().prepare(data, split)(labels)[:, 0, 0]
    np.testing.assert_allclose(ours, default - default.mean(), atol=1e-3)
