import numpy as np
import pandas as pd
import pytest
import yaml
from support.bold import write_preprocessed

import dyadecode
from dyadecode import InputError
from dyadecode.fmri.runs import OTHER_EVENTS
from dyadecode.pipeline.sources import load_sources
from dyadecode.study.study import open_study

ONSETS = [5.0, 25.0, 45.0, 65.0, 85.0]
EVENTS = {"onset": ONSETS, "duration": 1.5, "trial_type": ["lie", "truth", "cue", "truth", "lie"]}
TURNS = {"sub-1A": [5, 25], "sub-1B": [65, 85]}
EVERY_TRIAL = [5, 25, 65, 85]


def write_pair(root, columns=None, of_b=None, deceivers=None, **manifest):
    """Write two partners' runs. `of_b` holds the columns in which B's events differ from A's."""
    rng = np.random.default_rng(0)
    for subject, own in (("sub-1A", None), ("sub-1B", of_b)):
        path = root / subject / "func" / f"{subject}_task-deception_events.tsv"
        path.parent.mkdir(parents=True)
        pd.DataFrame(EVENTS | (columns or {}) | (own or {})).to_csv(path, sep="\t", index=False)
        write_preprocessed(root, path, rng.normal(100, 1, (2, 2, 2, 80)), rng)
    bids = {"root": ".", "subject": "(*)?", "deceivers": deceivers or {}}
    content = {"modality": "fmri", "bids": bids, **manifest}
    (root / "data_manifest.yaml").write_text(yaml.safe_dump(content))
    return open_study(root)


def onsets_by_deceiver(trials):
    return trials.groupby("deceiver")["onset"].agg(list).to_dict()


def test_milliseconds_give_the_same_features_as_seconds(tmp_path):
    scaled = {"onset": np.multiply(ONSETS, 1000), "duration": 1500}
    study = write_pair(tmp_path / "ms", scaled, milliseconds=["onset", "duration"])
    expected = dyadecode.features(write_pair(tmp_path / "s"), jobs=1)
    pd.testing.assert_frame_equal(dyadecode.features(study, jobs=1), expected)


def test_a_named_column_is_converted_and_keeps_its_own_name_too(tmp_path):
    rt = {"rt": [800, 900, "n/a", 700, 600]}
    study = write_pair(tmp_path, rt, milliseconds=["duration"])
    trials = load_sources(open_study(study, columns={"duration": "rt"})).trials
    assert trials["duration"].unique().tolist() == [0.8, 0.9, 0.7, 0.6]
    assert trials["rt"].unique().tolist() == [800, 900, 700, 600]


def test_constants_reach_the_trials(tmp_path):
    constants = {"condition": "free", "session": "1", "role": "deceiver"}
    trials = load_sources(write_pair(tmp_path, constants=constants)).trials
    assert trials["condition"].tolist() == ["free"] * 8
    assert onsets_by_deceiver(trials) == dict.fromkeys(TURNS, EVERY_TRIAL)


@pytest.mark.parametrize(
    "settings",
    [
        {"columns": {"deceiver": [2, 2, "n/a", 1, 1]}, "deceivers": {"1": "B", "2": "A"}},
        {"columns": {"deceiver": [*"AAABB"]}},
        {
            "columns": {"role": ["sender"] * 3 + ["receiver"] * 2},
            "of_b": {"role": ["receiver"] * 3 + ["sender"] * 2},
        },
    ],
    ids=["bids.deceivers", "names", "roles"],
)
def test_a_partners_trials_are_modelled_but_not_decoded(tmp_path, settings):
    sources = load_sources(study := write_pair(tmp_path, **settings))
    assert onsets_by_deceiver(dyadecode.features(study, jobs=1)) == TURNS
    others = [[onset for onset, *_ in events] for events in sources.recordings[OTHER_EVENTS]]
    assert others == [[45, 65, 85], [5, 25, 45]]
    assert sources.excluded == sources.notes == []


def test_a_constant_deceiver_makes_the_partner_an_observer(tmp_path):
    table = dyadecode.features(write_pair(tmp_path, constants={"deceiver": "B"}), jobs=1)
    assert onsets_by_deceiver(table) == {"sub-1B": EVERY_TRIAL}
    assert set(table["observer"]) == {"sub-1A"}


def test_trials_that_only_the_partners_events_list_are_reported(tmp_path):
    sources = load_sources(write_pair(tmp_path, {"deceiver": [*"AAABB"]}, {"trial_type": "cue"}))
    assert onsets_by_deceiver(sources.trials) == {"sub-1A": TURNS["sub-1A"]}
    assert [entry["what"] for entry in sources.excluded] == [
        "2 trials of sub-1B in sub-1A_task-deception_events.tsv"
    ]


@pytest.mark.parametrize("column", ["deceiver", "role"])
def test_a_column_with_a_meaning_of_its_own_gets_a_note(tmp_path, column):
    sources = load_sources(write_pair(tmp_path, {column: "seller"}))
    assert onsets_by_deceiver(sources.trials) == dict.fromkeys(TURNS, EVERY_TRIAL)
    (note,) = sources.notes
    assert f"The {column} column of some events cannot be read" in note


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"constants": {"session": "2"}}, "constants.session is '2', but .* the session '1'"),
        ({"constants": {"task": "control"}}, "belongs to the task 'deception'"),
        ({"markers": {"lie": "1", "truth": "2"}}, "BOLD runs hold no markers"),
        ({"trials": "log.csv", "deceivers": {"1": "A"}}, "which a trials table or markers replace"),
        ({"constants": {"duration": "2"}}, "has that column already"),
        ({"constants": {"deceiver": "C"}}, "deceiver is 'C', but the recordings are of 'A'"),
        ({"constants": {"role": "observer"}}, "every lie and truth is the partner's"),
        ({"milliseconds": ["rt"]}, "milliseconds: .* has no column 'rt'"),
        ({"deceivers": {"1": "A"}}, "bids.deceivers: .* has no deceiver column"),
        ({"deceivers": {"1": "A"}, "columns": {"deceiver": 2}}, "deceiver is '2'"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        load_sources(write_pair(tmp_path, **settings))


def test_a_column_of_ids_must_agree_with_the_file_names(tmp_path):
    study = write_pair(tmp_path, {"day": 2, "visit": "01"})
    assert set(load_sources(open_study(study, columns={"session": "visit"})).trials["session"]) == {
        "1"
    }
    with pytest.raises(InputError, match=r"columns.session gives '2', but .* the session '1'"):
        load_sources(open_study(study, columns={"session": "day"}))


def write_roles(root, roles):
    table = pd.DataFrame({"participant_id": list(TURNS), "role": roles})
    table.to_csv(root / "participants.tsv", sep="\t", index=False)


@pytest.mark.parametrize(
    ("roles", "deceivers", "n_notes"),
    [
        (["Receiver", "Sender"], ["sub-1B"], 0),
        (["observer", "n/a"], ["sub-1B"], 0),
        (["sender", "sender"], list(TURNS), 0),
        (["buyer", "seller"], list(TURNS), 1),
    ],
)
def test_participants_roles_say_who_deceives(tmp_path, roles, deceivers, n_notes):
    study = write_pair(tmp_path)
    write_roles(tmp_path, roles)
    sources = load_sources(study)
    assert onsets_by_deceiver(sources.trials) == dict.fromkeys(deceivers, EVERY_TRIAL)
    assert (len(sources.notes), sources.excluded) == (n_notes, [])
    assert "participants.tsv" in sources.input_hashes


def test_a_role_in_the_events_overrules_the_participants(tmp_path):
    study = write_pair(tmp_path)
    write_roles(tmp_path, ["observer", "observer"])
    with pytest.raises(InputError, match=r"say constants: \{role: deceiver\}"):
        load_sources(study)
    trials = load_sources(open_study(study, constants={"role": "deceiver"})).trials
    assert onsets_by_deceiver(trials) == dict.fromkeys(TURNS, EVERY_TRIAL)


def write_log(root, **columns):
    log = {"dyad": 1, "deceiver": np.repeat(list(TURNS), 2), "label": ["truth", "lie"] * 2}
    log |= {"start": [7000, 27000, 67000, 87000], **columns}
    pd.DataFrame(log).to_csv(root / "log.csv", index=False)
    keys = {"columns": {"onset": "start"}, "constants": {"session": "1"}, "milliseconds": ["onset"]}
    return {"trials": "log.csv", **keys}


@pytest.mark.parametrize("run", [{}, {"run": "deception"}])
def test_a_trials_table_replaces_the_events(tmp_path, run):
    study = open_study(write_pair(tmp_path), **write_log(tmp_path, **run))
    table = dyadecode.features(study, jobs=1)
    assert onsets_by_deceiver(table) == {"sub-1A": [7, 27], "sub-1B": [67, 87]}
    assert table["label"].tolist() == ["truth", "lie"] * 2
    assert "log.csv" in load_sources(study).input_hashes


@pytest.mark.parametrize(
    ("task", "message"), [("control", "needs a task column"), ("other", "needs a run column")]
)
def test_a_trials_table_must_tell_the_runs_apart(tmp_path, task, message):
    study = open_study(write_pair(tmp_path), **write_log(tmp_path))
    (tmp_path / f"sub-1A/func/sub-1A_task-{task}_events.tsv").write_text("onset\n1\n")
    with pytest.raises(InputError, match=message):
        load_sources(study)
