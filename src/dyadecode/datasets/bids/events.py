"""Trials from a BIDS dataset's events.tsv files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dyadecode.datasets.bids.deceivers import named_people, people_by_role
from dyadecode.datasets.bids.files import events_file
from dyadecode.eeg.clocks import MatchError, fit_clock
from dyadecode.runtime.errors import InputError
from dyadecode.study.applicable import refuse_other_ids
from dyadecode.study.cells import as_numbers
from dyadecode.study.exclusions import without_excluded
from dyadecode.study.logs import Logs
from dyadecode.study.people import DECEIVING_ROLES
from dyadecode.study.problems import Problems, quoted
from dyadecode.study.recordings import session_keys, with_clocks
from dyadecode.study.renaming import with_standard_columns
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study
from dyadecode.study.tables import join_tables, read_table, require_columns
from dyadecode.study.trials import label_meanings, label_spellings

_TASKS = ("deception", "control")
_NOT_CARRIED = ["value", "sample", "trial_type", "observer", "run"]


@dataclass(frozen=True, eq=False)
class _Events:
    """One file's events, with ``label`` missing in those that are not trials."""

    path: Path
    table: pd.DataFrame
    names: pd.Series
    is_renamed: bool

    @property
    def trials(self) -> pd.DataFrame:
        return self.table[self.table["label"].notna()]


def load_trials(study: Study, recordings: pd.DataFrame) -> Logs:
    """Return the events that are a lie or a truth, with their deceivers, on sessions' clocks."""
    problems, events = Problems(), {}
    for file in recordings["file"].unique():
        if (path := events_file(Path(file))).is_file():
            with problems.collect():
                events[file] = _read_events(path, study)
    problems.raise_any()
    _refuse_unused(study, events)
    if not any(len(each.trials) for each in events.values()):
        found = quoted([name for each in events.values() for name in each.names], 8) or "absent"
        raise InputError(
            f"The events carry no labels: none is a lie or a truth. They are {found}. In the "
            "manifest, say which are which (labels: {S 11: lie, S 12: truth}), name their column "
            "(columns: {label: NAME}), or name a table of trials."
        )
    kept = without_excluded(Sources(recordings), study.manifest.exclude).recordings.index
    tables: dict[str, pd.DataFrame] = {}
    for _, session in recordings.groupby(["dyad", "session"], sort=False):
        if session.index.isin(kept).any():
            with problems.collect():
                tables |= _session_trials(study, session, events)
    problems.raise_any()
    if not tables:
        raise InputError("The manifest excludes every trial.")
    return Logs(join_tables(tables), [each.path for each in events.values()])


def _refuse_unused(study: Study, events: Mapping[str, _Events]) -> None:
    """One file may lack a column that the manifest names, but not all of them."""
    manifest = study.manifest
    assert manifest.bids is not None
    if events and not any(each.is_renamed for each in events.values()):
        first = next(iter(events.values()))
        with_standard_columns(read_table(first.path, expect=["onset"]), manifest, first.path.name)
    if manifest.bids.deceivers and not any("deceiver" in each.table for each in events.values()):
        raise InputError(
            "bids.deceivers: the events have no deceiver column. Name it, as in "
            "columns: {deceiver: NAME}, or remove bids.deceivers."
        )


def _read_events(path: Path, study: Study) -> _Events:
    manifest = study.manifest
    table = read_table(path, expect=["onset", "duration"]).replace("n/a", "")
    if not {name.casefold() for name in manifest.columns.values()} & {*map(str.casefold, table)}:
        manifest = manifest.model_copy(update={"columns": {}})  # such as a partner's bare triggers
    table = with_standard_columns(table, manifest, path.name)
    require_columns(table, ["onset"], path.name)
    names = table.get("label", table.get("trial_type", pd.Series("", table.index, dtype=str)))
    meanings = label_meanings(manifest.labels)
    if "label" not in table:
        # Event codes of 1 and 0 rarely mean lie and truth, unless their column is named for it.
        meanings = {"lie": "lie", "truth": "truth", **manifest.labels}
    known = {"".join(spelling.split()): spelling for spelling in meanings}
    spellings = label_spellings(names)
    labels = spellings.map({text: _spelling(text, known) for text in spellings.unique()})
    if "label" in table:  # a misspelt label is then reported, not skipped
        labels = labels.fillna(names.where(names != "")) if labels.notna().any() else labels
    onsets = as_numbers(table["onset"], path.name, decimal=table.attrs["decimal"])
    is_renamed = manifest.columns == study.manifest.columns
    names = table.get("trial_type", names)
    return _Events(path, table.assign(label=labels, onset=onsets), names, is_renamed)


def _spelling(text: str, known: Mapping[str, str]) -> str | None:
    """As in MNE, ``lie/left`` and ``Stimulus/S 11`` go by any of their parts."""
    text = "".join(text.split())
    return next((known[part] for part in (text, *text.split("/")) if part in known), None)


def _session_trials(
    study: Study, session: pd.DataFrame, events: Mapping[str, _Events]
) -> dict[str, pd.DataFrame]:
    """Take each deceiver's trials from one file of each run: the clock's, if it lists them."""
    keys, listed = session_keys(session), []
    for _, run in session.groupby(keys, sort=False):
        for row in run.drop_duplicates("file").to_dict("records"):
            if row["file"] in events and len(trials := events[row["file"]].trials):
                deceivers = _deceivers(study, row, run, events)
                trials = _carried(study, trials, row, run, events[row["file"]].path.name)
                listed.append((run, row["file"], trials.assign(deceiver=deceivers)))
    if not listed:
        return {}
    is_clock = with_clocks(session, pd.concat([trials for *_, trials in listed]))["clock"]
    clocks = set(session["file"][is_clock])
    tables, taken = {}, set()
    for run, file, trials in sorted(listed, key=lambda entry: entry[1] not in clocks):
        trials = trials[[(run.index[0], name) not in taken for name in trials["deceiver"]]]
        taken |= {(run.index[0], name) for name in trials["deceiver"]}
        clock = next((other for other in run["file"] if other in clocks), file)
        if len(trials) and clock != file and not study.manifest.synchronized:
            trials = _on_clock(study, trials, events[file], events.get(clock))
        tables[events[file].path.name] = trials
    return tables


def _carried(
    study: Study, trials: pd.DataFrame, own: Mapping[str, str], run: pd.DataFrame, source: str
) -> pd.DataFrame:
    """Give trials their recording's ids, and drop BIDS's own columns unless the manifest asks."""
    manifest = study.manifest
    ids = {key: own[key] for key in session_keys(run)}
    if own["task"] in _TASKS and not ("task" in manifest.columns and "task" in trials):
        ids["task"] = own["task"]
    refuse_other_ids(trials, manifest, ids, source)
    unasked = {*_NOT_CARRIED} - {*manifest.columns, *manifest.constants}
    trials = trials.drop(columns=["role", *unasked], errors="ignore")
    if "observer" in trials and len(run) > 1:
        trials = trials.assign(observer=named_people(study, trials["observer"], run, source))
    return trials.assign(**ids)


def _deceivers(
    study: Study, own: Mapping[str, str], run: pd.DataFrame, events: Mapping[str, _Events]
) -> pd.Series | str:
    """Say who deceives on each of the trials in one person's file."""
    found = events[own["file"]]
    trials, is_shared = found.trials, (run["file"] == own["file"]).sum() > 1
    if "deceiver" in trials:
        return named_people(study, trials["deceiver"], run, found.path.name)
    if "role" in trials:
        is_own = trials["role"].str.casefold().isin(DECEIVING_ROLES)
        is_asked = "role" in {*study.manifest.columns, *study.manifest.constants}
        if not is_shared and (len(run) <= 2 or (is_asked and is_own.all())):
            return people_by_role(trials["role"], own["person"], run)
        if is_asked:
            raise InputError(
                f"role: in {found.path.name}, it does not say which of {quoted(run['member'])} "
                "deceives. Give the deceiver in its place, as in columns: {deceiver: NAME} or "
                "constants: {deceiver: A}."
            )
    roles = run["role"].fillna("").str.casefold() if "role" in run else run["person"]
    if len(named := run["person"][roles.isin(DECEIVING_ROLES)]) == 1:
        return str(named.iloc[0])
    if sum(file in events and len(events[file].trials) > 0 for file in run["file"]) == 1:
        return own["person"]
    raise InputError(
        "Both partners' events hold lies and truths, and nothing says who deceives. Give the "
        "events a deceiver or role column (columns: {deceiver: NAME} if it has another name), or "
        "participants.tsv a role column. If each file lists its own person's trials, say "
        "constants: {role: deceiver}; if A always deceives, constants: {deceiver: A}."
    )


def _on_clock(
    study: Study, trials: pd.DataFrame, own: _Events, reference: _Events | None
) -> pd.DataFrame:
    """Move trials to the partner's clock, by the other events that both files list."""
    manifest = study.manifest
    try:
        if reference is None:
            raise MatchError("the partner has no events")
        ours, theirs = (
            each.table.assign(name=each.names)[each.table["label"].isna()]
            .dropna(subset="onset")
            .sort_values("onset")
            for each in (own, reference)
        )
        clock = fit_clock(
            (ours["onset"].to_numpy(), ours["name"].tolist()),
            (theirs["onset"].to_numpy(), theirs["name"].tolist()),
            tolerance=manifest.markers.tolerance,
        )
    except MatchError as error:
        raise InputError(
            f"The trials of {own.path.name} cannot be put on the partner's clock: {error}. If both "
            "files start at the same instant, say synchronized: true."
        ) from error
    times = [name for name in {"onset", manifest.epoch.lock} if name in trials]
    return trials.assign(
        **{name: clock(as_numbers(trials[name], own.path.name).to_numpy()) for name in times}
    )
