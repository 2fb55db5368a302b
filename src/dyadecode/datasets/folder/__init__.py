"""A folder in no known layout: list what it holds, and draft a study from the names in it."""

from dyadecode.datasets.folder.template import draft_template

__all__ = ["draft_template"]
