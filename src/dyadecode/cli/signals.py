"""Commands that turn recordings into cleaned signals and features."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dyadecode.cli.application import SET_UP, app
from dyadecode.cli.options import Jobs, Scheduler, StudyPath
from dyadecode.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from dyadecode.study.study import Study

_TABLE_SUFFIXES = (".csv", ".parquet")


@app.command(rich_help_panel=SET_UP)
def features(
    study: StudyPath,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .csv or .parquet file.",
            show_default="derivatives/dyadecode/features.parquet",
        ),
    ] = None,
    brain: Annotated[
        str | None,
        typer.Option(
            help="deceiver, observer, both or interbrain. The deceiver's are always included.",
            show_default="both, if the partners can be aligned",
        ),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write the feature table, and each recording's quality control."""
    from dyadecode.pipeline.table import features_for_export
    from dyadecode.runtime.parallel import execution
    from dyadecode.study.feature_io import write_feature_table
    from dyadecode.study.study import open_study

    opened = open_study(study)
    out = out or _derivatives(opened) / "features.parquet"
    if out.suffix.lower() not in _TABLE_SUFFIXES or out.is_dir():
        raise InputError(f"--out {out} must name a file that ends in .csv or .parquet.")
    _refuse_to_overwrite_inputs(opened, out)
    with execution(jobs=jobs, scheduler=scheduler):
        table = features_for_export(opened, brain)
    write_feature_table(table, out)
    n_trials, n_columns = len(table.data.trials), len(table.data.columns)
    typer.echo(f"Wrote {n_trials:,} trials with {n_columns:,} features each to {out}")
    _save_quality(table.quality, _derivatives(opened))


@app.command(rich_help_panel=SET_UP)
def preprocess(
    study: StudyPath,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The dataset's root.", show_default="derivatives/dyadecode"
        ),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write the cleaned recordings as BIDS derivatives, with their quality control."""
    from dyadecode.pipeline.derivatives import write_derivatives
    from dyadecode.runtime.parallel import execution
    from dyadecode.study.study import open_study

    opened = open_study(study)
    out = out or _derivatives(opened)
    with execution(jobs=jobs, scheduler=scheduler):
        quality = write_derivatives(opened, out)
    typer.echo(f"Wrote {len(quality):,} cleaned recordings to {out}")
    _save_quality(quality, out)


def _derivatives(study: "Study") -> Path:
    assert study.derivatives is not None  # a study named on the command line has a file
    return study.derivatives


def _refuse_to_overwrite_inputs(study: "Study", out: Path) -> None:
    from dyadecode.pipeline.sources import load_sources

    if not out.exists():
        return
    inputs = [study.table] if isinstance(study.table, Path) else []
    if study.table is None:
        sources = load_sources(study)
        inputs += [Path(file) for file in sources.recordings["file"] if file]
        inputs += [root / n for n in sources.input_hashes for root in (study.root, study.data_root)]
    if any(path.exists() and path.samefile(out) for path in inputs):
        raise InputError(f"--out {out} is one of the study's inputs. Choose another file.")


def _save_quality(quality: "pd.DataFrame", folder: Path) -> None:
    from dyadecode.pipeline.quality import write_quality

    if quality.empty:
        return
    table = write_quality(quality, folder / "quality")
    if "spectrum_before" in quality:
        from dyadecode.report.drawing import save
        from dyadecode.report.figures.quality import quality_pages

        save(quality_pages(quality), table.parent, "quality")
    typer.echo(f"Quality control is in {table.parent}")
