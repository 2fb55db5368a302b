"""What every speed benchmark returns."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    """One job, timed beside its peer in one run."""

    job: str
    peer: str
    goal: float
    seconds: float
    peer_seconds: float
    agreement: str  # the measured difference between the two answers
    agrees: bool
    extrapolated: str = ""  # what the peer's time was scaled up from, if it was
    peak_bytes: int = 0  # ours: call peak_bytes() before the peer runs

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds


def timed(function, *args, **kwargs):
    """Return a call's result and the seconds that it took."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def peak_bytes():
    """Return the most memory that this process has held so far (Linux)."""
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
