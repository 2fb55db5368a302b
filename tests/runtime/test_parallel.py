import logging

import pytest
from threadpoolctl import threadpool_info

from dyadecode import InputError
from dyadecode.runtime import parallel
from dyadecode.runtime.memory import require_memory
from dyadecode.runtime.parallel import execution, map_tasks

done, failing = [], set()


def multiply(factor, task):
    if task in failing:
        raise KeyboardInterrupt
    done.append(task)
    return factor * task


def blas_threads(*_):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_an_interrupted_job_resumes_and_another_job_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_SECONDS_WORTH_SAVING", 0)

    def run(factor):
        done.clear()
        with execution(jobs=1, checkpoints=tmp_path):
            return map_tasks(multiply, factor, range(5), description="", resume=True)

    failing.add(3)
    with pytest.raises(KeyboardInterrupt):
        run(2)
    failing.clear()
    assert (run(3), done) == ([0, 3, 6, 9, 12], [0, 1, 2, 3, 4])
    assert (run(2), done) == ([0, 2, 4, 6, 8], [3, 4])
    assert not list(tmp_path.iterdir())


def test_workers_do_not_multiply_with_blas_threads():
    with execution(jobs=2):
        assert map_tasks(blas_threads, None, range(2), description="") == [{1}, {1}]


def test_a_long_job_says_so_first(caplog):
    with execution(jobs=1), caplog.at_level(logging.WARNING):
        map_tasks(multiply, 1, range(2), description="H1", seconds=600)
    assert "H1: estimated time about 10 min." in caplog.text


def test_an_impossible_job_is_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"needs about 1000000\.0 GB .* Use fewer\."):
        require_memory(1e15, "This job", "Use fewer.")
