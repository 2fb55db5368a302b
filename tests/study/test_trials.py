"""Ids, labels, order and numbering of trials, and their match with the recordings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.recordings import write_study

from dyadecode import InputError
from dyadecode.pipeline.sources import load_sources
from dyadecode.study.order import order_notes, session_order
from dyadecode.study.people import with_distinct_people
from dyadecode.study.study import open_study
from dyadecode.study.trials import prepare_trials

PAIR = [{"person": "A", "file": "a.edf"}, {"person": "B", "file": "b.edf"}]


def table(**columns):
    count = max(len(value) for value in columns.values() if not isinstance(value, str))
    usual = {"dyad": "d", "session": "1", "deceiver": "A", "label": np.resize(["lie", "0"], count)}
    return pd.DataFrame(usual | columns, index=range(2, count + 2))


def sources(folder, recordings, trials, **manifest):
    return load_sources(open_study(write_study(folder, recordings, trials, **manifest)))


def test_ids_are_text_and_stay_distinct(tmp_path):
    ids = ["01", "1", "NA", "1e3", "1000", "None", "1.0", "true"]
    recordings = [{"dyad": name, "person": name, "file": f"{name}.edf"} for name in ids]
    found = sources(tmp_path, recordings, {"dyad": ids, "deceiver": ids, "onset": 1.0})
    assert sorted(found.trials["dyad"]) == sorted(found.recordings["person"]) == sorted(ids)


def test_ids_that_differ_only_in_case_are_refused():
    with pytest.raises(InputError, match=r"row 3: dyad is 'd01', and in other rows 'D01'"):
        prepare_trials(table(dyad=["D01", "d01"]))


def test_a_trial_listed_twice_is_an_error_that_names_the_rows():
    with pytest.raises(InputError, match=r"rows 2, 4 list the same trial.*onset 5"):
        prepare_trials(table(onset=[5, 9, 5]))
    with pytest.raises(InputError, match="rows 3, 4 list the same trial"):
        prepare_trials(table(trial=[1, 2, 2]))


@pytest.mark.parametrize("again", ["a.edf", "./a.edf", "eeg/../a.edf", "link.edf"])
def test_a_file_listed_for_two_people_is_an_error_that_names_the_rows(tmp_path, again):
    (tmp_path / "link.edf").symlink_to("a.edf")
    with pytest.raises(InputError, match=r"recordings\.csv, rows 2, 3 list the same file"):
        sources(tmp_path, [PAIR[0], {"person": "B", "file": again}], {"onset": [1]})


def test_a_trial_without_a_recording_names_the_ids_that_exist(tmp_path):
    with pytest.raises(InputError, match=r"row 3: no recording .* has person 'C', only 'A', 'B'"):
        sources(tmp_path, PAIR, {"onset": [1, 2], "deceiver": ["A", "C"]})


def test_true_and_false_need_a_mapping():
    frame = table(label=["true", "false"])
    with pytest.raises(InputError, match="label is 'true', 'false'"):
        prepare_trials(frame)
    labels = {"true": "truth", "false": "lie"}
    assert prepare_trials(frame, labels=labels)["label"].tolist() == [0, 1]


def test_a_mapping_for_one_code_does_not_leave_the_other_its_usual_meaning():
    with pytest.raises(InputError, match="label is '1'"):
        prepare_trials(table(label=["0", "1"]), labels={"0": "lie"})


def test_all_faults_of_a_table_are_reported_together():
    with pytest.raises(InputError) as caught:
        prepare_trials(table(dyad=["", "d", "d"], label=["lie", "?", "lie"], onset=[1, 2, "x"]))
    assert [line.split(":")[0][-1] for line in str(caught.value).splitlines()] == ["2", "3", "4"]


@pytest.mark.parametrize(
    "names",
    [
        ["2", "10"],
        ["S2", "S10"],
        ["pre", "post"],
        ["first", "second", "third", "fourth"],
        ["28/02/2024", "01/03/2024"],
        ["12/30/2023", "1/2/2024"],
        ["15 Mar 2024", "2 Apr 2024"],
    ],
)
def test_sessions_are_in_time_order(names):
    assert session_order(("d", name) for name in reversed(names)) == {"d": names}


def test_sessions_whose_order_is_unclear_are_refused_or_noted():
    with pytest.raises(InputError, match="whether the day or the month comes first"):
        session_order([("d", "01/02/2024"), ("d", "02/01/2024")])
    assert "do not give their order" in order_notes(table(session=["red", "blue"]))[0]


@given(st.permutations(range(12)))
def test_row_order_changes_nothing_and_neither_does_preparing_twice(order):
    frame = table(onset=np.arange(12.0) % 6, session=["10"] * 6 + ["2"] * 6, deceiver=[*"AAB"] * 4)
    shuffled = prepare_trials(frame.iloc[order])
    pd.testing.assert_frame_equal(shuffled, prepare_trials(frame))
    pd.testing.assert_frame_equal(prepare_trials(shuffled), shuffled)
    assert shuffled["trial"].tolist() == [1, 2, 3, 4, 5, 6] * 2


@pytest.mark.parametrize(("count", "sizes"), [(30, [30]), (80, [40, 40]), (130, [44, 43, 43])])
def test_without_blocks_a_deceivers_session_is_cut_into_equal_runs(count, sizes):
    trials = prepare_trials(table(onset=np.arange(2 * count), deceiver=[*"AB"] * count))
    for _, own in trials.groupby("deceiver"):
        assert own.groupby("block").size().tolist() == sizes


def test_trial_numbers_that_restart_in_each_block_count_on():
    trials = prepare_trials(table(block=["2", "2", "1", "1"], trial=[1, 2, 1, 2]))
    assert trials["block"].tolist() == ["1", "1", "2", "2"]
    assert trials["trial"].tolist() == [1, 2, 3, 4]


def test_onsets_that_restart_in_each_block_are_refused():
    with pytest.raises(InputError, match="onsets of block 2 overlap"):
        prepare_trials(table(block=[*"111222"], onset=[1, 5, 9, 1.5, 5.5, 9.5]))


def test_trials_are_counted_before_any_is_excluded(tmp_path):
    trials = {
        "onset": [1, 2, None, 4, None, 5],
        "deceiver": ["A", "A", "A", "A", "", "A"],
        "label": ["lie", "truth", "missed", "lie", "break", "truth"],
    }
    settings = {"labels": {"exclude": ["missed", "break"]}, "exclude": [{"trial": 1}]}
    found = sources(tmp_path, PAIR, trials, **settings)
    assert found.trials[["trial", "onset"]].to_numpy().tolist() == [[2, 2], [4, 4], [5, 5]]
    assert [entry["what"] for entry in found.excluded] == ["trial 1", "dyad d1, session 1, trial 3"]


def test_an_exclusion_that_names_nothing_is_an_error(tmp_path):
    with pytest.raises(InputError, match="exclude: nothing has dyad d01"):
        sources(tmp_path, PAIR, {"onset": [1]}, exclude=[{"dyad": "d01"}])


@pytest.mark.parametrize(("deceivers", "clock"), [("BB", "B"), ("BA", "A")])
def test_the_clock_is_the_only_deceivers_or_else_the_first_listed(tmp_path, deceivers, clock):
    found = sources(tmp_path, PAIR, {"onset": [1, 2], "deceiver": [*deceivers]})
    assert found.recordings["person"][found.recordings["clock"]].tolist() == [clock]
    assert (found.trials["observer"] != found.trials["deceiver"]).all()


def test_a_labs_own_log_for_each_session(tmp_path):
    for session in "12":
        (tmp_path / f"{session}.csv").write_text(f"Start,Bluffed\n{session}500,yes\n9000,no\n")
    recordings = [
        {"person": "A", "session": s, "file": f"{s}.edf", "trials": f"{s}.csv"} for s in "12"
    ]
    found = sources(
        tmp_path,
        recordings,
        None,
        columns={"onset": "start", "label": "Bluffed"},
        constants={"deceiver": "A"},
        milliseconds="onset",
        labels={"yes": "lie", "no": "truth"},
    )
    assert found.trials["onset"].tolist() == [1.5, 9, 2.5, 9]
    assert found.trials["label"].tolist() == [1, 0, 1, 0]
    assert set(found.input_hashes) == {"recordings.csv", "1.csv", "2.csv"}


def test_seats_are_not_taken_for_people_in_several_dyads():
    seats = prepare_trials(table(dyad=[*"1122"], deceiver=[*"ABAB"]))
    assert with_distinct_people(seats)["deceiver"].nunique() == 4
    people = prepare_trials(table(dyad=[*"1122"], deceiver=[*"ABAC"]))
    assert with_distinct_people(people)["deceiver"].nunique() == 3
