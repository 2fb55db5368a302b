import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import cardgame_replica as replica
from support.cardgame_study import write_study

import dyadecode
from dyadecode.datasets import cardgame
from dyadecode.datasets.cardgame import logs, matching
from dyadecode.datasets.cardgame.manifest import manifest
from dyadecode.datasets.cardgame.published import published_table
from dyadecode.pipeline.table import load_features
from dyadecode.runtime.errors import InputError
from dyadecode.study.manifest import Manifest
from dyadecode.study.study import open_study

FIRST, SECOND = "Player_sub21_Observer_sub20", "Player_sub20_Observer_sub21"
PLAIN = "Player_sub03_Observer_sub06"
SMALL = {"features": ["mean"], "epoch": {"tmax": 1.0}}


@pytest.fixture(scope="module")
def sessions():
    names = (FIRST, SECOND, replica.MISPLACED_LOG, "Player_sub19_Observer_sub22")
    return {game.name: game for game in replica.games(names, per_round=4)}


@pytest.fixture(scope="module")
def archive(sessions, tmp_path_factory):
    return replica.write_archive(tmp_path_factory.mktemp("archive"), sessions.values())


@pytest.fixture
def single(tmp_path):
    """One session to spoil: the game, its archive and its study."""
    (game,) = replica.games([PLAIN], per_round=2)
    root = replica.write_archive(tmp_path / "archive", [game])
    return game, root, write_study(tmp_path / "study", root, **SMALL)


def table_of(folder, roles=("deceiver", "observer")):
    return load_features(open_study(folder), roles=roles)


def test_each_epoch_gets_its_own_trial_label_and_channel(archive, sessions, tmp_path):
    frame = dyadecode.features(write_study(tmp_path, archive, **SMALL), brain="both", jobs=1)
    np.testing.assert_allclose(frame["x_Fz_mean_w0"], frame["trial"], rtol=1e-5)
    np.testing.assert_allclose(frame["x_obs_Fz_mean_w0"], frame["trial"] + 1000, rtol=1e-5)
    assert ((frame["x_Cz_mean_w0"] > 20) == (frame["label"] == "lie")).all()
    assert (frame["x_PO4_mean_w0"] > 90).all() and (frame["x_O1_mean_w0"] < 10).all()

    own, log = frame[frame["deceiver"] == "sub20"], sessions[SECOND].log
    assert set(zip(own["dyad"], own["session"], own["observer"], strict=True)) == {
        ("sub20_sub21", "2", "sub21")  # the higher number played first
    }
    assert list(own["guess"] == "lie") == list(log["guess"] == 1)
    assert list(own["condition"] == "spontaneous") == list(log["type"] == "S")
    assert list(own["block"]) == list(log["round"].astype(str))
    np.testing.assert_allclose(own[["rt", "observer_rt"]], log[["rt", "observer_rt"]])
    assert set(own["bart"]) == {30}


def test_only_the_trials_in_doubt_and_the_mismatched_session_are_lost(archive, tmp_path):
    table = table_of(write_study(tmp_path, archive, **SMALL))
    reasons = {entry["what"]: entry["reason"] for entry in table.excluded}
    assert set(reasons) == {f"{FIRST}, trial 29", f"{FIRST}, trial 30", replica.MISPLACED_LOG}
    assert "do not follow the 44 trials of its log" in reasons[replica.MISPLACED_LOG]
    assert len(table.data.trials) == 3 * 44 - 2


def test_the_published_features_come_with_the_published_rows(archive, tmp_path):
    table = table_of(write_study(tmp_path, archive, features=["published"]))
    lost = {entry["what"] for entry in table.excluded}
    assert lost == {f"{FIRST}, trial 29", f"{FIRST}, trial 30", replica.MISPLACED_LOG}
    names, trials = list(table.data.columns["name"]), table.data.trials
    for window in ("dm_post", "fb_post"):
        column = table.data.X[:, names.index(f"x_td_mean_Fz_{window}")]
        np.testing.assert_allclose(column, trials["trial"])


def test_the_real_trial_counts_give_the_published_rows(tmp_path):
    kept = {}
    for game in replica.games():
        replica.write_logs(tmp_path, game)
        log = logs.read_log(tmp_path / f"{game.name}_Behavioral.txt")
        classes = [replica.classes(game, kind) for kind in replica.TIMES]
        try:
            trials = matching.match_epochs(log, *classes)
        except matching.Mismatch:
            trials = log.assign(decision=matching.LOST, feedback=matching.LOST)
        labels = trials["label"][(trials[["decision", "feedback"]] != matching.LOST).all(axis=1)]
        kept[game.name] = [len(labels), labels.sum()]
    counts = published_table("session_counts").set_index("session")[["study_rows", "study_lie"]]
    assert kept == {name: list(row) for name, row in counts.iterrows()}
    assert np.sum(list(kept.values()), axis=0).tolist() == [10_642, 5_060]


@given(st.integers(0, 2**32), st.lists(st.integers(0, 299), max_size=3, unique=True))
def test_a_trial_called_certain_has_its_own_epoch(seed, lost):
    rng = np.random.default_rng(seed)
    decisions, right = rng.integers(4, size=300), rng.random(300) < 0.5
    log = pd.DataFrame([matching.DECISION_CLASSES[c] for c in decisions], columns=["type", "label"])
    log["guess"] = np.where(right, log["label"], 1 - log["label"])
    recorded = np.delete(np.arange(300), lost)
    trials = matching.match_epochs(log, decisions[recorded], np.where(right, 0, 1)[recorded])
    certain = trials[trials["certain"]]
    assert list(recorded[certain["decision"]]) == list(certain.index)
    assert len(certain) >= 300 - 6 * len(lost)


def test_the_raw_route_finds_the_same_trials_on_both_clocks(tmp_path):
    sessions = replica.games([PLAIN, FIRST], per_round=4)
    root = replica.write_archive(tmp_path / "archive", sessions, preprocessed=False, raw=True)
    assert cardgame.propose(root)["dataset"]["options"] == {"route": "raw"}
    keys = {"features": ["band_power"], "epoch": {"tmax": 1.0}, "preprocess": {"ica": False}}
    frame = dyadecode.features(write_study(tmp_path / "study", root, raw=True, **keys), jobs=1)
    for game in sessions:
        own, played = frame[frame["deceiver"] == game.player], game.played[~game.played["lost"]]
        assert list(own["trial"]) == list(played["trial"])
        assert list(own["label"] == "lie") == list(played["label"] == 1)
    lies = frame["label"] == "lie"
    for column in ("x_Cz_alpha_w0", "x_obs_Cz_alpha_w0"):
        assert frame[column][lies].quantile(0.1) > frame[column][~lies].quantile(0.9)
    assert "x_PO4_alpha_w0" in frame
    assert not any("Oz" in name or "EOG" in name for name in frame)


def test_a_download_by_hand_works_through_init(single, cli, tmp_path):
    _, root, _ = single
    packed = tmp_path / "downloads"
    for name in ("Preprocessed", replica.LOG_FOLDER):
        shutil.make_archive(packed / name, "zip", root, name)
    before = sorted(packed.rglob("*"))
    assert cli("init", packed, "--out", tmp_path / "mine").exit_code == 0
    study = open_study(tmp_path / "mine", **SMALL)
    assert study.manifest.where == {"condition": ["spontaneous"]}
    assert len(load_features(study).data.trials) == 22
    assert sorted(packed.rglob("*")) == before


def test_the_top_level_manifest_is_the_one_that_init_writes():
    written = yaml.safe_load((Path(__file__).parents[2] / "data_manifest.yaml").read_text())
    written["dataset"]["files"][0].setdefault("needed", True)
    assert Manifest.parse(written) == Manifest.parse(manifest("data/cardgame"))


def test_the_manifest_can_exclude_sessions_and_trials(archive, tmp_path):
    exclude = [{"dyad": "sub19_sub22"}, {"dyad": "sub20_sub21", "session": 2, "trial": 3}]
    trials = table_of(write_study(tmp_path, archive, exclude=exclude, **SMALL)).data.trials
    assert set(trials["dyad"]) == {"sub20_sub21"}
    assert len(trials) == 2 * 44 - 3


def test_paired_epochs_are_those_of_the_trials_asked_for(archive, tmp_path):
    from dyadecode.pipeline.epochs import paired_sessions

    epochs = paired_sessions(open_study(write_study(tmp_path, archive, **SMALL)))[1].load()
    assert (epochs.sfreq, epochs.tmin, epochs.deceiver.shape) == (100, 0, (42, 30, 100))
    fz = epochs.observer[:, epochs.observer_channels.index("Fz"), 0]
    np.testing.assert_allclose(fz, (epochs.trials["trial"] + 1000) * 1e-6, rtol=1e-5)


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("fs", lambda _: 250, "the sampling rate fs is 250 Hz, but 100 Hz"),
        ("t", lambda t: t + 100, "the time axis t is 350 samples from -400"),
        ("className", lambda names: names[:, [0, 1, 3, 2]], "className is .*'instT', 'instL'"),
        ("clab", lambda names: np.where(names == "Cz", "CPz", names), r"lacking \['Cz'\]"),
        ("x", lambda x: x[:, :, 1:], "the shape of x is"),
        ("x", lambda x: x * 1e-6, "typical range"),
        ("x", lambda x: np.where(x == x.max(), np.nan, x), "not finite"),
        ("y", lambda y: y * 0, "y of epoch 1"),
        ("y", lambda y: y[::-1], "the observer's y is different"),
    ],
)
def test_a_broken_assumption_is_named(single, field, change, message):
    game, root, study = single
    content = replica.structs(game, "DecisionMaking")
    content["observer"][field] = change(content["observer"][field])
    replica.write_mat(root / "Preprocessed/DecisionMaking" / f"{PLAIN}.mat", content)
    with pytest.raises(InputError, match=f"{PLAIN}.mat.*{message}"):
        table_of(study)


def test_a_file_cut_short_is_named(single):
    _, root, study = single
    path = root / "Preprocessed/Feedback" / f"{PLAIN}.mat"
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged or cut short"):
        table_of(study)


def test_a_log_saved_on_windows_reads_the_same(single):
    _, root, _ = single
    path = root / replica.LOG_FOLDER / f"{PLAIN}_Behavioral.txt"
    clean = logs.read_log(path)
    path.write_bytes(path.read_text().replace(" ", "\t").replace("\n", "\r\n").encode("utf-8-sig"))
    pd.testing.assert_frame_equal(logs.read_log(path), clean)


@pytest.mark.parametrize(
    ("ending", "change", "message"),
    [
        ("Behavioral", lambda text: text.replace(" true ", " truth ", 1), r"line \d+: expected"),
        ("Behavioral", lambda text: text.replace("\n2 1 ", "\n2 2 "), "missing, repeated or out"),
        ("Timestamp", lambda text: text.replace("obsInp_Lie", "x", 1), "has 21 obsInp_Lie and"),
    ],
)
def test_a_changed_log_is_named(single, ending, change, message):
    _, root, study = single
    path = root / replica.LOG_FOLDER / f"{PLAIN}_{ending}.txt"
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=message):
        table_of(study)


def test_the_cleaned_epochs_are_not_preprocessed_again(single):
    with pytest.raises(InputError, match="Preprocessed epochs are clean"):
        load_features(open_study(single[2], preprocess={"bandpass": [2, 30]}))


def test_a_study_without_data_says_how_to_get_them(tmp_path):
    with pytest.raises(InputError, match="dyadecode fetch"):
        table_of(write_study(tmp_path, tmp_path / "nothing"))
