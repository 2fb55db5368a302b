"""One BOLD run's events, as the manifest says to read them."""

from pathlib import Path

import pandas as pd

from dyadecode.datasets.bids.deceivers import named_people, people_by_role
from dyadecode.datasets.bids.files import PARTICIPANTS
from dyadecode.runtime.errors import InputError
from dyadecode.study.cells import as_numbers
from dyadecode.study.manifest import Manifest
from dyadecode.study.people import DECEIVING_ROLES, OBSERVING_ROLES
from dyadecode.study.renaming import with_standard_columns
from dyadecode.study.study import Study
from dyadecode.study.tables import read_table, require_columns

_PLAIN_LABELS = ("lie", "truth")


def read_events(path: Path, manifest: Manifest) -> tuple[pd.DataFrame, pd.Series]:
    """Return a run's events under our names and in seconds, and which are a lie or a truth."""
    events = read_table(path, expect=["onset"]).replace("n/a", "")
    require_columns(events, manifest.columns.values(), path.name)
    # Copied, not renamed: with columns: {duration: rt}, `adjust` may still name rt.
    events = events.assign(**{ours: events[theirs] for ours, theirs in manifest.columns.items()})
    events = with_standard_columns(events, manifest.model_copy(update={"columns": {}}), path.name)
    source = "label" if "label" in events else "trial_type"
    require_columns(events, ["onset", source], path.name)
    events["label"] = events[source]
    for name in ("onset", "duration"):
        events[name] = as_numbers(events[name], path.name) if name in events else 0.0
    # Event codes of 1 and 0 rarely mean lie and truth, unless their column is named for it.
    codes = ("1", "0") if manifest.columns.get("label", source) != "trial_type" else ()
    plain = (*_PLAIN_LABELS, *(manifest.labels or codes))
    return events.fillna({"duration": 0.0}), events["label"].str.casefold().isin(plain)


def find_deceivers(
    study: Study, trials: pd.DataFrame, own: str, dyad: pd.DataFrame, source: str
) -> tuple[pd.Series, list[str]]:
    """Say who deceives on each trial of one person's run: they do, unless something says not.

    The events come first, then each person's ``role`` in `dyad`. A column that the manifest does
    not mention may mean something else. If it cannot be read, it gets a note in place of a refusal.
    """
    manifest, theirs = study.manifest, pd.Series(own, trials.index)
    assert manifest.bids is not None
    mentioned = {*manifest.columns, *manifest.constants}
    if manifest.bids.deceivers and "deceiver" not in trials:
        raise InputError(
            f"bids.deceivers: {source} has no deceiver column. Name it, as in "
            "columns: {deceiver: NAME}, or remove bids.deceivers."
        )
    if "deceiver" in trials:
        try:
            return named_people(study, trials["deceiver"], dyad, source), []
        except InputError:
            if "deceiver" in mentioned or manifest.bids.deceivers:
                raise
            return theirs, [_unread("deceiver", "say who is who in bids.deceivers")]
    if "role" not in trials:
        deceiver, notes = _by_standing_role(own, dyad)
        return pd.Series(deceiver, trials.index), notes
    known = trials["role"].str.casefold().isin([*DECEIVING_ROLES, *OBSERVING_ROLES])
    if "role" in mentioned or known.all():
        return people_by_role(trials["role"], own, dyad), []
    return theirs, [_unread("role", "write deceiver or observer there")]


def _by_standing_role(own: str, dyad: pd.DataFrame) -> tuple[str, list[str]]:
    """Read the roles of participants.tsv. A partner who was not scanned is ''."""
    roles = dyad.set_index("person")["role"].fillna("").str.casefold()
    deceivers = roles.index[roles.isin(DECEIVING_ROLES)]
    if len(deceivers) == 1:
        return str(deceivers[0]), []
    if roles[own] in OBSERVING_ROLES:
        # Two observers do not watch each other.
        others = roles.index[~roles.isin(OBSERVING_ROLES)]
        return str(others[0]) if len(others) == 1 else "", []
    if roles[own] in ("", *DECEIVING_ROLES):
        return own, []
    return own, [
        f"Some roles in {PARTICIPANTS} cannot be read, so those people's trials are taken to be "
        "their own. If some only observe, write deceiver or observer there."
    ]


def _unread(column: str, remedy: str) -> str:
    return (
        f"The {column} column of some events cannot be read, so their trials are taken to be the "
        f"scanned person's own. If some are the partner's, {remedy}."
    )
