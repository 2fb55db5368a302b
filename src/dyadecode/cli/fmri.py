"""Commands for confounds and brain maps."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

import dyadecode
from dyadecode.cli.application import ANALYSE, app
from dyadecode.cli.options import Json, StudyPath, with_shared_options

logger = logging.getLogger(__name__)

OneSided = Annotated[
    float,
    typer.Option(
        metavar="SHARE",
        help="Exclude whoever made either choice in less than this share of a task's trials.",
    ),
]


@app.command(rich_help_panel=ANALYSE)
@with_shared_options
def confound(
    study: StudyPath,
    cutoff: Annotated[
        float,
        typer.Option(metavar="P", help="Region removal drops features with a lower control p."),
    ] = 0.05,
    one_sided: OneSided = 0.1,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Does the lie decoder also fire on a control task? Five methods side by side."""
    from dyadecode.cli.fmri_tables import methods_table
    from dyadecode.cli.printing import publish

    result = dyadecode.confound(study, cutoff=cutoff, one_sided=one_sided, **options)
    publish(result, study, as_json=as_json, table=methods_table(result))


@app.command(rich_help_panel=ANALYSE)
@with_shared_options
def searchlight(
    study: StudyPath,
    radius: Annotated[float, typer.Option(help="Of each sphere, in voxels.")] = 2.0,
    atlas: Annotated[
        Path | None,
        typer.Option(metavar="IMAGE", help="A NIfTI image of region numbers, to name clusters."),
    ] = None,
    atlas_names: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE",
            help="The regions' index and name.",
            show_default="the .tsv beside the atlas",
        ),
    ] = None,
    one_sided: OneSided = 0.1,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Where in the brain is the trace? Searchlight maps, clusters and whole-brain weights."""
    from dyadecode.cli.fmri_tables import clusters_table
    from dyadecode.cli.printing import publish
    from dyadecode.workflow.maps import save_maps

    result = dyadecode.searchlight(
        study, radius=radius, atlas=atlas, atlas_names=atlas_names, one_sided=one_sided, **options
    )
    publish(result, study, as_json=as_json, table=clusters_table(result))
    logger.info("Saved the maps and clusters.csv in %s", save_maps(result, study))
