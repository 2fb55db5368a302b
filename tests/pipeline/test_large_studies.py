"""A study of many recordings is handled a few of them at a time."""

from weakref import WeakSet

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support.memory import peak_bytes
from support.recordings import UNCLEANED, make_raw, noise, save, write_study

from dyadecode import features
from dyadecode.cli.signals import _save_quality
from dyadecode.pipeline import interbrain
from dyadecode.pipeline.cleaning import Job
from dyadecode.study import matrix


def write_dyads(folder, n_dyads, n_trials, **settings):
    people = [(f"d{dyad}", f"{name}{dyad}") for dyad in range(n_dyads) for name in "AB"]
    for seed, (_, person) in enumerate(people):
        save(make_raw(noise(6, 2 * n_trials + 6, seed=seed)), folder / f"{person}_raw.fif")
    rows = [{"dyad": dyad, "person": who, "file": f"{who}_raw.fif"} for dyad, who in people]
    trials = [
        {"dyad": dyad, "deceiver": who, "onset": 1 + 2 * trial + who.startswith("B")}
        for dyad, who in people
        for trial in range(n_trials)
    ]
    return write_study(folder, rows, trials, synchronized=True, **UNCLEANED | settings)


def test_assembling_holds_the_table_once(tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "_CELLS_AT_ONCE", 2**15)
    windows = {"length": 0.1, "overlap": 0.05}
    study = write_dyads(tmp_path, 8, 100, epoch={"tmax": 4}, windows=windows)
    n_bytes = features(study, jobs=1).filter(like="x_").to_numpy().nbytes
    assert peak_bytes(features, study, jobs=1) < 2 * n_bytes


@pytest.mark.parametrize("cache_works", [True, False])
def test_nothing_is_computed_twice_with_or_without_a_cache(tmp_path, monkeypatch, cache_works):
    study, calls = write_dyads(tmp_path, 2, 3, epoch={"tmax": 1}), []
    if not cache_works:
        (study / "derivatives").write_text("a file is in the way")

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda task: calls.append(name) or original(task))

    count(Job, "_measure")
    count(interbrain, "_compute")
    table = features(study, brain="interbrain", jobs=1)
    assert calls == ["_measure"] * 4 + ["_compute"] * 2
    assert np.isfinite(table.filter(like="x_ib_")).all(axis=None)
    pd.testing.assert_frame_equal(features(study, brain="interbrain", jobs=1), table)


def test_quality_pages_are_let_go_as_they_are_saved(tmp_path, monkeypatch):
    pages, held = WeakSet(), []

    def blank(rows):
        held.append(len(pages))
        pages.add(figure := Figure((1, 1)))
        return figure

    monkeypatch.setattr("dyadecode.report.figures.quality._overview", blank)
    monkeypatch.setattr("dyadecode.report.figures.quality._cards", blank)
    _save_quality(pd.DataFrame({"lies_kept": 1, "spectrum_before": [[0.0]] * 30}), tmp_path)
    assert held == [0, 1, 1, 1]
    cards = {f"quality-recordings-{span}" for span in ("1-to-12", "13-to-24", "25-to-30")}
    assert {path.stem for path in tmp_path.glob("quality/*.png")} == {"quality", *cards}
