import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support.resuming import assert_resumes

import dyadecode
from dyadecode import DesignError, InputError, Result
from dyadecode.datasets.simulation.signalling import simulate_estimates
from dyadecode.models.corrections.learner import METHODS

QUICK = {"permutations": 0, "jobs": 1}


def eeg_table(dyads=6, game_offset=0.0):
    """Pairs whose first feature follows lies and whose second follows any selfish choice."""
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [[f"d{n}" for n in range(dyads)], ["deception", "control"], ["a", "b"], range(20)],
        names=["dyad", "task", "deceiver", "repeat"],
    )
    table = index.to_frame(index=False).drop(columns="repeat")
    lying = table["task"] == "deception"
    table["session"], table["deceiver"] = 2 - lying, table["dyad"] + table["deceiver"]
    table["label"] = rng.integers(2, size=len(table))
    X = rng.standard_normal((len(table), 6))
    X[:, 0] += lying * (table["label"] + game_offset)
    X[:, 1] += table["label"]
    return table.join(pd.DataFrame(X).add_prefix("x_"))


def test_dual_goal_tuning_removes_the_confound_and_keeps_the_lie():
    study = simulate_estimates(dyads=16, trials=60, effect=1.5, slices=slice(4, 5))
    result = dyadecode.confound(study, permutations=19, jobs=1)
    naive, dual = result.parts["naive"].parts, result.parts["dual_goal"].parts
    assert tuple(result.parts) == METHODS
    assert naive["control"].value > 0.6 and naive["control"].p <= 0.05
    assert abs(dual["control"].value - 0.5) < 0.03
    assert dual["deception"].p <= 0.05 and dual["high_confound"].p <= 0.05
    assert dual["control"].parts["minus_naive"].p < 0.05
    assert dual["deception_minus_control"].p <= 0.05
    assert "a trace of lying survives" in result.conclusion
    sweep = result.tables["sweep"].set_index(["method", "setting"])["control"]
    assert sweep["dual_goal", 0] == pytest.approx(naive["control"].value)
    assert sweep["dual_goal", 64] < 0.45


def test_a_purely_confounded_signal_does_not_survive():
    study = simulate_estimates("confounded", dyads=10, trials=30, effect=2, slices=slice(4, 5))
    result = dyadecode.confound(study, permutations=19, jobs=1)
    assert result.parts["naive"].parts["deception"].p <= 0.05
    assert result.p > 0.05 and "no trace of lying is shown" in result.conclusion


def test_a_schedule_that_lies_and_features_both_follow_does_not_survive():
    table = eeg_table(dyads=10)
    lying, late = table["task"] == "deception", table.index % 20 >= 10
    table.loc[lying, "label"] = (
        1 * (late ^ (np.random.default_rng(1).random(len(table)) < 0.2))[lying]
    )
    table["x_0"] = np.random.default_rng(2).standard_normal(len(table)) + 2 * (lying & late)
    result = dyadecode.confound(table.drop(columns="x_1"), permutations=39, jobs=1)
    naive = result.parts["naive"].parts["deception"]
    assert min(naive.value, naive.chance) > 0.65
    assert min(naive.p, result.p) > 0.05


def test_unequal_selfish_rates_do_not_pass_for_a_trace_of_lying():
    """Centring each run would lift the lies, which are rare, above the common selfish choices."""
    table, rng = eeg_table(12), np.random.default_rng(1)
    table["label"] = rng.binomial(1, np.where(table["task"] == "control", 0.75, 0.25))
    table["x_0"], table["x_1"] = rng.normal(size=len(table)), rng.normal(4 * table["label"], 1)
    naive = dyadecode.confound(table, one_sided=0, **QUICK).parts["naive"].parts
    assert naive["deception"].value > 0.9
    assert abs(naive["high_confound"].value - 0.5) < 0.1


def test_an_offset_between_the_games_is_named():
    result = dyadecode.confound(eeg_table(8, game_offset=2), permutations=39, jobs=1)
    assert any("scores truths above altruistic" in note for note in result.notes)
    assert any("began with the same task" in note for note in result.notes)


def test_one_sided_choosers_and_other_tasks_are_listed():
    table = eeg_table()
    for person, selfish in (("d0a", 19), ("d1a", 18), ("d2a", 2)):
        own = table.index[(table["deceiver"] == person) & (table["task"] == "control")]
        table.loc[own, "label"] = (np.arange(20) < selfish).astype(int)
    table.loc[(table["deceiver"] == "d3a") & (table["task"] == "control"), "task"] = "Rest"
    table["task"] = table["task"].str.title()
    assert dyadecode.confound(table, **QUICK).excluded == [
        {"what": "20 trials of the task 'rest'", "reason": "not deception or control"},
        {
            "what": "dyad d0, deceiver d0a",
            "reason": "the same choice in over 90% of the control task's trials",
        },
        {"what": "dyad d3, deceiver d3a", "reason": "no trials of the control task"},
    ]
    assert len(dyadecode.confound(table, one_sided=0, **QUICK).excluded) == 2


def test_adjusting_for_the_cause_removes_the_effect():
    table = eeg_table(12).assign(rt=lambda own: own["x_0"], cost=lambda own: own["x_1"])
    plain = dyadecode.confound(table, **QUICK)
    result = dyadecode.confound(table, adjust=["rt", "cost"], **QUICK)
    assert plain.parts["naive"].parts["deception"].value > 0.75
    # Held-out scores of pure noise have a long tail below one half.
    assert result.parts["naive"].parts["deception"].value < 0.6
    assert result.baselines["rt_deception"] > 0.7


def test_the_command_gives_one_answer_on_any_number_of_workers(cli, tmp_path):
    eeg_table().to_csv(path := tmp_path / "table.csv", index=False)
    shown = cli("confound", path, "--permutations", 9, "--jobs", 1)
    assert "High-confound AUROC" in shown.stdout and "smallest reachable p" in shown.stdout
    saved = Result.load(tmp_path / "derivatives/dyadecode/confound.json")
    again = dyadecode.confound(path, permutations=9, jobs=2)
    assert json.loads(again.to_json())["parts"] == saved.to_dict()["parts"]
    assert "Overgeneralisation" in saved.plot().axes[0].get_xlabel()


@pytest.mark.parametrize(
    ("change", "options", "error", "message"),
    [
        (lambda t: t.drop(columns="task"), {}, DesignError, "needs a control task"),
        (lambda t: t[t["task"] == "control"], {}, DesignError, "no trials of the deception task"),
        (lambda t: t[t["dyad"] < "d2"], {}, DesignError, "at least 3 dyads"),
        (lambda t: t, {"model": "random-forest"}, DesignError, "tpls or logistic"),
        (lambda t: t, {"cutoff": 2}, InputError, "cutoff is a p-value"),
        (lambda t: t, {"one_sided": 10}, InputError, "one_sided is a share"),
    ],
)
def test_refusals_name_their_cause(change, options, error, message):
    with pytest.raises(error, match=message):
        dyadecode.confound(change(eeg_table()), **options)


@pytest.mark.parametrize("analysis", ["h1", "confound"])
def test_interrupted_tpls_permutations_resume(analysis, tmp_path, monkeypatch, caplog):
    eeg_table(4).to_csv(path := tmp_path / "table.csv", index=False)
    run = partial(getattr(dyadecode, analysis), path, model="tpls", permutations=2, jobs=1)
    assert_resumes(run, monkeypatch, caplog)
