"""Finished tasks of an unfinished job, kept so that a rerun starts where it stopped."""

import logging
import pickle
import shutil
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib

from dyadecode import __version__
from dyadecode.runtime.files import atomic_path

logger = logging.getLogger(__name__)


class Checkpoints:
    """The saved task results of one job, in a folder named by the hash of all its inputs."""

    def __init__(self, root: Path, job: Sequence[object]) -> None:
        self._root = root
        self._job = job
        self._used = False

    @cached_property
    def _folder(self) -> Path | None:
        try:
            # Piece by piece, since hashing holds all that it has seen of one object.
            return self._root / str(joblib.hash((__version__, *map(joblib.hash, self._job))))
        except (pickle.PicklingError, TypeError, AttributeError):
            return None  # a model that cannot be pickled cannot be recognised again

    def load(self, indices: Iterable[int]) -> dict[int, Any]:
        """Return the results that an earlier run of this job left behind."""
        # Hashing the inputs takes time, so look only if some job was interrupted.
        if not any(self._root.glob("*")) or self._folder is None:
            return {}
        results = {}
        for index in indices:
            try:
                results[index] = joblib.load(self._folder / f"{index}.pkl")
            except FileNotFoundError:
                continue
        if results:
            self._used = True
            logger.info("Resuming: %d finished tasks found.", len(results))
        return results

    def save(self, index: int, result: object) -> None:
        """Keep one task's result."""
        if self._folder is None:
            return
        self._used = True
        try:
            with atomic_path(self._folder / f"{index}.pkl") as scratch:
                joblib.dump(result, scratch)
        except OSError as error:
            # A read-only study, or a twin run that finished first: the result is still in hand.
            logger.debug("No checkpoint was written: %s", error)

    def release(self) -> Path | None:
        """Let go of the job's inputs, and return its folder if it holds anything."""
        self._job = ()
        return self._folder if self._used else None


def discard(folders: Iterable[Path]) -> None:
    """Remove the checkpoints of jobs that have ended well."""
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
