import shutil
import subprocess
import sys

import pandas as pd
import pytest
from support.recordings import UNCLEANED, irregular, make_raw, numbered, save, write_study

from dyadecode import InputError, features
from dyadecode.pipeline.cleaning import Job
from dyadecode.runtime import memory

ONSETS = irregular(6)
PEOPLE = ["A", "B", "C"]


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    for seed, person in enumerate(PEOPLE):
        save(make_raw(numbered(ONSETS, 25, seed=seed)), folder / f"{person}.vhdr")
    rows = [{"dyad": person, "person": person, "file": f"{person}.vhdr"} for person in PEOPLE]
    trials = [{"dyad": name, "deceiver": name, "onset": at} for name in PEOPLE for at in ONSETS]
    return write_study(folder, rows, trials, **UNCLEANED)


@pytest.fixture
def work(monkeypatch):
    """Return a function that tells who was cleaned, and who measured, since it was last called."""
    done = {"_clean": [], "_measure": []}

    def spy(step, original):
        def run(job):
            done[step].append(job.source.recording.person)
            return original(job)

        monkeypatch.setattr(Job, step, run)

    def since():
        people = tuple("".join(each) for each in done.values())
        for each in done.values():
            each.clear()
        return people

    for step in done:
        spy(step, getattr(Job, step))
    return since


def python(study, code):
    start = "import sys, dyadecode; study = sys.argv[1]\n"
    return subprocess.Popen([sys.executable, "-c", start + code, study])


def test_only_what_a_change_touches_is_done_again(study, work):
    first = features(study)
    assert work() == ("ABC", "ABC")
    pd.testing.assert_frame_equal(features(study), first)
    moved = shutil.copytree(study, study.with_name("moved"))
    trials = pd.read_csv(moved / "trials.csv")
    trials.assign(label=trials["label"].to_numpy()[::-1]).to_csv(moved / "trials.csv", index=False)
    assert (features(moved)["label"] != first["label"]).all()
    assert work() == ("", "")

    save(make_raw(-numbered(ONSETS, 25, seed=1)), study / "B.vhdr")
    signs = features(study)["x_Cz_mean_w0"] / first["x_Cz_mean_w0"]
    assert signs.tolist() == [1] * 6 + [-1] * 6 + [1] * 6
    assert work() == ("B", "B")
    for change in ({"features": ["variance"]}, {"epoch": {"tmax": 1}}, {"reject": 5000}):
        features(study, **change)
        assert work() == ("", "ABC")
    features(study, preprocess={"ica": False})
    assert work() == ("ABC", "ABC")


def test_a_kill_loses_only_the_recording_in_hand(study, work):
    code = """
import os, numpy
savez = numpy.savez
def die(path, **parts):
    savez(path, **parts)
    if path.parts[-3] == "signals" and "person-C" in path.parent.name:
        os.truncate(path, 100)
        os._exit(9)
numpy.savez = die
dyadecode.features(study, jobs=1)
"""
    assert python(study, code).wait() == 9
    assert len(features(study)) == 18
    assert work() == ("C", "C")


def test_an_interruption_loses_only_the_recording_in_hand(study, work, monkeypatch):
    clean = Job._clean

    def interrupt(job):
        if job.source.recording.person == "B":
            raise KeyboardInterrupt
        return clean(job)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Job, "_clean", interrupt)
        features(study)
    work()
    features(study)
    assert work() == ("BC", "BC")


def test_two_runs_at_once_leave_a_sound_cache_that_needs_no_mne(study, work):
    expected = features(shutil.copytree(study, study.with_name("alone")))
    runs = [python(study, "dyadecode.features(study, jobs=1)") for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    work()
    pd.testing.assert_frame_equal(features(study), expected)
    assert work() == ("", "")
    heavy = "{'mne', 'numba', 'sklearn', 'matplotlib', 'antropy'}"
    assert not python(
        study, f"dyadecode.features(study); assert not {heavy} & set(sys.modules)"
    ).wait()


def test_workers_give_the_same_table(study, monkeypatch):
    expected = features(shutil.copytree(study, study.with_name("serial")), jobs=1)
    monkeypatch.setattr(Job, "seconds", 10)
    pd.testing.assert_frame_equal(features(study, jobs=2), expected)


def test_a_study_whose_folder_takes_no_cache_still_runs(study, caplog):
    (study / "derivatives").write_text("a file is in the way")
    assert len(features(study)) == 18
    assert "was not cached" in caplog.text


def test_a_job_that_cannot_fit_in_memory_is_refused_first(study, work, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 1e8)
    with pytest.raises(InputError, match=r"Cleaning A\.vhdr.*0\.4 GB.*0\.1 GB.*channels\.use"):
        features(study)
    assert work() == ("", "")
