"""From a study to its validated recordings and trials, or to the feature table that it brings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dyadecode.datasets.registry import adapter_for
from dyadecode.evaluate.data import Data
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import file_hash
from dyadecode.study import exclusions
from dyadecode.study.applicable import refuse_inapplicable, refuse_other_ids, unused_keys
from dyadecode.study.columns import RECORDING_COLUMNS
from dyadecode.study.feature_io import read_feature_table
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.logs import Logs, read_logs
from dyadecode.study.matrix import rearrange
from dyadecode.study.order import order_notes
from dyadecode.study.problems import Problems
from dyadecode.study.recordings import (
    duplicate_recordings,
    prepare_recordings,
    unmatched_trials,
    with_clocks,
    with_observers,
)
from dyadecode.study.salvage import salvage_trials
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study
from dyadecode.study.tables import read_table
from dyadecode.study.trials import prepare_trials

_NOTHING_LEFT = "The manifest excludes every trial."


def load_sources(study: Study) -> Sources:
    """Read and validate a study's two tables, without what the manifest excludes."""
    problems = Problems()
    sources = survey_sources(study, problems)
    problems.raise_any()
    assert sources is not None
    return sources


def survey_sources(study: Study, problems: Problems, *, salvage: bool = False) -> Sources | None:
    """Return as much as is sound, and add the rest to `problems`. None without recordings.

    With `salvage`, a faulty table of trials gives the rows that can still be checked.
    """
    listed = logs = trials = None
    labels = {} if study.manifest.dataset else study.manifest.labels  # an adapter spells its own
    with problems.collect():
        refuse_inapplicable(study.manifest)
    with problems.collect():
        listed = _read_recordings(study)
    with problems.collect():
        if logs := _read_trials(study, listed):
            trials = prepare_trials(logs.table, _name(study, "trials"), labels=labels)
    if listed is None:
        return None
    if salvage and logs and trials is None:
        trials = salvage_trials(logs.table, labels)
    hashes = {study.relative(path): file_hash(path) for path in (logs.files if logs else ())}
    recordings, rules = listed.recordings, study.manifest.exclude
    if trials is not None:
        trials = with_observers(trials, recordings)
    if not problems:
        problems += exclusions.unused_rules(rules, trials, recordings)
    # Clocks and observers are settled first, so that an exclusion moves neither.
    recordings = with_clocks(recordings, trials)
    notes = [*listed.notes, *order_notes(recordings)]
    sources = Sources(recordings, trials, listed.excluded, notes, listed.input_hashes | hashes)
    sources = exclusions.without_excluded(sources, rules)
    recordings, trials = sources.recordings, sources.trials
    if recordings.empty or (trials is not None and trials.empty):
        problems.append(_NOTHING_LEFT)
        return None
    if not study.manifest.dataset:
        problems += duplicate_recordings(recordings, _name(study, "recordings"))
        if trials is not None:
            problems += unmatched_trials(trials, recordings, _name(study, "trials"))
    trials = None if trials is None else trials.reset_index(drop=True)
    return replace(sources, recordings=recordings.reset_index(drop=True), trials=trials)


def complete_trials(study: Study, sources: Sources, found: pd.DataFrame) -> Sources:
    """Add the trials that markers define, numbered and without those that the manifest excludes."""
    manifest, rules = study.manifest, study.manifest.exclude
    given = found.filter(items=list(manifest.constants)).dropna().drop_duplicates()
    for ids in given.astype(str).to_dict("records"):
        refuse_other_ids(found, manifest, ids, "a trial that the markers give")
    found = found.assign(**{k: v for k, v in manifest.constants.items() if k not in found})
    trials = with_observers(prepare_trials(found, "The markers' trials"), sources.recordings)
    by_number = [rule for rule in rules if rule.trial is not None]
    Problems(exclusions.unused_rules(by_number, trials, None)).raise_any()
    kept = trials[exclusions.kept_trials(trials, rules)]
    notes = [*sources.notes, *unused_keys(manifest, from_markers=True)]
    return replace(sources, trials=kept.reset_index(drop=True), notes=notes)


def load_user_table(study: Study) -> FeatureTable:
    """Return the feature table that the user brought, without what the manifest excludes."""
    assert study.table is not None
    table, rules = study.table, study.manifest.exclude
    if not isinstance(table, FeatureTable):
        table = read_feature_table(table, study.manifest)
        table = replace(table, notes=[*table.notes, *unused_keys(study.manifest)])
    if not rules:
        return table
    Problems(exclusions.unused_rules(rules, table.data.trials, None)).raise_any()
    kept = exclusions.kept_trials(table.data.trials, rules)
    if not kept.any():
        raise InputError(_NOTHING_LEFT)
    excluded = [*table.excluded, *exclusions.rule_exclusions(rules)]
    data = table.data
    if table is study.table:  # the caller's own, which must stay as it is
        return replace(table, data=data.select(rows=kept), excluded=excluded)
    X = rearrange(data.X, np.flatnonzero(kept), np.arange(len(data.columns)))
    data = Data(data.trials[kept].reset_index(drop=True), X, data.columns)
    return replace(table, data=data, excluded=excluded)


def _read_recordings(study: Study) -> Sources:
    if module := adapter_for(study):
        listed: Sources = module.load(study)
        folder = study.data_root
    elif study.manifest.recordings:
        path = study.path(study.manifest.recordings)
        table = read_table(path, expect=RECORDING_COLUMNS)
        listed = Sources(table, input_hashes={study.relative(path): file_hash(path)})
        folder = path.parent
    else:
        raise InputError(
            "The manifest names no data. Give it recordings and trials, or one of table, bids "
            "and dataset."
        )
    recordings = prepare_recordings(listed.recordings, _name(study, "recordings"), folder)
    return replace(listed, recordings=recordings)


def _read_trials(study: Study, listed: Sources | None) -> Logs | None:
    if listed and listed.trials is not None:
        return Logs(listed.trials, [])
    logs = read_logs(study, listed.recordings if listed else None)
    load_trials = getattr(adapter_for(study), "load_trials", None)
    if not logs and listed and load_trials and not study.manifest.markers.define_trials:
        logs = load_trials(study, listed.recordings)
    return logs


def _name(study: Study, table: str) -> str:
    path = getattr(study.manifest, table)
    return str(path.name) if path else f"The {table}"
