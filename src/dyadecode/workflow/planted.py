"""What was planted in a simulated study, in words."""

from dataclasses import dataclass
from pathlib import Path

from dyadecode.datasets.simulation.designs import planted_truth

_SIGNATURES = {
    "none": "Nothing was planted: lies and truths have the same signal.",
    "universal": "Everyone was given the same trace of lying.",
    "person": "Each person was given a trace of lying of their own.",
    "dyad": "Each pair was given its own trace of lying: both partners have it, and no stranger.",
    "confounded": "Lies and selfish choices were given one signal, and lying none of its own.",
    "history": "Each pair was given its own trace of lying, which grows as they play.",
}


@dataclass(frozen=True)
class Truth:
    """A simulation's signature and seed, and which tests should therefore reject."""

    signature: str
    seed: int
    expected: dict[str, bool]

    @property
    def description(self) -> str:
        """Say that the data are simulated, and what they hold."""
        return f"These data are simulated. {_SIGNATURES[self.signature]}"


def read_truth(folder: Path) -> Truth | None:
    """Return what `simulate` planted in the study in `folder`, or None if it did not write it."""
    try:
        truth = planted_truth(folder)
    except (OSError, ValueError, TypeError):  # a real study has no such file, or one of its own
        return None
    if not truth.get("simulated"):
        return None
    return Truth(truth["signature"], truth["seed"], truth.get("expected", {}))
