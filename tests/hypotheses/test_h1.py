import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from support.tables import auroc_within, simulated, simulated_frame

import dyadecode
from dyadecode import DesignError, InputError
from dyadecode.models.logistic import STRENGTH


def test_the_answer_equals_a_script_in_pandas_and_scikit_learn():
    table = simulated_frame(universal=0.5)
    features = table.filter(regex="^x_").astype(float)
    strata = table.groupby(["dyad", "session", "deceiver", "block"]).ngroup().to_numpy()
    X, y = (features - features.groupby(strata).transform("mean")).to_numpy(), table["label"]
    expected = []
    for dyad in table["dyad"].unique():
        test = (table["dyad"] == dyad).to_numpy()
        scaler = StandardScaler().fit(X[~test])
        model = LogisticRegression(C=1 / (STRENGTH * X.shape[1]), tol=1e-10)
        model.fit(scaler.transform(X[~test]), y[~test])
        scores = model.decision_function(scaler.transform(X[test]))
        expected.append(auroc_within(y[test].to_numpy(), scores, strata[test]))
    assert dyadecode.h1(table, permutations=0).value == pytest.approx(np.mean(expected), abs=1e-3)


def test_a_universal_effect_is_found_and_the_answer_can_be_recomputed():
    result = dyadecode.h1(simulated(universal=0.8))
    assert result.p <= 0.05
    assert 0.5 < result.ci[0] < result.value < result.ci[1]
    assert result.p == max(result.parts["swap"].p, result.parts["hand"].p)
    null = result.arrays["null"]
    assert result.p == (1 + (null >= result.value).sum()) / (1 + len(null))
    assert result.chance == pytest.approx(null.mean())
    assert result.value == pytest.approx(np.mean([unit["value"] for unit in result.units]))
    assert result.conclusion.startswith("There is evidence")


def test_a_null_result_says_what_it_rules_out():
    result = dyadecode.h1(simulated(person=1.0))
    assert f"rules out an AUROC above {result.ci[1]:.3f}" in result.conclusion


def test_identity_inflates_only_the_pooled_score():
    table = simulated_frame(trials=240, features=40)
    result = dyadecode.h1(table, permutations=0)
    assert result.baselines["identity"] > 0.58
    assert result.baselines["pooled"] > 0.55
    assert result.value == pytest.approx(0.5, abs=0.04)


def test_row_order_column_order_and_workers_change_nothing():
    table = simulated_frame(universal=0.3)
    shuffled = table.sample(frac=1, random_state=0).iloc[:, ::-1]
    for analysis in (dyadecode.h1, dyadecode.h2, dyadecode.h3):
        one = analysis(table, permutations=20, jobs=1).to_frame()
        pd.testing.assert_frame_equal(one, analysis(shuffled, permutations=20, jobs=2).to_frame())


def test_one_schedule_for_every_dyad_gives_p_one_and_the_reason():
    table = simulated_frame()
    table["label"] = table["trial"] % 2
    table["x_E1_mean_w0"] += 2 * table["label"]
    result = dyadecode.h1(table)
    assert result.value > 0.8
    assert result.p == 1
    assert any("cannot be told from the schedule" in note for note in result.notes)


def test_a_shared_schedule_with_unlocated_gaps_is_refused():
    table = simulated_frame(dropped=0.1)
    table["label"] = table["trial"] // 10 % 2
    assert dyadecode.h1(table).p == 1
    with pytest.raises(DesignError, match="give the table a `trial` column"):
        dyadecode.h1(table.drop(columns="trial"))


def test_without_a_shared_schedule_trials_need_no_numbers():
    table = simulated_frame(universal=1, dropped=0.1).drop(columns="trial")
    assert dyadecode.h1(table).p <= 0.05


def test_trials_numbered_through_the_study_give_the_same_answer():
    table = simulated_frame(universal=0.3)
    through = table.assign(trial=np.arange(len(table)) + 1)
    pd.testing.assert_frame_equal(dyadecode.h1(table).to_frame(), dyadecode.h1(through).to_frame())


@pytest.mark.parametrize(
    "confound", [{"trend": "block", "uneven_blocks": True}, {"questions": True}], ids=str
)
def test_an_effect_is_found_on_top_of_a_confound(confound):
    assert dyadecode.h1(simulated(universal=1, trials=160, features=40, **confound)).p <= 0.05


def test_questions_that_invite_lies_raise_the_chance_level():
    result = dyadecode.h1(simulated(questions=True, features=40, trials=160))
    assert result.chance > 0.55
    assert result.baselines["question"] > 0.6


def test_a_small_study_states_its_smallest_p():
    result = dyadecode.h1(simulated(dyads=5, universal=2))
    assert result.p == 1 / 16
    assert "With 5 dyads the smallest reachable p is 0.0625" in " ".join(result.notes)


def test_adjust_removes_what_reaction_time_explains_and_keeps_the_rest():
    assert dyadecode.h1(simulated(reaction_time=True)).p <= 0.05
    adjusted = dyadecode.h1(simulated(reaction_time=True, trials=240), adjust="rt")
    assert adjusted.value == pytest.approx(0.5, abs=0.04)
    assert dyadecode.h1(simulated(reaction_time=True, universal=1), adjust="rt").p <= 0.05


@pytest.mark.parametrize("kind", ["coded", "curved"])
def test_adjust_removes_more_than_a_straight_line(kind):
    table, rng = simulated_frame(trials=240), np.random.default_rng(0)
    cause = table["label"] + rng.standard_normal(len(table))
    if kind == "coded":
        cause = cause.round().clip(-2, 3)
    table["confound"] = np.exp(cause) if kind == "curved" else 3 * cause % 7
    table["x_E1_mean_w0"] += 3 * cause
    assert dyadecode.h1(table, permutations=0).value > 0.7
    adjusted = dyadecode.h1(table, permutations=0, adjust="confound")
    assert adjusted.value == pytest.approx(0.5, abs=0.04)


def test_adjusting_for_a_category_compares_within_it():
    table = simulated_frame(trials=240)
    mostly = np.random.default_rng(0).random(len(table)) < 0.8
    table["cue"] = np.where(mostly == table["label"], "red", "blue")
    table["x_E1_mean_w0"] += 3 * (table["cue"] == "red")
    assert dyadecode.h1(table, permutations=0).value > 0.7
    assert dyadecode.h1(table, permutations=0, adjust="cue").value == pytest.approx(0.5, abs=0.04)


def test_where_and_task_select_trials():
    table = simulated_frame(universal=0.5)
    table["condition"] = np.where(table["trial"] % 2, "free", "cued")
    table["task"] = np.where(table["trial"] % 3, "deception", "control")
    chosen = table.query("condition == 'free' and task == 'deception'")
    result = dyadecode.h1(table, where={"condition": "free"}, permutations=0)
    assert result.n_trials == len(chosen)
    assert result.value == dyadecode.h1(chosen, permutations=0).value


def test_each_brain_uses_its_own_columns():
    table = simulated_frame()
    table["x_obs_Cz_mean_w0"] = table["label"] + np.random.default_rng(0).normal(size=len(table))
    values = {
        brain: dyadecode.h1(table, brain=brain, permutations=0).value
        for brain in ("deceiver", "observer", "both")
    }
    assert values["deceiver"] < 0.58 < 0.7 < min(values["observer"], values["both"])


def test_a_dyad_without_a_pair_is_listed():
    table = simulated_frame()
    table.loc[table["dyad"] == "d03", "label"] = 0
    result = dyadecode.h1(table, permutations=0)
    assert [entry["what"] for entry in result.excluded] == ["dyad d03"]
    assert len(result.units) == 7


def test_groups_that_each_hold_one_label_are_refused():
    table = simulated_frame()
    table["label"] = np.where(table["session"] == "1", "lie", "truth")
    with pytest.raises(DesignError, match="no deceiver has both a lie and a truth"):
        dyadecode.h1(table)


def test_one_label_a_recording_reports_the_session_order():
    result = dyadecode.h1(simulated(one_label=True, dyads=24))
    assert "session order is a confound" in " ".join(result.notes)
    assert result.parts["hand"].chance > 0.55


@pytest.mark.parametrize("model", ["linear-svm", "random-forest", LinearDiscriminantAnalysis()])
def test_other_models_find_the_effect(model):
    study = simulated(dyads=4, trials=40, universal=2)
    assert dyadecode.h1(study, model=model, permutations=0, jobs=1).value > 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"permutations": -1}, "from 0 to 100,000"),
        ({"permutations": 10**9}, "from 0 to 100,000"),
        ({"model": "logistc"}, "logistic"),
        ({"adjust": "rt"}, "no column 'rt'"),
        ({"adjust": "label"}, "cannot be controlled for"),
        ({"brain": "observer"}, "no observer features"),
        ({"jobs": 0}, "at least 1"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        dyadecode.h1(simulated(), **options)
