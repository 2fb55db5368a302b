"""The one map that runs tasks. It owns workers, progress and resuming."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from dyadecode.runtime import cluster
from dyadecode.runtime.checkpoints import Checkpoints, discard
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.memory import available_bytes
from dyadecode.runtime.progress import track

logger = logging.getLogger(__name__)

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_SECONDS_WORTH_A_NOTICE = 60
_SECONDS_WORTH_SAVING = 0.2
_SECONDS_WORTH_PROCESSES = 8
_SECONDS_WORTH_A_THREAD = 0.003  # shorter tasks are mostly Python, and only fight for the GIL


@dataclass(frozen=True)
class _Execution:
    jobs: int | None = None
    client: Any = None
    checkpoints: Path | None = None
    finished: list[Path] = field(default_factory=list)


_execution: ContextVar[_Execution | None] = ContextVar("execution", default=None)
_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)


@contextmanager
def execution(
    *, jobs: int | None = None, scheduler: Any = None, checkpoints: Path | None = None
) -> Iterator[None]:
    """Say where the maps inside the block run. What is not given is inherited.

    Parameters
    ----------
    jobs : int | None
        Workers on this machine. None or -1 uses every core.
    scheduler : str | distributed.Client | None
        A Dask cluster to use instead.
    checkpoints : Path | None
        Where slow tasks are saved. They are removed when the outermost block ends well.
    """
    if jobs is not None and jobs < 1 and jobs != -1:
        raise InputError(f"jobs must be at least 1, or -1 for every core, not {jobs}.")
    outer = _execution.get()
    base = outer or _Execution()
    with cluster.connect(scheduler) as client:
        current = replace(
            base,
            jobs=jobs or base.jobs,
            client=client or base.client,
            checkpoints=checkpoints or base.checkpoints,
        )
        token = _execution.set(current)
        try:
            yield
        finally:
            _execution.reset(token)
    if outer is None:
        discard(current.finished)


def inside_task() -> bool:
    """Tell whether the caller is itself part of a task, where further maps run in place."""
    return _inside_task.get()


def map_tasks(
    function: Callable[[Shared, Task], Outcome],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    description: str,
    processes: bool = False,
    resume: bool = False,
    seconds: float | None = None,
    task_bytes: float = 0,
) -> list[Outcome]:
    """Return ``[function(shared, task) for task in tasks]``, computed on the current workers.

    Every task gets one BLAS thread, so results do not depend on the number of workers.

    Parameters
    ----------
    function : callable
        Defined at module level, so that other processes can import it.
    shared : object
        What all tasks read. A cluster receives it once.
    tasks : sequence
        The part that differs.
    description : str
        Shown beside the progress bar.
    processes : bool
        Use processes, for work that holds the GIL or global state. Otherwise threads.
    resume : bool
        Save slow tasks as they finish, and reuse those of an interrupted run.
    seconds : float | None
        The estimated time on one core. Long jobs are announced; short ones start no workers.
    task_bytes : float
        The memory that one task needs. No more tasks run at once than fit.
    """
    if inside_task():
        return [function(shared, task) for task in tasks]
    current = _execution.get() or _Execution()
    saved = None
    if resume and current.checkpoints is not None:
        saved = Checkpoints(current.checkpoints, (function, shared, *tasks))
    outcomes: dict[int, Outcome] = saved.load(range(len(tasks))) if saved else {}
    pending = [(index, task) for index, task in enumerate(tasks) if index not in outcomes]
    if seconds is not None:
        seconds *= len(pending) / max(len(tasks), 1)

    if current.client is not None:
        workers = cluster.count_threads(current.client)
        finished = cluster.run(current.client, _run_task, function, shared, pending)
    else:
        workers = _count_workers(current.jobs, len(pending), processes, seconds, task_bytes)
        finished = _run_locally(function, shared, pending, workers, processes)
    if seconds is not None and seconds / workers > _SECONDS_WORTH_A_NOTICE:
        logger.warning("%s: estimated time %s.", description, _in_words(seconds / workers))

    for index, outcome, elapsed in track(finished, total=len(pending), description=description):
        outcomes[index] = outcome
        if saved and elapsed > _SECONDS_WORTH_SAVING:
            saved.save(index, outcome)
    if saved and (folder := saved.release()):
        current.finished.append(folder)
    return [outcomes[index] for index in range(len(tasks))]


def _count_workers(
    jobs: int | None, n_tasks: int, processes: bool, seconds: float | None, task_bytes: float
) -> int:
    threshold = _SECONDS_WORTH_PROCESSES if processes else _SECONDS_WORTH_A_THREAD * n_tasks
    if seconds is not None and seconds < threshold:
        return 1
    workers = joblib.cpu_count() if jobs in (None, -1) else jobs
    if task_bytes:
        workers = min(workers, int(0.8 * available_bytes() / task_bytes))
    return max(1, int(min(workers, n_tasks)))


def _run_locally(
    function: Callable[[Shared, Task], Outcome],
    shared: Shared,
    pending: Sequence[tuple[int, Task]],
    workers: int,
    processes: bool,
) -> Iterator[tuple[int, Outcome, float]]:
    if processes and workers > 1:
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(workers, return_as="generator_unordered")
        yield from parallel(joblib.delayed(_run_task)(function, shared, item) for item in pending)
        return
    with _thread_pools().limit(limits=1):
        if workers == 1:
            yield from (_run_task(function, shared, item) for item in pending)
            return
        pool = ThreadPoolExecutor(workers)
        try:
            yield from pool.map(lambda item: _run_task(function, shared, item), pending)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _run_task(
    function: Callable[[Shared, Task], Outcome], shared: Shared, item: tuple[int, Task]
) -> tuple[int, Outcome, float]:
    index, task = item
    start = time.perf_counter()
    context = Context()
    context.run(_inside_task.set, True)
    return index, context.run(function, shared, task), time.perf_counter() - start


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  # SciPy's own BLAS must be loaded to be found

    return ThreadpoolController()


def _in_words(seconds: float) -> str:
    minutes = round(seconds / 60)
    return f"about {minutes} min" if minutes < 120 else f"about {seconds / 3600:.1f} h"
