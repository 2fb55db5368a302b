"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import threading
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support.tables import simulated

import dyadecode


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def test_an_address_gives_the_local_answer(client):
    study = simulated(person=0.5)
    for test in (dyadecode.h1, dyadecode.h2):
        remote = test(study, permutations=20, scheduler=client.scheduler.address)
        pd.testing.assert_frame_equal(remote.to_frame(), test(study, permutations=20).to_frame())


def test_recordings_are_spread_too(client, tmp_path):
    found = []
    for name, scheduler in (("local", None), ("remote", client)):
        dyadecode.simulate(tmp_path / name, dyads=2, trials=12, channels=8)
        found.append(dyadecode.features(tmp_path / name, scheduler=scheduler))
    pd.testing.assert_frame_equal(*found)


def test_killing_a_worker_midway_changes_nothing(client):
    study, options = simulated(universal=0.3), {"model": "linear-svm", "permutations": 10}
    address, process = next(iter(client.run(os.getpid).items()))
    killed = threading.Event()

    def kill_when_busy():
        deadline = time.monotonic() + 120
        while len(client.processing().get(address, ())) < 2 and time.monotonic() < deadline:
            time.sleep(0.005)
        os.kill(process, signal.SIGKILL)
        killed.set()

    threading.Thread(target=kill_when_busy, daemon=True).start()
    remote = dyadecode.h1(study, scheduler=client, **options)
    assert killed.is_set()
    pd.testing.assert_frame_equal(remote.to_frame(), dyadecode.h1(study, **options).to_frame())
