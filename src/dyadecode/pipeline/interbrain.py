"""The table's inter-brain columns, computed and cached one session at a time."""

from typing import Any

from dyadecode.pipeline.assembly import Columns
from dyadecode.pipeline.epochs import Pair, pair_up
from dyadecode.pipeline.extraction import Extraction
from dyadecode.pipeline.headers import cache_folder
from dyadecode.runtime import cache
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study.study import Study


def interbrain_columns(study: Study, extraction: Extraction) -> list[Columns]:
    """Return the inter-brain features of the trials that both people kept, if there are any."""
    pairs = pair_up(study, extraction)
    unsaved = {}
    if pending := [pair for pair in pairs if not _cached(pair)]:
        task_bytes = max(sum(job.n_bytes for job in pair.cuts or ()) for pair in pending)
        outcomes = map_tasks(
            _prepare, None, pending, description="Inter-brain features", task_bytes=task_bytes
        )
        unsaved = dict(zip(pending, outcomes, strict=True))

    def features(pair: Pair) -> dict[str, Any]:
        return unsaved.get(pair) or _cached(pair) or _compute(pair)

    pieces = ((pair.trials.index.to_numpy(), features(pair)["matrix"]) for pair in pairs)
    return [Columns(features(pairs[0])["names"], pieces)] if pairs else []


def _prepare(_: None, pair: Pair) -> dict[str, Any] | None:
    """Compute a session's features, and return them only if the cache could not take them."""
    features = _compute(pair)
    return None if _cached(pair) else features


def _cached(pair: Pair) -> dict[str, Any] | None:
    found: dict[str, Any] | None = cache.load(*_entry(pair))
    return found


def _entry(pair: Pair) -> tuple[Any, str, list[Any]]:
    cuts = [
        [job.cleaning_key, job.epoch, cut.role, job.zeros[cut.chosen], cut.places]
        for job, its_cuts in (pair.cuts or {}).items()
        for cut in its_cuts
    ]
    name = f"dyad {pair.dyad}, session {pair.session}"
    return cache_folder(pair.study, "interbrain"), name, [cuts, pair.channels]


def _compute(pair: Pair) -> dict[str, Any]:
    from dyadecode.eeg.synchrony import interbrain_features

    epochs = pair.load()
    matrix, names = interbrain_features(
        epochs.deceiver,
        epochs.observer,
        epochs.sfreq,
        epochs.deceiver_channels,
        epochs.observer_channels,
    )
    features = {"matrix": matrix, "names": list(names)}
    cache.store(*_entry(pair), features)
    return features
