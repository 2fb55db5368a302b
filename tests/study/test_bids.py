"""Each way in which BIDS datasets encode a pair, written by mne-bids."""

import shutil

import mne
import mne_bids
import pandas as pd
import pytest
import yaml
from support.lab_folder import N_TRIALS, head, trials_of
from support.recordings import CAP, UNCLEANED, trial_numbers

from dyadecode import InputError, check, features, init
from dyadecode.datasets.bids import load
from dyadecode.datasets.bids.files import find_runs, read_participants
from dyadecode.datasets.bids.pairs import propose_pairs, with_pairs
from dyadecode.pipeline.sources import load_sources
from dyadecode.pipeline.table import load_features
from dyadecode.study.manifest import Bids
from dyadecode.study.study import open_study

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
EVERY_TRIAL = [*range(1, N_TRIALS + 1)] * 2
LABELS = [label for dyad in (1, 2) for label in trials_of(dyad)["label"]]
ENTITIES = {
    "subject": lambda dyad, seat: {"subject": f"s{dyad}{'AB'[seat]}"},
    "session": lambda dyad, seat: {"subject": f"0{dyad + 2 * seat}", "session": f"dyadic{dyad}"},
    "acquisition": lambda dyad, seat: {"subject": f"0{dyad + 2 * seat}", "acquisition": f"d{dyad}"},
    "participants": lambda dyad, seat: {"subject": f"0{dyad + 2 * seat}"},
}


def write(root, raw, events, **entities):
    raw.info["line_freq"] = 50
    path = mne_bids.BIDSPath(root=root, task="poker", datatype="eeg", **entities)
    path = mne_bids.write_raw_bids(
        raw, path, format="BrainVision", allow_preload=True, verbose="error"
    )
    listed = path.copy().update(suffix="events", extension=".tsv").fpath
    both = pd.concat([pd.read_csv(listed, sep="\t")[["onset", "trial_type"]], events])
    both.assign(duration=0).sort_values("onset").to_csv(listed, sep="\t", index=False, na_rep="n/a")


def write_pairs(root, encoding):
    """Each file lists its own person's trials, on its own clock, beside the shared triggers."""
    for dyad in (1, 2):
        for seat, person in enumerate("AB"):
            own = trials_of(dyad).query(f"deceiver == '{person}'")
            events = {"onset": own["onset"] - 0.7 * seat, "trial_type": own["label"]}
            raw = head(dyad, seat, late=0.7 * seat)
            events = pd.DataFrame(events).assign(role="sender")
            write(root, raw, events, **ENTITIES[encoding](dyad, seat))
    if encoding == "participants":
        people = {"participant_id": [f"sub-0{n}" for n in range(1, 5)], "pair": [*"xyxy"]}
        pd.DataFrame(people).to_csv(root / "participants.tsv", sep="\t", index=False)
    return root


def assert_every_trial_is_in_place(study):
    table = features(study, **UNCLEANED)
    assert table["label"].tolist() == LABELS
    assert trial_numbers(table) == trial_numbers(table, "x_obs_Cz_mean_w0") == EVERY_TRIAL
    assert table.groupby("dyad")["deceiver"].nunique().tolist() == [2, 2]


@pytest.fixture(scope="module")
def by_subject(tmp_path_factory):
    return write_pairs(tmp_path_factory.mktemp("bids"), "subject")


@pytest.fixture
def root(by_subject, tmp_path):
    return shutil.copytree(by_subject, tmp_path / "bids")


@pytest.mark.parametrize("encoding", ENTITIES)
def test_init_shows_the_pairing_and_partners_are_aligned(tmp_path, cli, encoding):
    outcome = cli("init", write_pairs(tmp_path / "bids", encoding), "--out", tmp_path / "s")
    assert f"sub-{ENTITIES[encoding](2, 1)['subject']}" in outcome.stdout
    assert open_study(tmp_path / "s").manifest.bids.pairs == encoding
    assert_every_trial_is_in_place(tmp_path / "s")


@pytest.mark.parametrize(("form", "names"), [("{1}-{0}", "12"), ("{0}_{1}", "LR")])
def test_a_pair_in_one_file(tmp_path, form, names):
    for dyad in (1, 2):
        heads = [head(dyad, seat) for seat in (0, 1)]
        for raw, name in zip(heads, names, strict=True):
            mne.rename_channels(raw.info, {site: form.format(site, name) for site in CAP})
        trials = trials_of(dyad).rename(columns={"label": "trial_type"}).drop(columns="dyad")
        trials["deceiver"] = trials["deceiver"].map(dict(zip("AB", names, strict=True)))
        write(tmp_path / "bids", heads[0].add_channels(heads[1:]), trials, subject=f"0{dyad}")
    assert_every_trial_is_in_place(init(tmp_path / "bids", tmp_path / "s"))


def test_bad_channels_types_and_mains_come_from_the_sidecars(root, tmp_path):
    for path in root.rglob("*_channels.tsv"):
        channels = pd.read_csv(path, sep="\t", index_col="name", keep_default_na=False)
        channels.loc["Fp1", "type"], channels.loc["O1", "status"] = "VEOG", "bad"
        channels.to_csv(path, sep="\t")
    for path in root.rglob("*_eeg.json"):
        path.write_text(path.read_text().replace(": 50.0", ": 40.0"))
    steps = {"ica": False, "bad_channels": False}
    table = load_features(
        open_study(init(root, tmp_path / "s"), **UNCLEANED | {"preprocess": steps})
    )
    assert set(table.data.columns["channel"]) == set(CAP) - {"Fp1"}
    assert table.quality["bad_channels"].tolist() == [["O1"]] * 4
    assert (table.quality["notch"] == 40).all()


def test_nobody_is_taken_for_the_deceiver_by_assumption(root, tmp_path):
    for path in root.rglob("*_events.tsv"):
        pd.read_csv(path, sep="\t").drop(columns="role").to_csv(path, sep="\t", index=False)
    manifest = init(root, tmp_path / "s")
    with pytest.raises(InputError, match="nothing says who deceives"):
        load_sources(open_study(manifest))
    assert_every_trial_is_in_place(open_study(manifest, constants={"role": "deceiver"}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"constants": {"session": "2"}}, "constants.session is '2', but .* the session '1'"),
        ({"constants": {"dyad": "s1"}}, "constants.dyad is 's1', but .* the dyad 's2'"),
        ({"constants": {"observer": "C"}}, "observer is 'C', but the recordings are of 'A'"),
        ({"columns": {"session": "duration"}}, "columns.session gives '0'"),
        ({"columns": {"question": "crad"}}, "columns.question: .* has no column 'crad'"),
        ({"bids": {"root": "bids", "deceivers": {"1": "A"}}}, "have no deceiver column"),
    ],
)
def test_a_setting_that_the_events_cannot_follow_is_refused(root, tmp_path, settings, message):
    (tmp_path / "data_manifest.yaml").write_text("bids: bids")
    with pytest.raises(InputError, match=message):
        load_sources(open_study(tmp_path, **settings))


def test_constants_that_agree_with_the_files_apply(root, tmp_path):
    constants = {"session": "01", "deceiver": "A", "observer": "B", "value": "low"}
    trials = load_sources(open_study(init(root, tmp_path / "s"), constants=constants)).trials
    found = trials[["session", "observer", "value"]].drop_duplicates().to_numpy().tolist()
    assert found == [["1", "sub-s1B", "low"], ["1", "sub-s2B", "low"]]


def test_the_manifests_pairing_overrules_the_proposal(root, tmp_path):
    (tmp_path / "data_manifest.yaml").write_text("bids: {root: bids, pairs: none}")
    assert load_sources(open_study(tmp_path)).trials["dyad"].nunique() == 4


def test_people_in_two_scanners_pair_too(tmp_path):
    for subject in ("1A", "1B", "2A", "2B"):
        path = tmp_path / f"sub-{subject}/func/sub-{subject}_task-a_events.tsv"
        path.parent.mkdir(parents=True)
        path.write_text("onset\ttrial_type\n1\tlie\n9\ttruth\n")
    trials = load_sources(open_study(init(tmp_path, tmp_path / "s"))).trials
    assert trials["dyad"].tolist() == [*"11112222"]


def touch(root, subjects):
    for subject in subjects:
        (root / f"sub-{subject}/eeg").mkdir(parents=True)
        (root / f"sub-{subject}/eeg/sub-{subject}_task-a_eeg.json").touch()
    return find_runs(root)


@pytest.mark.parametrize(
    ("subjects", "dyads"),
    [
        ("G01S01 G01S02 G01S03 G02S01 G02S02 G02S03", "G01 G01 G01 G02 G02 G02"),
        ("101 102 201 202", "10 10 20 20"),
        ("01 02 03 04", "sub-01 sub-02 sub-03 sub-04"),
        ("01 02", "sub-01 sub-02"),
    ],
)
def test_subject_labels_form_pairs_only_where_they_show_them(tmp_path, subjects, dyads):
    runs, nobody = touch(tmp_path, subjects.split()), pd.DataFrame()
    bids = Bids(root=tmp_path, **propose_pairs(runs, nobody))
    assert with_pairs(runs, nobody, bids)["dyad"].tolist() == dyads.split()


def test_a_column_may_name_the_partner_and_the_unpaired_are_listed(tmp_path):
    touch(tmp_path, "123")
    rows = "participant_id\tpartner\nsub-1\tsub-3\nsub-2\tn/a\nsub-3\tsub-1\n"
    (tmp_path / "participants.tsv").write_text(rows)
    (tmp_path / "data_manifest.yaml").write_text("bids: {root: ., column: partner}")
    sources = load(open_study(tmp_path))
    assert sources.recordings["dyad"].tolist() == ["1+3", "1+3"]
    assert [entry["reason"] for entry in sources.excluded] == ["it belongs to no pair"]


@pytest.mark.parametrize(
    ("name", "pairs", "message"),
    [
        ("ds006761", "channels", "each subject is a pair in one file"),
        ("ds007471", "channels", "each subject is a pair in one file"),
        ("ds004511", "none", "The events carry no labels"),
        ("ds004103", "subject", "trial_type"),
    ],
)
def test_real_datasets_sidecars(shared, tmp_path, name, pairs, message):
    manifest = init(shared / "eeg" / "bids_examples" / name, tmp_path)
    assert yaml.safe_load(manifest.read_text("utf-8"))["bids"]["pairs"] == pairs
    assert message in check(manifest).errors[0]


def test_a_real_datasets_participants_pair_by_their_labels(shared):
    subjects = read_participants(shared / "eeg" / "bids_examples" / "ds004103").index
    runs = pd.DataFrame({"sub": subjects, "ses": "", "acq": "", "file": shared})
    bids = Bids(root=shared, **propose_pairs(runs, pd.DataFrame()))
    assert with_pairs(runs, pd.DataFrame(), bids).groupby("dyad").size().tolist() == [2] * 33
