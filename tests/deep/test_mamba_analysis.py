import json

from support.event_order import event_study

import dyadecode
from dyadecode.analyses.context import open_analysis
from dyadecode.evaluate.core import evaluate
from dyadecode.evaluate.scores import Auroc
from dyadecode.evaluate.splits import leave_dyads_out


def one_held_out_person(table, model):
    with open_analysis(table, {"model": model, "jobs": 1}) as analysis:
        splits = leave_dyads_out(analysis.data)[:1]
        return evaluate(analysis.data, splits, analysis.learner(), Auroc()).stack().item()


def test_it_reads_the_order_of_two_events_where_logistic_regression_cannot():
    table = event_study(4, 160, n_windows=24)
    assert one_held_out_person(table, "mamba-moe") >= 0.8
    assert dyadecode.h1(table, permutations=0, jobs=1).value < 0.62


def test_it_is_at_chance_on_a_null_study():
    # The standard error of an AUROC of 300 trials is 0.035.
    assert abs(one_held_out_person(event_study(3, 300, signal=False), "mamba-moe") - 0.5) < 0.1


def test_the_command_line_takes_the_model(cli, tmp_path):
    event_study(2, 16, n_windows=4, signal=False).to_csv(tmp_path / "table.csv", index=False)
    options = ["--model", "mamba-moe", "--permutations", 0, "--jobs", 1, "--json"]
    result = json.loads(cli("h1", tmp_path / "table.csv", *options).stdout)
    assert result["settings"]["model"] == "mamba-moe"
    assert [0 <= unit["value"] <= 1 for unit in result["units"]] == [True, True]
