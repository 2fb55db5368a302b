"""Interrupt a job after its first task, and run it again."""

import logging

import pytest

from dyadecode.runtime import parallel
from dyadecode.runtime.checkpoints import Checkpoints


def assert_resumes(run, monkeypatch, caplog):
    """Check that `run`, which returns a Result, reuses its finished task for the same answer."""
    expected, save = run().to_json(), Checkpoints.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(parallel, "_SECONDS_WORTH_SAVING", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", save_and_stop)
        run()
    with caplog.at_level(logging.INFO, "dyadecode"):
        assert run().to_json() == expected
    assert "Resuming: 1 finished" in caplog.text
