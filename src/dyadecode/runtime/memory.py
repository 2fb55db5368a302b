"""Refuse a job that cannot fit in memory before it starts."""

from pathlib import Path

import psutil

from dyadecode.runtime.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_bytes() -> int:
    """Return the memory that is free to use, within a container's limit if there is one."""
    available = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(available, int(limit)) if limit.isdigit() else available


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise `InputError`, ending in `remedy`, if `job` needs more memory than is available."""
    available = available_bytes()
    if n_bytes > available:
        raise InputError(
            f"{job} needs about {n_bytes / 1e9:.1f} GB of memory, but {available / 1e9:.1f} GB "
            f"is available. {remedy}"
        )
