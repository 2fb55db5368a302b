"""The demonstration: a simulated study, from raw EEG to its report."""

from dataclasses import dataclass
from pathlib import Path

from dyadecode.datasets.simulation.designs import TRUTH_FILE, planted_truth, simulate
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.parallel import execution
from dyadecode.study.manifest import MANIFEST_NAME
from dyadecode.workflow.run import Run, run

_PLANTED = {
    "none": "Nothing was planted: lies and truths have the same EEG.",
    "universal": "Everyone was given the same trace of lying.",
    "person": "Each person was given a trace of lying of their own.",
    "dyad": "Each pair was given a trace of lying of its own: both partners have it, and no "
    "stranger does.",
    "history": "Each pair was given a trace of lying of its own, which grows as they play.",
}


@dataclass(frozen=True)
class Truth:
    """What was planted, in words, and which tests should therefore reject."""

    description: str
    expected: dict[str, bool]


def demo(
    out: Path, *, signature: str = "dyad", seed: int = 0, jobs: int | None = None
) -> tuple[Run, Truth]:
    """Simulate a game in the folder `out`, and run everything on it.

    An earlier demonstration in `out` with the same signature and seed is used again.
    """
    with execution(jobs=jobs):
        if not ((out / TRUTH_FILE).is_file() and (out / MANIFEST_NAME).is_file()):
            simulate(out, signature=signature, seed=seed)
        truth = planted_truth(out)
        if (truth.get("signature"), truth.get("seed")) != (signature, seed):
            raise InputError(f"{out} holds another simulation. Name a new folder with --out.")
        return run(out), Truth(_PLANTED[signature], truth["expected"])
