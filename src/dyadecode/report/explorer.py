"""The data behind the page's switch between models and its choice of dyad."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.evaluate.result import Result, Unit
from dyadecode.report import wording
from dyadecode.report.charts import Scale
from dyadecode.report.contents import Contents
from dyadecode.study.order import natural_ranks, session_ranks

_MODELS = (
    ("h2", "stranger", "Stranger", "Trained on a stranger's first half, averaged over strangers."),
    ("h2", "own", "Person-specific", "Trained on the deceiver's own first half."),
    ("h3", "partner", "Dyad-specific", "Trained on their own first half and the partner's trials."),
)
_HISTORY_WORDS = {
    "title": "History: each block, scored by a model of the block before",
    "step": "Block",
    "own": "own block",
    "stranger": "a stranger's block",
}
_PUBLISHED_MODELS = (
    ("universal", "Stranger", "Trained on the other dyads."),
    ("person_specific", "Person-specific", "Trained on the tested player's earlier trials."),
    ("dyad_specific", "Dyad-specific", "Trained on all of the dyad's earlier trials."),
)
_PUBLISHED_WORDS = {
    "title": "History: the same test trials, after more and more training",
    "step": "Training trials",
    "own": "this dyad's trials",
    "stranger": "other dyads' trials",
}
_QUALITY_HEADINGS = ["Recording", "Trials kept", "Lies kept", "Bad channels", "ICA removed"]


@dataclass(frozen=True)
class View:
    """One position of the switch."""

    label: str
    description: str
    result: Result


@dataclass(frozen=True)
class Explorer:
    """The views, their shared axis, and the data that the page's script draws."""

    lead: str
    views: list[View]
    scale: Scale
    data: dict[str, Any]


def study_explorer(contents: Contents) -> Explorer | None:
    """Compare the three models; where H2 could not run, show H1's dyads."""
    results = contents.results
    views = [
        View(label, description, results[analysis].parts[part])
        for analysis, part, label, description in _MODELS
        if analysis in results and part in results[analysis].parts
    ]
    lead = _comparability(views, contents)
    if not views and "h1" in results:
        views = [View("Universal", "Trained on the other dyads.", results["h1"])]
        lead = "Each dyad is scored by a model that never saw it."
    history = results["h3"].parts.get("history") if "h3" in results else None
    curve = history.tables.get("curve") if history else None
    missing = "No EEG was cleaned here, so there is no record of it."
    return _build(lead, views, curve, _HISTORY_WORDS, contents.quality, missing)


def published_explorer(result: Result) -> Explorer | None:
    """Compare the card-game study's three models by the values that it published."""
    scores, curves = result.tables["exp4_dyads"], result.tables["exp5_curves"]
    views = []
    for column, label, description in _PUBLISHED_MODELS:
        units = [
            Unit(dyad=dyad, value=value, n_trials=None)
            for dyad, value in zip(scores["dyad"], scores[column], strict=True)
        ]
        model = Result(analysis=column, value=scores[column].mean(), units=units)
        views.append(View(label, description, model))
    curve = curves.merge(scores[["dyad", "tested_player"]]).rename(
        columns={
            "tested_player": "deceiver",
            "k": "step",
            "same_dyad": "own",
            "other_dyads": "stranger",
        }
    )
    lead = (
        "The published values of experiments 4 and 5; nothing was refitted. Each model is scored "
        "on the same test trials, the last third of the dyad's, but their training sets differ "
        "in size."
    )
    return _build(lead, views, curve, _PUBLISHED_WORDS, pd.DataFrame(), "None was published.")


def _comparability(views: list[View], contents: Contents) -> str:
    """Say that the models share their test trials, or where they do not."""
    tests = [contents.results[name] for name in ("h2", "h3") if name in contents.results]
    inputs = [
        [test.input_hashes, *map(test.settings.get, ("where", "adjust", "brain", "model"))]
        for test in tests
    ]
    if any(each != inputs[0] for each in inputs):
        return "H2 and H3 ran with different data or options, so compare these models with care."
    counts: dict[str, set[int | None]] = {}
    for view in views:
        for unit in view.result.units:
            counts.setdefault(unit["dyad"], set()).add(unit["n_trials"])
    lead = "Each model is scored on the same test trials: the second half of each deceiver's."
    if unequal := [dyad for dyad, found in counts.items() if len(found) > 1]:
        names = f"dyad{'s' * (len(unequal) > 1)} {wording.listed(unequal)}"
        lead += f" In {names}, though, the dyad-specific model could score only one partner."
    return lead


def _build(
    lead: str,
    views: list[View],
    curve: pd.DataFrame | None,
    history_words: dict[str, str],
    quality: pd.DataFrame,
    no_quality: str,
) -> Explorer | None:
    units = [unit for view in views for unit in view.result.units]
    if not units:
        return None
    dyads = list(dict.fromkeys(unit["dyad"] for unit in units))
    scale = Scale.around([0.45, 0.55, *(unit["value"] for unit in units)])
    rounds = [_by_dyad(_in_order(view.result.tables.get("rounds"))) for view in views]
    history, recordings = _by_dyad(curve), _by_dyad(quality)
    data = {
        "views": [
            {
                "label": view.label,
                "description": view.description,
                "marks": _marks(view.result, dyads, scale),
            }
            for view in views
        ],
        "dyads": [
            {
                "id": dyad,
                "rounds": [table.get(dyad, []) for table in rounds],
                "history": history.get(dyad, []),
                "quality": [_quality_cells(row) for row in recordings.get(dyad, [])],
            }
            for dyad in dyads
        ],
        "history": history_words,
        "qualityHeadings": _QUALITY_HEADINGS,
        "noQuality": no_quality,
    }
    return Explorer(lead, views, scale, data)


def _marks(result: Result, dyads: list[str], scale: Scale) -> list[dict[str, Any]]:
    """Describe each dyad's dot, and then the mean's."""
    found = {unit["dyad"]: (unit["value"], unit["n_trials"]) for unit in result.units}
    rows = [*(found.get(dyad, (None, None)) for dyad in dyads), (result.value, result.n_trials)]
    return [
        {
            "text": wording.number(value),
            "position": None if pd.isna(value) or value is None else scale.at(value),
            "trials": trials,
        }
        for value, trials in rows
    ]


def _in_order(rounds: pd.DataFrame | None) -> pd.DataFrame | None:
    """Sort rounds by session and block. They arrive by deceiver."""
    if rounds is None:
        return None
    return rounds.iloc[
        np.lexsort((natural_ranks(rounds["block"].astype(str)), session_ranks(rounds)))
    ]


def _by_dyad(table: pd.DataFrame | None) -> dict[str, list[dict[str, Any]]]:
    rows: dict[str, list[dict[str, Any]]] = {}
    if table is not None:
        for row in json.loads(table.to_json(orient="records")):
            rows.setdefault(row.pop("dyad"), []).append(row)
    return rows


def _quality_cells(row: dict[str, Any]) -> list[str]:
    def count(name: str) -> str:
        return wording.DASH if row.get(name) is None else f"{row[name]:.0f}"

    bad, removed = row.get("bad_channels"), row.get("removed_components")
    counts = Counter(component["kind"] for component in removed or [])
    kinds = [f"{number} {kind}" for kind, number in counts.items()]
    return [
        f"{row['person']}, session {row['session']}"
        + (f", run {row['run']}" if row.get("run") else ""),
        f"{count('n_kept')}/{count('n_trials')}",
        f"{count('lies_kept')}/{count('lies')}",
        wording.DASH if bad is None else ", ".join(bad) or "none",
        wording.DASH if removed is None else ", ".join(kinds) or "none",
    ]
