"""Run the task map on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from dyadecode.runtime.errors import InputError, require_extra

_CONNECT_SECONDS = 10


@contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """Yield a client for a scheduler's address. A client, or None, passes through."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    require_extra("cluster", "A scheduler", "distributed")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that "
            "`dask scheduler` printed, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        yield client


def count_threads(client: Any) -> int:
    """Return how many tasks the cluster runs at once."""
    return max(1, int(sum(client.nthreads().values())))


def run(
    client: Any,
    runner: Callable[..., Any],
    function: Callable[..., Any],
    shared: object,
    items: Sequence[object],
) -> Iterator[Any]:
    """Yield ``runner(function, shared, item)`` for every item, as each finishes."""
    from distributed import as_completed

    # Every worker holds a copy, so the job outlives any one of them. The box keeps Dask from
    # taking a list or dict apart.
    [handle] = client.scatter([_Box(shared)], broadcast=True, hash=False)
    futures = [
        client.submit(_run_boxed, runner, function, handle, _Box(item), pure=False)
        for item in items
    ]
    try:
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    finally:
        client.cancel([*futures, handle])


class _Box:
    def __init__(self, content: object) -> None:
        self.content = content


def _run_boxed(
    runner: Callable[..., Any], function: Callable[..., Any], shared: _Box, item: _Box
) -> Any:
    import scipy.linalg  # noqa: F401  # SciPy's own BLAS must be loaded to be limited
    from threadpoolctl import threadpool_limits

    # Not restored: tasks in the worker's other threads rely on the same limit.
    threadpool_limits(1)
    return runner(function, shared.content, item.content)
