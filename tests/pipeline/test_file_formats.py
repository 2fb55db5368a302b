import edfio
import mne
import numpy as np
import pandas as pd
import pytest
from support.recordings import (
    CAP,
    UNCLEANED,
    irregular,
    make_raw,
    noise,
    numbered,
    save,
    trial_numbers,
    write_study,
)

from dyadecode import DesignError, InputError, features
from dyadecode.pipeline.epochs import paired_sessions
from dyadecode.study.study import open_study

ONSETS = irregular(6)
SIGNAL = numbered(ONSETS, 25)
TABLE = pd.DataFrame((SIGNAL.T * 1e6).round(3), columns=CAP)
MEANS = [TABLE["Cz"][round(100 * onset) :][:50].mean() for onset in ONSETS]


def alone(path, onsets=ONSETS, row=(), **manifest):
    rows = [{"person": "A", "file": str(path), **dict(row)}]
    return write_study(path.parent, rows, {"onset": onsets}, **UNCLEANED | manifest)


def text_study(folder, text, **row):
    (folder / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return alone(folder / "a.csv", row={"sfreq": 100, "unit": "uV"} | row)


PLAIN = TABLE.to_csv(index=False)
TEXTS = {
    "plain": PLAIN,
    "excel": "\ufeff" + TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "spaces": TABLE.to_string(index=False),
    "padded": PLAIN.replace(",", ", "),
    "quoted": TABLE.to_csv(index=False, quoting=1),
    "index": TABLE.to_csv(),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "doubled line ends": PLAIN.replace("\n", "\r\r\n"),
    "comments": "%OpenBCI, a, b, c, d, e\n%Rate = 100 Hz\n" + PLAIN,
    "title": "Session 1,,,,,\n,,,,,\n" + PLAIN + ",,,,,\n\n",
    "extras": TABLE.assign(time=TABLE.index * 10, label=1, note="ok").to_csv(index=False),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_signals_as_people_save_them(tmp_path, form):
    table = features(text_study(tmp_path, TEXTS[form]))
    assert table["x_Cz_mean_w0"].tolist() == pytest.approx(MEANS, abs=1e-3)
    assert len(table.filter(like="x_").columns) == len(CAP)


def test_a_label_column_beside_numbered_channels_is_no_channel(tmp_path):
    numbered_cap = TABLE.set_axis([f"ch{k}" for k in range(6)], axis=1)
    table = features(text_study(tmp_path, numbered_cap.assign(y=TABLE["Cz"]).to_csv(index=False)))
    assert list(table.filter(like="x_")) == [f"x_ch{k}_mean_w0" for k in range(6)]


def test_lost_samples_in_text_cost_only_their_trial(tmp_path):
    holed = TABLE.copy()
    holed.loc[round(100 * ONSETS[1]) + 5 : round(100 * ONSETS[1]) + 25] = np.nan
    table = features(text_study(tmp_path, holed.to_csv(index=False)))
    assert table["trial"].tolist() == trial_numbers(table) == [1, 3, 4, 5, 6]


def test_a_text_column_of_markers_gives_trials(tmp_path):
    marks = pd.Series(["lie", "truth"] * 3, np.rint(100 * ONSETS).astype(int))
    (tmp_path / "a.csv").write_text("# exported\n" + TABLE.assign(Marker=marks).to_csv(index=False))
    rows = [{"person": "A", "file": "a.csv", "sfreq": 100, "unit": "uV"}]
    rules = {"lie": "lie", "truth": "truth"}
    table = features(write_study(tmp_path, rows, markers=rules, **UNCLEANED))
    assert table["x_Cz_mean_w0"].tolist() == pytest.approx(MEANS, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "row", "message"),
    [
        (PLAIN, {"sfreq": None}, "sfreq column"),
        (PLAIN, {"unit": None}, "unit: uV"),
        (PLAIN, {"unit": "furlong"}, "Choose from: V, mV, uV"),
        (PLAIN.encode("utf-16"), {}, "not UTF-8"),
        ("", {}, "is empty"),
        (",".join(CAP), {}, "no samples"),
        (PLAIN.partition("\n")[2], {}, "first row holds numbers"),
        (TABLE.T.to_csv(header=False), {}, "a column for each channel"),
        (PLAIN.replace("\n", "\n1,2,oops,4,5,6\n", 1), {}, "row 2 of column Cz holds 'oops'"),
        (TABLE.assign(time=TABLE.index / 128).to_csv(index=False), {}, "gives 128 rows"),
    ],
    ids=range(10),
)
def test_text_that_cannot_be_a_signal_is_refused(tmp_path, text, row, message):
    with pytest.raises(InputError, match=f"a.csv.*person A.*{message}"):
        features(text_study(tmp_path, text, **row))


@pytest.mark.parametrize("name", ["run.1 é.edf", "A.EDF", "a.bdf", "a.vhdr", "a.fif", "a.fif.gz"])
def test_formats_and_odd_names(tmp_path, name):
    raw, path = make_raw(SIGNAL), tmp_path / name
    if ".fif" in name:
        raw.save(path, verbose="error")
    else:
        save(raw, tmp_path / name.lower()).rename(path)
    assert features(alone(path))["x_Cz_mean_w0"].tolist() == pytest.approx(MEANS, abs=0.02)


@pytest.mark.parametrize(
    "suffix", [".edf", ".bdf", ".vhdr", ".fif", ".set", ".xdf", ".cnt", ".pdf"]
)
@pytest.mark.parametrize("content", [b"", b"not a recording " * 99], ids=["empty", "junk"])
def test_a_broken_recording_stops_the_run_by_name_unless_excluded(tmp_path, suffix, content):
    save(make_raw(SIGNAL), tmp_path / "a_raw.fif")
    (tmp_path / f"b{suffix}").write_bytes(content)
    rows = [
        {"person": "A", "file": "a_raw.fif"},
        {"dyad": "d2", "person": "B", "file": f"b{suffix}"},
    ]
    trials = {"onset": ONSETS, "dyad": ["d1", "d2"] * 3, "deceiver": ["A", "B"] * 3}
    study = write_study(tmp_path, rows, trials, **UNCLEANED)
    with pytest.raises(InputError, match=rf"b\{suffix} \(dyad d2, session 1, person B\).*exclude"):
        features(study)
    assert trial_numbers(features(study, exclude=[{"dyad": "d2"}])) == [1, 3, 5]


@pytest.mark.parametrize("name", ["a.edf", "a.vhdr", "a_raw.fif"])
def test_a_file_that_was_cut_short_stops_the_run(tmp_path, name):
    path = save(make_raw(SIGNAL), tmp_path / name)
    samples = path.with_suffix(".eeg") if name == "a.vhdr" else path
    samples.write_bytes(samples.read_bytes()[: samples.stat().st_size // 4])
    with pytest.raises(InputError, match=f"{name}.*person A"):
        features(alone(path))


def test_a_missing_companion_is_named(tmp_path):
    path = save(make_raw(SIGNAL), tmp_path / "a.vhdr")
    path.with_suffix(".eeg").unlink()
    with pytest.raises(InputError, match=r"a\.vhdr.*a\.eeg"):
        features(alone(path))


def test_a_discontinuous_edf_file_is_refused_only_if_it_pauses(tmp_path):
    path = save(make_raw(SIGNAL, markers=[(1.0, "go")]), tmp_path / "a.edf")
    content = path.read_bytes().replace(b"EDF+C", b"EDF+D")
    path.write_bytes(content)
    assert len(features(alone(path))) == 6
    path.write_bytes(content.replace(b"+24\x14\x14", b"+84\x14\x14"))
    assert not edfio.read_edf(path).is_continuous
    with pytest.raises(InputError, match=r"discontinuous EDF\+ file with 60 s of pauses"):
        features(alone(path))


def saved_epochs(path, kept, seed):
    raw = make_raw(numbered(ONSETS, 25, seed=seed))
    codes = np.array([1, 2] * 3)
    events = np.column_stack([np.rint(100 * ONSETS), 0 * codes, codes]).astype(int)[kept]
    names = {"lie": 1, "truth": 2}
    epochs = mne.Epochs(raw, events, names, -0.2, 0.79, None, preload=True, verbose="error")
    epochs.save(path, verbose="error")
    return epochs


def test_files_of_epochs_pair_by_their_events(tmp_path):
    saved_epochs(tmp_path / "a-epo.fif", [0, 1, 2, 4, 5], 1)
    saved_epochs(tmp_path / "b-epo.fif", [0, 2, 3, 4, 5], 2)
    rows = [{"person": "A", "file": "a-epo.fif"}, {"person": "B", "file": "b-epo.fif"}]
    study = write_study(tmp_path, rows, {"onset": ONSETS}, **UNCLEANED)
    table = features(study)
    assert table["trial"].tolist() == trial_numbers(table) == [1, 2, 3, 5, 6]
    np.testing.assert_array_equal(trial_numbers(table, "x_obs_Cz_mean_w0"), [1, np.nan, 3, 5, 6])
    with pytest.raises(InputError, match=r"cover -0\.2 to 0\.8 s, but `epoch` asks for 0 to 2 s"):
        features(study, epoch={"tmax": 2})


def test_resampled_epochs_keep_their_times_and_their_events_give_labels(tmp_path):
    epochs = saved_epochs(tmp_path / "old-epo.fif", slice(None), 1)
    epochs.resample(50, verbose="error").save(tmp_path / "a-epo.fif", verbose="error")
    rows, rules = [{"person": "A", "file": "a-epo.fif"}], {"lie": "lie", "truth": "truth"}
    table = features(write_study(tmp_path, rows, markers=rules, **UNCLEANED))
    assert table["onset"].tolist() == pytest.approx(ONSETS)
    assert table["label"].tolist() == ["lie", "truth"] * 3


@pytest.mark.parametrize("partner", ["preproc_S2.fif", "participant2-epo.fif"])
def test_the_real_dyad_pairs_25_epochs_of_33(shared, tmp_path, partner):
    paths = [shared / "eeg/hypyp_dyad" / name for name in ("preproc_S1.fif", partner)]
    one, two = (mne.read_epochs(path, verbose="error") for path in paths)
    rows = [{"person": person, "file": path} for person, path in zip("AB", paths, strict=True)]
    trials, epoch = {"onset": one.events[:, 0] / 500}, {"tmin": -0.5, "tmax": 0.5}
    study = write_study(tmp_path, rows, trials, **UNCLEANED | {"epoch": epoch})
    [pair] = paired_sessions(open_study(study))
    paired = pair.load()
    _, ours, theirs = np.intersect1d(one.events[:, 0], two.events[:, 0], return_indices=True)
    assert (len(one), len(paired.trials)) == (33, 25)
    for found, epochs in ((paired.deceiver, one[ours]), (paired.observer, two[theirs])):
        expected = epochs.get_data(paired.deceiver_channels)[..., :500]
        np.testing.assert_allclose(found, expected, atol=1e-10)


def test_the_real_dyad_under_default_settings(shared, tmp_path):
    paths = [shared / f"eeg/hypyp_dyad/preproc_S{number}.fif" for number in (1, 2)]
    rows = [{"person": person, "file": path} for person, path in zip("AB", paths, strict=True)]
    trials = {"onset": mne.read_epochs(paths[0], verbose="error").events[:, 0] / 500}
    table = features(write_study(tmp_path, rows, trials), brain="both")
    assert (len(table), len(table.dropna())) == (33, 25)


def test_a_table_of_features_has_no_epochs():
    table = pd.DataFrame(
        {"dyad": 1, "session": 1, "deceiver": "A", "label": [0, 1], "x_a": noise(1, 0.02)[0]}
    )
    with pytest.raises(DesignError, match="two people's EEG recordings"):
        paired_sessions(open_study(table))
