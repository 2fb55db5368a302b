"""The one way from any study to its features."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from dyadecode.datasets.registry import adapter_for
from dyadecode.pipeline.alignment import UnalignedError
from dyadecode.pipeline.assembly import assemble
from dyadecode.pipeline.extraction import extract
from dyadecode.pipeline.interbrain import interbrain_columns
from dyadecode.pipeline.layout import lay_out
from dyadecode.pipeline.sources import load_sources, load_user_table
from dyadecode.runtime.errors import DesignError, InputError, suggest
from dyadecode.runtime.parallel import execution
from dyadecode.study.feature_io import to_frame
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.study import Study, StudyLike, open_study

logger = logging.getLogger(__name__)

ROLES_OF_BRAINS = {
    "deceiver": ("deceiver",),
    "observer": ("observer",),
    "both": ("deceiver", "observer"),
    "interbrain": ("interbrain",),
}


def load_features(
    study: Study,
    *,
    roles: Sequence[str] = ("deceiver",),
    vet: Callable[[pd.DataFrame], None] = lambda trials: None,
) -> FeatureTable:
    """Return the study's feature table, with at least those of `roles` that the study has.

    The roles are deceiver, observer, interbrain, and peripheral for the deceiver's eye and muscle
    channels. A recording that no role needs is not read. Before any feature is computed, `vet` sees
    the trials with all their columns, and may refuse them. Cleaning can still drop some.
    """
    if study.table is not None:
        return load_user_table(study)
    own = getattr(adapter_for(study), "feature_table", None)
    table: FeatureTable | None = own(study, roles=roles, vet=vet) if own else None
    if table is not None:
        return table
    sources = load_sources(study)
    if study.manifest.modality == "fmri":
        from dyadecode.fmri.table import feature_table

        return feature_table(study, sources, vet)
    observers = "observer" in roles or "interbrain" in roles
    layout = lay_out(study, sources, observers=observers)
    layout.require_sound()
    vet(layout.trials)
    extraction = extract(study, layout)
    further = interbrain_columns(study, extraction) if "interbrain" in roles else []
    return assemble(extraction, roles, further)


def features(
    study: StudyLike,
    *,
    brain: str | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    **manifest: Any,
) -> pd.DataFrame:
    """Return a study's feature table.

    Parameters
    ----------
    study : path | DataFrame
        A manifest, a folder that holds data_manifest.yaml, or a feature table.
    brain : "deceiver" | "observer" | "both" | "interbrain" | None
        The columns that must be there; the deceiver's always are. None adds the observer's if the
        partners' files can be aligned.
    jobs : int | None
        Workers on this machine. None uses every core.
    scheduler : str | distributed.Client | None
        A Dask cluster to use instead.
    **manifest
        Keys that replace the manifest's own, such as ``epoch={"tmax": 1.0}``.

    Returns
    -------
    DataFrame
        One row per trial that the deceiver's recording kept, whatever ``where`` says: the trials
        table, ``trial``, and the ``x_`` columns. Where the observer lost a trial, theirs are NaN.
    """
    with execution(jobs=jobs, scheduler=scheduler):
        opened = open_study(study, **manifest)
        table = features_for_export(opened, brain)
    return to_frame(table, copy=isinstance(opened.table, FeatureTable))


def features_for_export(study: Study, brain: str | None) -> FeatureTable:
    """Return the table for `brain`, as `features` describes it, and log its notes."""
    if brain is not None and brain not in ROLES_OF_BRAINS:
        raise InputError(f"There is no brain {brain!r}. {suggest(brain, ROLES_OF_BRAINS)}")
    roles = ROLES_OF_BRAINS[brain or "both"]
    try:
        table = load_features(study, roles=roles)
    except UnalignedError as error:
        if brain is not None:
            raise
        table = load_features(study)
        table = replace(table, notes=[*table.notes, f"The observers are left out. {error}"])
    if brain is not None and not set(roles) <= set(table.data.columns["role"]):
        raise DesignError(f"The study has no {roles[-1]} features: they need both partners' data.")
    for note in table.notes:
        logger.warning(note)
    return table
