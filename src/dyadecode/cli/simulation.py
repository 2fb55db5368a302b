"""The command that simulates a study."""

from pathlib import Path
from typing import Annotated

import typer

from dyadecode.cli.application import SET_UP, app
from dyadecode.cli.options import Jobs


@app.command(rich_help_panel=SET_UP)
def simulate(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    signature: Annotated[
        str, typer.Option(help="Whose trace of lying: none, universal, person, dyad or history.")
    ] = "universal",
    dyads: Annotated[
        int | None, typer.Option(help="Pairs of people.", show_default="8 for the game")
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds every draw.")] = 0,
    design: Annotated[str, typer.Option(help="game, post-response or signalling (fMRI).")] = "game",
    trials: Annotated[
        int | None, typer.Option(help="Trials for each deceiver.", show_default="96")
    ] = None,
    blocks: Annotated[
        int | None, typer.Option(help="Blocks for each deceiver.", show_default="4")
    ] = None,
    channels: Annotated[
        int | None, typer.Option(help="Channels for each person.", show_default="16")
    ] = None,
    sfreq: Annotated[
        float | None, typer.Option(help="The sampling rate in Hz.", show_default="250")
    ] = None,
    effect: Annotated[
        float | None, typer.Option(help="Scales the signature.", show_default="1")
    ] = None,
    coupling: Annotated[
        float | None, typer.Option(help="Alpha that both heads share; try 1.", show_default="0")
    ] = None,
    lie_coupling: Annotated[
        float | None, typer.Option(help="The same, during lies alone.", show_default="0")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Write a simulated study as raw recordings, with a known answer."""
    from dyadecode.datasets import simulation
    from dyadecode.runtime.parallel import execution

    options = {
        "trials": trials,
        "blocks": blocks,
        "channels": channels,
        "sfreq": sfreq,
        "effect": effect,
        "coupling": coupling,
        "lie_coupling": lie_coupling,
    }
    given = {name: value for name, value in options.items() if value is not None}
    with execution(jobs=jobs):
        manifest = simulation.simulate(
            out, design=design, signature=signature, dyads=dyads, seed=seed, **given
        )
    typer.echo(f"Wrote a simulated study with the signature {signature!r}: {manifest}")
