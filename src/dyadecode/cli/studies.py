"""Commands that set up and check a study."""

from pathlib import Path
from typing import Annotated

import typer

from dyadecode.cli.application import SET_UP, app


@app.command(rich_help_panel=SET_UP)
def init(data: Path, out: Annotated[Path, typer.Option(metavar="DIR")]) -> None:
    """Write a manifest for a folder of recordings."""
    from dyadecode.pipeline.init import init

    typer.echo(f"Wrote {init(data, out)}")
