"""The one way from any study to its features."""

from collections.abc import Sequence

from dyadecode.study.feature_io import read_feature_table
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.study import Study


def load_features(study: Study, *, roles: Sequence[str] = ("deceiver",)) -> FeatureTable:
    """Return the study's feature table, with at least the `roles` that the study has."""
    if isinstance(study.table, FeatureTable):
        return study.table
    if study.table is not None:
        return read_feature_table(study.table)
    raise NotImplementedError
