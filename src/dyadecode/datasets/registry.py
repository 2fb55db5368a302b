"""The known layouts, each with an adapter that is imported when it is needed.

An adapter module has ``propose(data) -> dict | None``, the manifest for a folder in its layout, and
``load(study) -> Sources``. One that makes features itself also has
``feature_table(study, *, roles, vet) -> FeatureTable | None``. One whose trials a table or markers
can replace gives them apart, by ``load_trials(study, recordings) -> Logs``.
"""

from importlib import import_module
from types import ModuleType

from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.study import Study

# In the order that `init` tries them: a particular dataset may also be valid BIDS.
ADAPTERS = ("liewaves", "cardgame", "signalling", "fmriprep", "bids")


def adapter(name: str) -> ModuleType:
    """Import an adapter."""
    if name not in ADAPTERS:
        raise InputError(f"dataset: there is no adapter named {name!r}. {suggest(name, ADAPTERS)}")
    return import_module(f"dyadecode.datasets.{name}")


def adapter_for(study: Study) -> ModuleType | None:
    """Return the adapter that reads a study, or None if the study brings its own tables."""
    if study.manifest.dataset:
        return adapter(study.manifest.dataset.name)
    if study.manifest.bids:
        return adapter("fmriprep" if study.manifest.modality == "fmri" else "bids")
    return None
