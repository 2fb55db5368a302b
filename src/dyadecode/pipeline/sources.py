"""From a study to its validated recordings and trials."""

from dataclasses import replace

from dyadecode.datasets.registry import adapter_for
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import file_hash
from dyadecode.study.recordings import prepare_recordings, with_clocks, with_observers
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study
from dyadecode.study.tables import read_table
from dyadecode.study.trials import prepare_trials


def load_sources(study: Study) -> Sources:
    """Read and validate a study's two tables, without what the manifest excludes."""
    manifest = study.manifest
    if module := adapter_for(study):
        sources: Sources = module.load(study)
        folder, labels = study.data_root, None
    elif manifest.recordings:
        paths = [study.path(path) for path in (manifest.recordings, manifest.trials) if path]
        sources = Sources(*map(read_table, paths))
        sources.input_hashes.update({study.relative(path): file_hash(path) for path in paths})
        folder, labels = paths[0].parent, manifest.labels
    else:
        raise InputError("The study names no recordings.")
    recordings = prepare_recordings(sources.recordings, "recordings", folder)
    trials = sources.trials
    if trials is not None:
        trials = with_observers(prepare_trials(trials, labels=labels), recordings)
        trials = trials.reset_index(drop=True)
    recordings = with_clocks(recordings, trials).reset_index(drop=True)
    return replace(sources, recordings=recordings, trials=trials)
