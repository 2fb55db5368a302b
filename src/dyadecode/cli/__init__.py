"""The command line: parse, call the library, print.

Modules here import the library inside their commands, so that ``--help`` answers at once.
"""

import atexit
import gc

from dyadecode.cli import (  # noqa: F401  # importing a module registers its commands
    brains,
    fmri,
    hypotheses,
    localise,
    reproduction,
    signals,
    simulation,
    studies,
    workflow,
)
from dyadecode.cli.application import app


def main() -> None:
    """Run the ``dyadecode`` command."""
    atexit.register(gc.freeze)  # a last collection of every imported object takes 0.2 s
    app(prog_name="dyadecode")


__all__ = ["app", "main"]
