"""One simulated study gives one answer, however it is saved."""

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
from support.recordings import save, write_study

import dyadecode
from dyadecode.eeg.reading import quiet

SIZE = {"dyads": 3, "trials": 24, "blocks": 2, "channels": 16, "sfreq": 256}
EPOCH = {"tmax": 1.0}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return dyadecode.simulate(tmp_path_factory.mktemp("fif"), **SIZE).parent


@pytest.fixture(scope="module")
def expected(original):
    return answers(original)


def answers(study):
    options = {"permutations": 19, "brain": "both"}
    table = dyadecode.features(study, brain="both")
    return table, dyadecode.h1(study, **options), dyadecode.synchrony(study, measures="plv")


def people(original):
    for row in pd.read_csv(original / "recordings.csv").to_dict("records"):
        yield row, mne.io.read_raw(original / row["file"], preload=True)


def as_files(original, folder, suffix):
    rows = [
        row | {"file": save(raw, folder / f"{row['person']}{suffix}")}
        for row, raw in people(original)
    ]
    return write_study(folder, rows, pd.read_csv(original / "trials.csv"), epoch=EPOCH)


def as_two_heads(original, folder):
    rows, heads = zip(*people(original), strict=True)
    for row, raw in zip(rows, heads, strict=True):
        seat = row["person"][-1].upper()
        raw.rename_channels({name: f"{seat}_{name}" for name in raw.ch_names})
        row.update(file=f"{row['dyad']}_raw.fif", channels=f"{seat}_*")
    for row, first, second in zip(rows[::2], heads[::2], heads[1::2], strict=True):
        save(first.add_channels([second]), folder / row["file"])
    return write_study(folder, rows, pd.read_csv(original / "trials.csv"), epoch=EPOCH)


def as_bids(original, folder):
    trials = pd.read_csv(original / "trials.csv").assign(duration=0)
    for row, raw in people(original):
        raw.info["line_freq"] = 50
        path = mne_bids.BIDSPath(row["person"], task="game", datatype="eeg", root=folder / "bids")
        mne_bids.write_raw_bids(raw, path, format="BrainVision", allow_preload=True)
        events = trials[trials["dyad"] == row["dyad"]].rename(columns={"label": "trial_type"})
        columns = ["onset", "duration", "trial_type", "deceiver", "block"]
        target = path.update(suffix="events", extension=".tsv").fpath
        events[columns].to_csv(target, sep="\t", index=False)
    manifest = dyadecode.init(folder / "bids", folder / "study")
    manifest.write_text(f"{manifest.read_text()}\nepoch: {EPOCH}\n")
    return manifest


FORMATS = {
    "BrainVision": (lambda *folders: as_files(*folders, ".vhdr"), 1e-4),
    "EDF": (lambda *folders: as_files(*folders, ".edf"), 1e-2),
    "two heads in one file": (as_two_heads, 1e-6),
    "BIDS": (as_bids, 1e-4),
}
"""Each writer, and the share of a feature's spread by which its rounding may move it."""


@pytest.mark.parametrize("name", FORMATS)
def test_the_same_features_and_answers_as_from_fif(original, expected, tmp_path, name):
    write, precision = FORMATS[name]
    with quiet():
        study = write(original, tmp_path)
    table, *results = answers(study)
    reference, *wanted = expected
    for column in ("dyad", "trial", "block", "label"):
        assert table[column].tolist() == reference[column].tolist()
    ours, theirs = table.filter(regex="^x_"), reference.filter(regex="^x_")
    pd.testing.assert_frame_equal(ours.isna(), theirs.isna())
    assert np.nanmean((ours - theirs).abs() / theirs.std()) < precision
    for result, other in zip(results, wanted, strict=True):
        assert result.value == pytest.approx(other.value, abs=precision / 5)
        assert result.p == other.p
