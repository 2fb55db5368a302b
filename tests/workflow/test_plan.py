import json
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.reports import FURTHER, outputs, page_text, saved, write_table

import dyadecode
from dyadecode.study.plan import changed_inputs, mark
from dyadecode.study.study import open_study


@pytest.fixture
def study(tmp_path):
    return write_table(tmp_path, trials=80, dyad=2.0)


def with_manifest(study, keys=""):
    (study.parent / "data_manifest.yaml").write_text(f"table: {study.name}\n{keys}")
    return study.parent


def test_a_planned_test_is_confirmatory_and_corrected(study):
    before = dyadecode.h2(study, permutations=0, seed=4)
    plan = dyadecode.freeze(study, permutations=0, seed=4)
    after = dyadecode.h2(study)
    assert before.plan is None
    assert (after.plan["status"], after.plan["hash"]) == ("confirmatory", plan.hash)
    assert (after.value, after.p_uncorrected) == (before.value, before.p)
    assert after.p == pytest.approx(3 * before.p)


def test_the_conclusion_follows_the_corrected_p(study):
    dyadecode.freeze(study, permutations=0)
    opened = open_study(study)

    @given(st.floats(1e-4, 1))
    def check(p):
        result = dyadecode.Result(analysis="h2", p=p, conclusion="Found.")
        marked = mark(result, opened)
        assert marked.p == min(1, 3 * p)
        assert ("not supported" in marked.conclusion) == (p <= 0.05 < 3 * p)
        assert mark(replace(result, analysis="synchrony"), opened).p == p

    check()


@pytest.mark.parametrize(
    ("options", "difference"),
    [
        ({"seed": 1}, "seed is 1; the plan says 0."),
        ({"where": {"session": 1}}, 'where.session is ["1"]; the plan says not set.'),
        ({"adjust": "trial"}, 'adjust is ["trial"]; the plan says not set.'),
    ],
)
def test_another_option_makes_a_result_exploratory(study, options, difference):
    dyadecode.freeze(study, permutations=0)
    result = dyadecode.h1(study, **options)
    assert (result.plan["status"], result.plan["differences"]) == ("exploratory", [difference])


def test_an_unplanned_hypothesis_is_exploratory_and_uncorrected(study):
    dyadecode.freeze(study, hypotheses=["h1", "h3"], permutations=0)
    result = dyadecode.h2(study)
    assert result.plan["differences"] == ["The plan does not name h2."]
    assert result.p_uncorrected is None


def test_a_changed_label_is_noticed(study):
    dyadecode.freeze(study, permutations=0)
    study.write_text(study.read_text().replace("truth", "lie", 1))
    assert dyadecode.h1(study).plan["differences"] == [
        "game.csv changed after the plan was frozen."
    ]


def test_a_later_exclusion_is_noticed(study):
    dyadecode.freeze(with_manifest(study), permutations=0)
    folder = with_manifest(study, "exclude: [{dyad: d01, reason: inconvenient}]")
    differences = " ".join(dyadecode.h1(folder).plan["differences"])
    assert "The study has 6 dyads; the plan says 7." in differences
    assert "inconvenient" in differences


def test_a_plan_frozen_before_recording_holds_at_its_sample_size_alone(study):
    table = pd.read_csv(study)
    study.unlink()
    dyadecode.freeze(folder := with_manifest(study), dyads=7, permutations=0)
    table[table["dyad"] != "d07"].to_csv(study, index=False)
    assert dyadecode.h1(folder).plan["status"] == "exploratory"
    table.to_csv(study, index=False)
    assert dyadecode.h1(folder).plan["status"] == "confirmatory"


def test_a_dyad_that_the_test_itself_leaves_out_is_no_departure(study):
    table = pd.read_csv(study)
    table[(table["dyad"] != "d01") | (table["session"] == 1)].to_csv(study, index=False)
    dyadecode.freeze(study, permutations=0)
    result = dyadecode.h3(study)
    assert (len(result.units), result.plan["status"]) == (6, "confirmatory")


def test_earlier_results_and_plans_are_on_the_record(study, cli):
    cli("h1", study, "--permutations", 0)
    frozen = cli("freeze", study, "--permutations", 0)
    assert "Results already existed when the plan was frozen: h1." in frozen.stdout
    assert "add --replace" in cli("freeze", study).stderr
    first = saved(study, "plan")["hash"]
    cli("freeze", study, "--replace", "--hypotheses", "h2")
    assert saved(study, "plan")["replaces"] == [first]
    assert saved(study, f"plan-{first[:12]}")["hypotheses"] == ["h1", "h2", "h3"]
    cli("h2", study)
    cli("report", study)
    for words in "computed before this plan", "replaces 1 earlier one", "was followed for H2,":
        assert words in page_text(study)


def test_run_follows_the_plan(study):
    dyadecode.freeze(study, hypotheses=["h2", "h3"], permutations=0, seed=9)
    run = dyadecode.run(study, skip=FURTHER)
    standing = {name: result.plan["status"] for name, result in run.results.items()}
    assert standing == {"h1": "exploratory", "h2": "confirmatory", "h3": "confirmatory"}
    assert "(seed 9)" in page_text(study)
    assert "Bonferroni correction for 2 planned tests" in page_text(study)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"dyads": 7', '"dyads": 6', "changed after it was frozen"), ("{", "[", "cannot be read")],
)
def test_an_edited_plan_is_refused(study, cli, old, new, message):
    dyadecode.freeze(study)
    path = outputs(study) / "plan.json"
    path.write_text(path.read_text().replace(old, new))
    assert message in cli("h1", study).stderr


def test_a_plan_that_cannot_succeed_says_so(study, caplog):
    dyadecode.freeze(study, dyads=6, permutations=20)
    assert "H1 needs 7 dyads" in caplog.text
    assert "With 20 permutations, H1 cannot reach" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hypotheses": ["h4"]}, "no hypothesis 'h4'"),
        ({"hypotheses": []}, "at least one hypothesis"),
        ({"dyads": 0}, "at least 1"),
        ({"adjust": "pupil"}, "pupil"),
    ],
)
def test_a_wrong_plan_is_not_written(study, options, message):
    with pytest.raises(dyadecode.InputError, match=message):
        dyadecode.freeze(study, **options)
    assert not (outputs(study) / "plan.json").exists()


def section(study, name):
    return page_text(study).partition(f'<section id="{name}">')[2].partition("</section>")[0]


def reported(study):
    return pd.read_csv(outputs(study) / "tables" / "results.csv").set_index("result")


@pytest.mark.parametrize("command", [["h2"], ["run", "--skip", ",".join(["h1", "h3", *FURTHER])]])
def test_an_exploratory_rerun_stands_beside_the_confirmatory_result(study, cli, command):
    plan = dyadecode.freeze(study, permutations=0)
    cli(*command, study, "--jobs", 1)
    planned = saved(study, "h2")
    for session in (2, 1):
        cli(*command, study, "--where", f"session={session}", "--jobs", 1)
    rerun = saved(study, "h2")
    assert rerun["plan"]["status"] == "exploratory" and rerun["value"] != planned["value"]
    assert saved(study, f"confirmatory/{plan.hash[:12]}/h2") == planned

    dyadecode.write_report(study)
    for name, own, other in (("answers", planned, rerun), ("reruns", rerun, planned)):
        shown = section(study, name)
        assert f">{own['plan']['status']}<" in shown and f">{other['plan']['status']}<" not in shown
        assert f'"value">{own["value"]:.3f}<' in shown
    assert "where.session is" in section(study, "reruns")
    assert "was followed for H2," in page_text(study)
    values = reported(study).loc[["h2", "exploratory/h2"], "value"]
    assert values.tolist() == pytest.approx([planned["value"], rerun["value"]])


def test_a_confirmatory_result_saved_without_a_copy_survives(study, cli):
    dyadecode.freeze(study, permutations=0)
    (planned := dyadecode.h2(study)).save(outputs(study) / "h2.json")
    cli("h2", study, "--seed", 1)
    dyadecode.write_report(study)
    assert reported(study).loc["h2", "p"] == pytest.approx(planned.p)


def test_a_run_that_skips_a_planned_test_still_reports_it(study, cli):
    dyadecode.freeze(study, permutations=0)
    cli("h2", study)
    dyadecode.run(study, skip=["h2", "h3", *FURTHER], seed=1, jobs=1)
    assert reported(study).loc["h2", "p"] == pytest.approx(saved(study, "h2")["p"])
    assert not section(study, "reruns")


def test_a_confirmatory_result_outlasts_a_change_of_the_study(study, cli):
    dyadecode.freeze(folder := with_manifest(study), permutations=0)
    cli("h2", folder)
    cli("h2", with_manifest(study, "exclude: [{dyad: d01}]"))
    dyadecode.write_report(folder)
    assert ">confirmatory<" in section(study, "answers")
    assert "have changed since the confirmatory h2 ran" in page_text(study)
    assert "Repeat dyadecode run" not in page_text(study)


def test_a_confirmatory_result_belongs_to_one_plan_and_one_table(study, cli):
    first = dyadecode.freeze(study, permutations=0)
    cli("h2", study)
    planned, other = saved(study, "h2"), study.with_name("other.csv")
    pd.read_csv(study).iloc[:-1].to_csv(other, index=False)
    cli("h2", other)
    dyadecode.write_report(other)
    assert ">confirmatory<" not in page_text(study)

    (outputs(study) / "h2.json").unlink()
    assert dyadecode.freeze(study, replace=True, seed=1).existing_results == ["h2"]
    cli("h2", study)
    assert saved(study, f"confirmatory/{first.hash[:12]}/h2") == planned


def test_a_damaged_result_can_be_replaced(study, cli):
    dyadecode.freeze(study, permutations=0)
    (outputs(study) / "h2.json").write_text("{")
    cli("h2", study)
    assert saved(study, "h2")["plan"]["status"] == "confirmatory"


def kept(study, plan):
    folder = outputs(study) / "confirmatory" / plan.hash[:12]
    return {path.stem: json.loads(path.read_text()) for path in folder.iterdir()}


def test_a_confirmatory_result_on_changed_data_replaces_none(study, cli):
    plan, table = dyadecode.freeze(study, dyads=7, permutations=0), pd.read_csv(study)
    results = []
    for state in (table, table.iloc[20:], table):
        state.to_csv(study, index=False)
        cli("h2", study)
        repeated = cli("h2", study)
        results.append(saved(study, "h2"))
    assert "has been run on 2 states of the data" in repeated.stderr
    assert kept(study, plan) == dict(zip(["h2", "h2-2", "h2-3"], results, strict=True))
    assert results[0]["value"] != results[1]["value"]

    cli("h2", study, "--seed", 1)
    dyadecode.write_report(study)
    assert reported(study).loc["h2", "value"] == pytest.approx(results[2]["value"])
    for name in ("answers", "methods"):
        assert "H2 was run on 2 different states of the data" in section(study, name)
    for shown in ("game.csv", *(f"{result['value']:.3f}" for result in results)):
        assert f">{shown}<" in section(study, "plan")


def test_a_look_at_part_of_the_sample_is_on_the_record(study, cli):
    plan, table = dyadecode.freeze(study, dyads=7, permutations=0), pd.read_csv(study)
    for state in (table[table["dyad"] != "d07"], table):
        state.to_csv(study, index=False)
        cli("h2", study)
    sizes = {name: result["settings"]["n_dyads"] for name, result in kept(study, plan).items()}
    assert sizes == {"h2-1-exploratory": 6, "h2-2": 7}
    dyadecode.write_report(study)
    assert "H2 was run on 2 different states of the data" in section(study, "answers")


def test_reruns_on_the_same_data_are_one_state(study, cli):
    plan = dyadecode.freeze(study, dyads=7, permutations=0)
    for options in ([], ["--where", "session=1"], []):
        cli("h2", study, *options)
    dyadecode.write_report(study)
    assert list(kept(study, plan)) == ["h2"]
    assert "states of the data" not in page_text(study)


@pytest.mark.parametrize(("brain", "changed"), [("deceiver", ["b.fif"]), ("both", [])])
def test_a_further_file_is_a_change_unless_an_option_asked_for_it(brain, changed):
    one = dyadecode.Result(analysis="h1", settings={"brain": "deceiver"}, input_hashes={"a": "1"})
    other = replace(one, settings={"brain": brain}, input_hashes={"a": "1", "b.fif": "2"})
    assert changed_inputs(one, other) == changed


def test_a_damaged_record_is_reported_and_left_alone(study, cli):
    plan = dyadecode.freeze(study, permutations=0)
    cli("h2", study)
    (path := outputs(study) / "confirmatory" / plan.hash[:12] / "h2.json").write_text("{")
    cli("h2", study)
    dyadecode.write_report(study)
    assert path.read_text() == "{"
    assert "h2.json cannot be read" in section(study, "answers")
