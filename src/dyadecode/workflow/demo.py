"""The demonstration: a simulated study, from raw EEG to its report."""

from pathlib import Path

from dyadecode.datasets.simulation.designs import simulate
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.parallel import execution
from dyadecode.workflow.planted import Truth, read_truth
from dyadecode.workflow.run import Run, run


def demo(
    out: Path, *, signature: str = "dyad", seed: int = 0, jobs: int | None = None
) -> tuple[Run, Truth]:
    """Simulate a game in the folder `out`, and run everything on it.

    An earlier demonstration in `out` with the same signature and seed is used again.
    """
    with execution(jobs=jobs):
        if read_truth(out) is None:
            simulate(out, signature=signature, seed=seed)
        truth = read_truth(out)
        if truth is None or (truth.signature, truth.seed) != (signature, seed):
            raise InputError(f"{out} holds another simulation. Name a new folder with --out.")
        return run(out), truth
