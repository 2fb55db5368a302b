"""`init` on folders in no known layout."""

import shutil
from pathlib import Path

import mne
import pandas as pd
import pytest
import yaml
from support.lab_folder import N_TRIALS, head, trials_of, write_pairs
from support.recordings import CAP, UNCLEANED, noise, save, trial_numbers

from dyadecode import InputError, check, features, init
from dyadecode.datasets.folder.columns import guess_labels
from dyadecode.datasets.folder.ids import guess_ids

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
EVERY_TRIAL = [*range(1, N_TRIALS + 1)] * 2


def content(folder):
    return yaml.safe_load((folder / "data_manifest.yaml").read_text("utf-8"))


def test_brainvision_pairs_and_a_spreadsheet_need_no_editing(tmp_path, cli):
    data, out = tmp_path / "lab data", tmp_path / "my study"
    trials = write_pairs(data)
    sheet = {
        "Pair ID": trials["dyad"],
        "Sender": trials["deceiver"],
        "Answer": trials["label"].map({"lie": "Bluff", "truth": "Honest"}),
        "Onset (ms)": trials["onset"] * 1000,
    }
    pd.DataFrame(sheet).to_excel(data / "behaviour.xlsx", index=False)
    (data / "participants.csv").write_text("participant,age\nA,30\n")
    before = sorted(data.rglob("*"))

    outcome = cli("init", data, "--out", out)
    assert "dyad02_B.vhdr" in outcome.stdout
    assert f"dyadecode check '{out}'" in outcome.stdout
    assert "'Stimulus/S  1' (12)" in outcome.stdout
    assert check(out).errors == []
    table = features(out, **UNCLEANED)
    assert table["label"].tolist() == trials["label"].tolist()
    assert trial_numbers(table) == trial_numbers(table, "x_obs_Cz_mean_w0") == EVERY_TRIAL
    assert sorted(data.rglob("*")) == before


def test_labels_that_could_mean_either_stop_the_study_until_they_are_decided(tmp_path):
    trials = write_pairs(tmp_path)
    trials.assign(label=trials["label"] == "lie").to_csv(tmp_path / "log.csv", index=False)
    manifest = init(tmp_path, tmp_path)
    assert any("labels: map each spelling" in error for error in check(tmp_path).errors)
    text = manifest.read_text("utf-8").replace("'true': '?'", "'true': lie").replace("'?'", "truth")
    manifest.write_text(text, "utf-8")
    assert features(tmp_path, **UNCLEANED)["label"].tolist() == trials["label"].tolist()


def test_a_table_in_another_language_is_known_by_its_ids(tmp_path):
    trials = write_pairs(tmp_path)
    trials.set_axis(["Paar", "Wer", "Antwort", "Zeit"], axis=1).to_csv(tmp_path / "Spiel.csv")
    manifest = init(tmp_path, tmp_path)
    assert "columns.onset: Spiel.csv has no column '?'" in repr(check(tmp_path))
    manifest.write_text(manifest.read_text("utf-8").replace("'?'", "Zeit"), "utf-8")
    assert trial_numbers(features(tmp_path, **UNCLEANED)) == EVERY_TRIAL


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("label", "01", {}),
        ("is_lie", "01", {"0": "truth", "1": "lie"}),
        ("Truthful", "01", {"0": "lie", "1": "truth"}),
        ("LIE/TRUTH", "01", {"0": "?", "1": "?"}),
        ("label", "12", {"1": "?", "2": "?"}),
        ("veracity", ["lie", "honest", "timeout"], {"honest": "truth", "timeout": "?"}),
    ],
)
def test_codes_get_a_meaning_only_from_their_columns_name(name, cells, expected):
    assert guess_labels(pd.Series(list(cells), name=name)) == expected


@pytest.mark.parametrize(
    ("name", "last"),
    [
        ("dyad{d:02}_{p}.vhdr", {"dyad": "dyad03", "person": "B"}),
        ("{d:02}{p}.bdf", {"dyad": "03", "person": "B"}),
        ("poker_{p}_{d}_raw.fif", {"dyad": "3", "person": "B"}),
        ("Pair {d}/sub-{u:03}/eeg.set", {"dyad": "Pair 3", "person": "sub-006"}),
        ("d{d}p{n}.edf", {"dyad": "d3", "person": "p2"}),
        ("{d}/{d}_{n}.edf", {"dyad": "3", "person": "2"}),
        ("pair{d}_2024-03-0{d}_{p}.edf", {"dyad": "pair3", "person": "B"}),
        ("pair{d}_{p}_ses{s}.edf", {"dyad": "pair3", "person": "B", "session": "ses2"}),
        ("pair{d}_{p}_{s}.edf", {"dyad": "pair3", "person": "B", "session": "2"}),
        ("pair{d}_{p}_run-{s}.edf", {"dyad": "pair3", "person": "B", "run": "run-2"}),
        ("P{u:02}.edf", {"person": "P06"}),
        ("P{u:02}_s{s}.edf", {"person": "P06", "session": "s2"}),
    ],
)
def test_ids_are_guessed_from_paths(name, last):
    names = [
        name.format(d=d, p=p, n=n, u=2 * d + n - 2, s=s)
        for d in (1, 2, 3)
        for n, p in enumerate("AB", 1)
        for s in (1, 2)
    ]
    ids = guess_ids([Path(name) for name in dict.fromkeys(names)], Path())
    assert ids.iloc[-1].to_dict() == last
    assert not ids.duplicated().any()


def test_files_named_by_person_take_their_dyads_from_the_trials(tmp_path):
    trials = write_pairs(tmp_path, "{}{}_raw.fif")
    for number, path in enumerate(sorted(tmp_path.glob("*.fif")), 1):
        path.rename(tmp_path / f"P{number:02}_raw.fif")
    numbers = 2 * trials["dyad"] - (trials["deceiver"] == "A")
    trials.assign(deceiver=numbers, session="day one").to_csv(tmp_path / "trials.csv")
    assert trial_numbers(features(init(tmp_path, tmp_path / "s"), **UNCLEANED)) == EVERY_TRIAL


def test_two_heads_in_a_file_and_a_log_for_each_dyad(tmp_path):
    for dyad in (1, 2):
        heads = [head(dyad, seat) for seat in (0, 1)]
        for raw, prefix in zip(heads, "AB", strict=True):
            mne.rename_channels(raw.info, {name: f"{prefix}_{name}" for name in CAP})
        save(heads[0].add_channels(heads[1:]), tmp_path / f"pair{dyad:02}_raw.fif")
        trials_of(dyad).drop(columns="dyad").to_csv(tmp_path / f"log_{dyad}.tsv", sep="\t")
    table = features(init(tmp_path, tmp_path / "s"), **UNCLEANED)
    assert table["dyad"].unique().tolist() == ["pair01", "pair02"]
    assert trial_numbers(table, "x_obs_Cz_mean_w0") == EVERY_TRIAL


def test_signals_alone_give_tables_to_fill_in(tmp_path):
    for name in ("=1_sender", "=1_receiver"):
        pd.DataFrame(noise(6, 2).T, columns=CAP).to_csv(tmp_path / f"{name}.csv", index=False)
    text = init(tmp_path, tmp_path).read_text("utf-8")
    assert "No table of trials was found" in text
    assert "fill in sfreq" in text
    recordings = pd.read_csv(tmp_path / "recordings.csv")
    assert recordings["file"].tolist() == ["./=1_receiver.csv", "./=1_sender.csv"]
    assert recordings["role"].tolist() == ["observer", "deceiver"]
    assert "trials.csv has no rows." in check(tmp_path).errors


def test_a_study_in_its_data_folder_can_move_and_its_defaults_can_be_uncommented(tmp_path):
    write_pairs(tmp_path / "old").to_csv(tmp_path / "old" / "trials.csv")
    init(tmp_path / "old", tmp_path / "old")
    manifest = Path(shutil.move(tmp_path / "old", tmp_path / "new")) / "data_manifest.yaml"
    top, _, defaults = manifest.read_text("utf-8").partition("every key.\n")
    manifest.write_text(f"{top}\n{defaults.replace('# ', '')}", "utf-8")
    assert content(manifest.parent)["epoch"]["tmax"] == 3
    assert check(manifest).errors == []


def test_edits_are_never_replaced_unasked(tmp_path, cli):
    data, out = tmp_path / "data", tmp_path / "study"
    write_pairs(data).to_csv(data / "trials.csv")
    init(data, out)
    init(data, out)
    (out / "recordings.csv").write_text("mine")
    outcome = cli("init", data, "--out", out)
    assert outcome.exit_code == 1
    assert "already holds recordings.csv" in outcome.stderr
    assert (out / "recordings.csv").read_text() == "mine"
    assert cli("init", data, "--out", out, "--force").exit_code == 0
    assert check(out).errors == []


def test_a_feature_table_gets_a_manifest(tmp_path):
    trials_of(1).assign(session=1, x_a=range(N_TRIALS)).to_csv(tmp_path / "table.csv")
    assert features(init(tmp_path / "table.csv", tmp_path / "s"))["x_a"].tolist()[-1] == 11


def test_a_folder_without_data_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        init(tmp_path / "gone", tmp_path / "s")
    with pytest.raises(InputError, match="holds no EEG file"):
        init(tmp_path, tmp_path / "s")
    assert not (tmp_path / "s").exists()


def test_a_folder_of_every_real_format_lists_each_recording_without_its_companions(
    shared, tmp_path
):
    init(shared / "eeg" / "formats", tmp_path)
    recordings = pd.read_csv(tmp_path / "recordings.csv")
    assert recordings["file"].nunique() == 10
    assert not recordings.duplicated(["dyad", "session", "person"]).any()


def test_real_xdf_streams_beside_single_heads(shared, tmp_path):
    init(shared / "eeg" / "hypyp_dyad", tmp_path)
    recordings = pd.read_csv(tmp_path / "recordings.csv")
    assert recordings["stream"].notna().tolist() == [False] * 3 + [True] * 4
    assert recordings["stream"].tolist()[-2:] == ["EEG_subject_1", "EEG_subject_2"]
