"""Set the refitted numbers beside the published ones, and beside the default tests."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from dyadecode.analyses.reproduce.contrasts import Tables
from dyadecode.analyses.reproduce.published import published_tables
from dyadecode.evaluate.result import Result

TOLERANCE = 0.015
"""The largest change in an AUROC that the study measured between two releases of scikit-learn."""

_AVERAGES = {
    "exp3_players": ("mean", ["population", "personalized"]),
    "exp4_dyads": (
        "mean",
        ["universal", "person_specific", "dyad_specific", "n_matched", "person_other_dyad"],
    ),
    "exp5_curves": ("median", ["same_dyad", "other_dyads"]),
    "exp6_thirds": ("median", ["early", "middle", "late"]),
    "exp7_dyads": (
        "median",
        ["deceiver_eeg", "observer_eeg", "both_brains", "interbrain", "eeg_plus_behavioral"],
    ),
}


def average_parts(tables: Tables) -> dict[str, Result]:
    """Return the mean or median AUROC of each condition, whichever the study reports."""
    published = {name: value for name, _, value in _averages(published_tables())}
    return {
        name: Result(
            analysis=name,
            statistic=f"{average} AUROC",
            value=value,
            published={"value": published[name]},
        )
        for name, average, value in _averages(tables)
    }


def _averages(tables: Tables) -> Iterator[tuple[str, str, float]]:
    for name in _AVERAGES.keys() & tables.keys():
        (average, columns), table = _AVERAGES[name], tables[name]
        prefix = "observer_" if name == "exp6_thirds" else ""
        for column in columns:
            if "k" in table:
                for k, value in table.groupby("k")[column].agg(average).items():
                    yield f"{column}_at_{k}", average, value
            else:
                yield prefix + column, average, table[column].agg(average)


def judged(part: Result) -> Result:
    """Add the difference from the published value, and whether it is within the tolerance."""
    assert part.published is not None and part.value is not None
    difference = part.value - part.published["value"]
    verdict = {"difference": difference, "within_tolerance": bool(abs(difference) <= TOLERANCE)}
    return replace(part, published=part.published | verdict | {"tolerance": TOLERANCE})


def comparison_table(parts: Mapping[str, Result], defaults: Mapping[str, Result]) -> pd.DataFrame:
    """Return one row per published number."""
    rows = []
    for name, part in parts.items():
        theirs: dict[str, Any] = part.published or {}
        default = defaults.get(part.settings.get("default_test", ""))
        rows.append(
            {
                "experiment": part.settings["experiment"],
                "result": name,
                "published": theirs["value"],
                "value": part.value,
                "difference": theirs["difference"],
                "within_tolerance": theirs["within_tolerance"],
                "published_p": theirs.get("p"),
                "p": part.p,
                "default_test": default and part.settings["default_test"],
                "default_value": default and default.value,
                "default_p": default and default.p,
            }
        )
    return pd.DataFrame(rows)
