"""Who deceives on each trial, from a column of BIDS events."""

import pandas as pd

from dyadecode.runtime.errors import InputError
from dyadecode.study.people import DECEIVING_ROLES
from dyadecode.study.problems import at, quoted
from dyadecode.study.study import Study


def named_people(study: Study, names: pd.Series, run: pd.DataFrame, source: str) -> pd.Series:
    """Read a column of people, given each ``person`` of the run and their ``member`` name."""
    assert study.manifest.bids is not None
    people = {
        name.casefold(): row.person
        for row in run.itertuples()
        for name in (row.member, row.person.removeprefix("sub-"), row.person)
    }
    names = names.replace(study.manifest.bids.deceivers)
    found = names.str.casefold().map(people)
    if found.isna().any():
        raise InputError(
            f"{at(source, names.index[found.isna()])}: {names.name} is "
            f"{quoted(names[found.isna()])}, but the recordings are of {quoted(run['member'])}. "
            "Say who is who in the manifest, as in "
            f"bids: {{deceivers: {{1: {run['member'].iloc[0]}}}}}, or exclude the session."
        )
    return found


def people_by_role(roles: pd.Series, own: str, run: pd.DataFrame) -> pd.Series:
    """Read the ``role`` column of one person's events. A partner who was not recorded is ''."""
    partner = next((person for person in run["person"] if person != own), "")
    return roles.str.casefold().isin(DECEIVING_ROLES).map({True: own, False: partner})
