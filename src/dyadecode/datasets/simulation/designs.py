"""Choose a design, and write its study into a folder that holds nothing yet."""

import json
from importlib import import_module
from inspect import signature as signature_of
from pathlib import Path
from typing import Any

from dyadecode.runtime.errors import InputError, suggest

TRUTH_FILE = "truth.json"
_MODULES = {"game": "game", "post-response": "post_response", "signalling": "signalling"}


def simulate(
    out: str | Path,
    *,
    design: str = "game",
    signature: str = "universal",
    dyads: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Path:
    """Write a simulated study, and return the path of its manifest.

    Parameters
    ----------
    out : path
        A folder that is empty or does not exist.
    design : "game" | "post-response" | "signalling"
        A two-person EEG game, EEG after spoken answers, or an fMRI signalling game.
    signature : "none" | "universal" | "person" | "dyad" | "history"
        Whom the planted trace of lying belongs to. ``history`` is a dyad's trace that grows from
        nothing as the pair plays.
    dyads : int | None
        None takes the design's own number: 8 for the game.
    seed : int
    **options
        The design's own. The game takes those of `dyadecode.datasets.simulation.game.simulate`,
        such as ``trials``, ``channels`` and ``coupling``.
    """
    if design not in _MODULES:
        raise InputError(f"There is no design {design!r}. {suggest(design, _MODULES)}")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    write = import_module(f"{__package__}.{_MODULES[design]}").simulate
    known = [name for name in signature_of(write).parameters if name != "out"]
    for name in options:
        if name not in known:
            raise InputError(f"The {design} design has no option {name!r}. {suggest(name, known)}")
    out = Path(out).expanduser()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Name a new one; nothing is overwritten.")
    return Path(write(out, signature=signature, dyads=dyads, seed=seed, **options))


def planted_truth(study: str | Path) -> dict[str, Any]:
    """Return what was planted in a simulated game, given its folder or manifest."""
    folder = Path(study) if Path(study).is_dir() else Path(study).parent
    return dict(json.loads((folder / TRUTH_FILE).read_bytes()))
