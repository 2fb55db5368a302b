"""Who is who across dyads."""

import pandas as pd

DECEIVING_ROLES = ("deceiver", "sender", "liar", "speaker")
OBSERVING_ROLES = ("observer", "receiver", "detector", "listener", "judge", "partner")


def with_distinct_people(trials: pd.DataFrame) -> pd.DataFrame:
    """Prefix people with their dyad if the ids name seats, such as A and B, and not people.

    An id otherwise means one person throughout the study. Two people make only one dyad, so
    several dyads with two ids between them must be reusing those.
    """
    roles = [role for role in ("deceiver", "observer") if role in trials]
    ids = {name for role in roles for name in trials[role].dropna().unique()}
    if len(ids) > 2 or trials["dyad"].nunique() < 2:
        return trials
    if (trials.groupby("deceiver")["dyad"].nunique() == 1).all() and len(roles) == 1:
        return trials
    return trials.assign(**{role: trials["dyad"] + "/" + trials[role] for role in roles})
