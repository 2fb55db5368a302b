import json

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mne.decoding import SlidingEstimator
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.windowed import trace_beside_a_confound, windowed_table

import dyadecode
from dyadecode import DesignError, InputError, Result
from dyadecode.analyses.families import step_down_p
from dyadecode.analyses.timecourse.periods import find_answer, periods, window_times
from dyadecode.analyses.timecourse.waveforms import grand_average
from dyadecode.evaluate.inference import max_statistic_p, p_values
from dyadecode.models.logistic import STRENGTH
from dyadecode.pipeline.waveforms import Waveforms
from dyadecode.report.drawing import draw, render
from dyadecode.study.signal_settings import WindowSettings

TIMES = {"tmin": -2.5, "answer": (-1.0, 0.0)}  # w0-w2 before, w3-w4 during, w6 and later after


def timecourse(study, permutations=39, **options):
    return dyadecode.timecourse(study, permutations=permutations, jobs=1, **options)


def significant(result):
    return [int(name[1:]) for name, part in result.parts["windows"].parts.items() if part.p <= 0.05]


@pytest.fixture(scope="module")
def late():
    return timecourse(windowed_table([("Cz", "mean", [8, 9, 10], 1.2)], windows=12), 99, **TIMES)


def test_a_planted_interval_is_found(late):
    assert list(late.parts["windows"].parts) == [f"w{k}" for k in range(12)]
    assert significant(late) == [8, 9, 10]
    best = late.parts["best_interval"].settings
    assert (best["tmin"], best["tmax"], best["duration"]) == (1.3, 2.75, 1.45)
    assert late.p <= 0.05
    assert "the first is w8, from 1.3 to 1.8 s" in late.conclusion
    assert any("not the onset" in note for note in late.notes)


@pytest.mark.parametrize(("other", "duration"), [("pre", 1.45), ("response", 0.975)])
def test_periods_are_compared_over_equal_lengths(late, other, duration):
    comparison = late.parts[f"post_vs_{other}"]
    post, earlier = comparison.parts["post"], comparison.parts[other]
    assert set(post.tables["choices"]["duration"]) == {duration} == {earlier.settings["duration"]}
    assert earlier.settings["tmax"] <= 0 <= post.settings["tmin"]
    assert comparison.value == pytest.approx(post.value - earlier.value)
    assert comparison.p <= 0.05


def test_an_early_trace_is_not_credited_to_the_period_after():
    table = windowed_table([("Cz", "mean", [0, 1, 2], 1.2)], people=8, windows=10)
    comparison = timecourse(table, **TIMES).parts["post_vs_pre"]
    assert comparison.value < -0.15
    assert comparison.p > 0.5


def test_the_curve_is_that_of_the_sliding_estimator():
    table = windowed_table([("Cz", "mean", [1], 0.7)], people=4, repeats=1, windows=3)
    X = table.filter(like="x_")
    X = (X - X.groupby(table["dyad"]).transform("mean")).to_numpy().reshape(-1, 4, 3)
    y, curves = table["label"].to_numpy(), []
    model = make_pipeline(StandardScaler(), LogisticRegression(C=1 / (4 * STRENGTH)))
    for test in (np.asarray(table["dyad"] == dyad) for dyad in table["dyad"].unique()):
        sliding = SlidingEstimator(model, scoring="roc_auc", verbose=False)
        curves.append(sliding.fit(X[~test], y[~test]).score(X[test], y[test]))
    ours = timecourse(table, 0).tables["windows"]["auroc"]
    np.testing.assert_allclose(ours, np.mean(curves, axis=0), atol=0.01)


def test_confounded_null_studies_are_rejected_at_the_stated_rate():
    size = {"people": 7, "repeats": 2, "windows": 4, "confounded": True}
    results = [timecourse(windowed_table(**size, seed=seed), 19, seed=seed) for seed in range(30)]
    most = binom.ppf(0.999, 30, 0.05)
    assert sum(bool(significant(result)) for result in results) <= most
    assert sum(result.p <= 0.05 for result in results) <= most


def test_a_confounded_window_does_not_hide_a_real_one():
    result = timecourse(trace_beside_a_confound())
    assert result.tables["windows"]["auroc"].idxmax() == 0
    assert significant(result) == [2]


def test_choosing_the_interval_does_not_inflate_its_score():
    results = [timecourse(windowed_table(people=4, windows=20, seed=seed), 0) for seed in range(12)]
    assert np.mean([result.tables["windows"]["auroc"].max() for result in results]) > 0.58
    assert np.mean([result.value for result in results]) < 0.55


def test_holding_out_questions_finds_a_window_and_says_what_it_cannot_show():
    result = timecourse(windowed_table([("Cz", "mean", [2], 1.5)], windows=4), split="question")
    assert significant(result) == [2]
    assert any("cannot show that it works for anyone else" in note for note in result.notes)


def test_holding_out_questions_needs_both_labels_for_one_question():
    table = windowed_table(people=3, windows=2)
    with pytest.raises(DesignError, match="both a lie and a truth with the same question"):
        timecourse(table.assign(label=table["question"] % 2), split="question")


def test_the_order_of_rows_and_columns_and_the_workers_change_nothing():
    table = windowed_table(people=6, repeats=1, windows=3)
    table["trial"] = table.groupby("dyad").cumcount() + 1
    mixed = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    other = dyadecode.timecourse(mixed, permutations=39, jobs=2)
    pd.testing.assert_frame_equal(timecourse(table).to_frame(), other.to_frame())


def test_a_bare_table_gets_no_invented_times():
    table = windowed_table(people=3, windows=12).assign(x_rt=1.0)
    result = timecourse(table.loc[:, ~table.columns.str.contains("_w[1-9]$")], 0)
    assert list(result.parts["windows"].parts) == ["w0", "w10", "w11"]
    assert result.tables["windows"]["tmin"].isna().all()
    assert result.parts["post_vs_pre"].value is None
    assert result.p is None
    assert "1 feature columns belong to no window" in " ".join(result.notes)
    assert render(result.plot(), "png")


def test_the_terminal_gives_each_windows_time_and_why_a_comparison_is_missing(cli, tmp_path):
    windowed_table(people=3, windows=4).to_csv(tmp_path / "table.csv", index=False)
    options = ["--tmin", -0.95, "--permutations", 0, "--jobs", 1]
    printed = " ".join(cli("timecourse", tmp_path / "table.csv", *options).stdout.split())
    assert "w0 −0.95 to −0.45" in printed
    assert "pre −0.95 to −0.45" in printed
    assert "Not tested: post_vs_response." in printed


def test_pairs_locked_to_the_response_have_a_curve_for_each_head(cli, tmp_path):
    study = tmp_path / "study"
    cli("simulate", study, "--dyads", 3, "--trials", 24, "--blocks", 1, "--channels", 8)
    trials = pd.read_csv(study / "trials.csv")
    trials.assign(response=trials["onset"] + 1).to_csv(study / "trials.csv", index=False)
    manifest = yaml.safe_load((study / "data_manifest.yaml").read_text())
    manifest["epoch"] = {"lock": "response", "tmin": -1.0, "tmax": 1.0}
    (study / "data_manifest.yaml").write_text(yaml.safe_dump(manifest))
    deceiver, observer = (timecourse(study, 0, brain=role) for role in ("deceiver", "observer"))
    # The trace fills the second after the onset, which is the second before the response.
    assert deceiver.parts["post_vs_response"].parts["response"].value > 0.75
    assert observer.parts["post_vs_response"].parts["response"].value < 0.7
    assert not deceiver.tables["waveforms"].equals(observer.tables["waveforms"])
    assert "run into the next trial" in " ".join(deceiver.notes)


@pytest.mark.parametrize(
    ("windows", "options", "message"),
    [
        (1, {}, "at least two windows"),
        (2, {"answer": (1, 0)}, "a start and a later end"),
        (2, {"answer": (0, 1)}, "pass tmin too"),
        (2, {"tmin": float("nan")}, "tmin must be a number"),
        (2, {"channels": "Cz"}, "need one person's EEG recordings"),
    ],
)
def test_bad_input_is_refused(windows, options, message):
    with pytest.raises(InputError, match=message):
        timecourse(windowed_table(people=3, windows=windows), **options)


@pytest.mark.parametrize(
    ("lock", "columns", "expected"),
    [
        ("response", {"response": 3.0}, (-1, 0)),
        ("response", {"response_start": 1.5, "response": 3.0}, (-1.5, 0)),
        ("onset", {"response_start": 1.5, "response_end": 2.0}, (1.5, 2)),
        ("response_start", {"response_start": 1.5}, (0, 1)),
    ],
)
def test_the_answer_comes_from_the_time_columns(lock, columns, expected):
    onsets = 20.0 * np.arange(10)
    trials = pd.DataFrame({"onset": onsets} | {name: onsets + at for name, at in columns.items()})
    answer = find_answer(trials, lock)
    assert (answer.start, answer.end) == expected


@pytest.mark.parametrize("response", [["yes", "no"], [0, 1], [0.61, 0.84]])
def test_a_response_that_is_no_time_places_no_answer(response):
    trials = pd.DataFrame({"onset": 5.0 * np.arange(10), "response": response * 5})
    assert find_answer(trials, "onset") is None


def test_slow_answers_do_not_reach_into_the_period_after():
    onsets = 20.0 * np.arange(21)
    trials = pd.DataFrame({"onset": onsets, "response": onsets + np.linspace(1, 3, 21)})
    times = window_times(np.arange(12), -1.0, WindowSettings())
    found = periods(times, find_answer(trials, "onset"))
    assert times[found["post"]].min() >= 2.9
    assert times[found["pre"]].max() <= 0.1


@given(arrays(float, (20, 5), elements=st.integers(0, 9).map(float)))
def test_stepping_down_lies_between_no_correction_and_one_maximum(values):
    observed, null = values[0], values[1:]
    p, single = step_down_p(observed, null), max_statistic_p(observed, null)
    assert (p_values(observed, null) <= p).all() and (p <= single).all()
    assert p.min() == single.min()
    np.testing.assert_array_equal(step_down_p(observed[::-1], null[:, ::-1]), p[::-1])


def test_waveforms_are_baseline_corrected_and_weigh_people_equally():
    step, absent = np.array([0.0, 0, 1, 1]), np.full(4, np.nan)
    recordings = pd.DataFrame({"dyad": list("aabc"), "person": list("aabc")})
    recordings = recordings.assign(n_lie=[5, 0, 50, 9], n_truth=[0, 5, 50, 0])
    lie = np.array([7 + 2 * step, absent, 4 * step, 99 * step])[:, None]
    truth = np.array([absent, step - 3, step, absent])[:, None]
    waveforms = Waveforms(np.arange(-2.0, 2), ["Cz"], recordings, lie, truth)
    table, baseline = grand_average(waveforms, ["Cz"], 0)
    assert baseline == (-2, -1)
    np.testing.assert_allclose(table[["lie", "truth", "error"]].T, np.outer([3, 1, 1], step))


def test_from_raw_files_the_planted_interval_is_found_within_one_window(cli, tmp_path):
    study = tmp_path / "study"
    cli("simulate", study, "--design", "post-response", "--dyads", 7, "--channels", 8, "--jobs", 1)
    outcome = cli("timecourse", study, "--permutations", 39, "--jobs", 1, "--json")
    parts = json.loads(outcome.stdout)["parts"]
    start, end = json.loads((study / "truth.json").read_text())["interval"]
    assert parts["best_interval"]["settings"]["tmin"] == pytest.approx(start, abs=0.5)
    assert parts["best_interval"]["settings"]["tmax"] == pytest.approx(end, abs=0.5)
    assert max(parts["post_vs_pre"]["p"], parts["post_vs_response"]["p"]) <= 0.05

    saved = Result.load(study / "derivatives/dyadecode/timecourse.json")
    windows, waveforms = saved.tables["windows"], saved.tables["waveforms"]
    assert windows["tmin"][significant(saved)[0]] == pytest.approx(start, abs=0.5)
    assert windows["tmax"][significant(saved)[-1]] == pytest.approx(end, abs=0.5)
    frontal = waveforms[waveforms["channel"] == "Fz"].set_index("time")
    assert frontal["truth"].idxmin() == pytest.approx(0.25, abs=0.1)
    assert len(draw(saved)["time_course"].axes) == 1 + waveforms["channel"].nunique()
    assert "no channel 'Xz'" in cli("timecourse", study, "--channels", "Xz").stderr
