"""Experiments 1 and 2: one model for everyone, in shuffled folds and with each dyad left out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.analyses.reproduce import tuning
from dyadecode.analyses.reproduce.rows import Game
from dyadecode.analyses.reproduce.tuning import GRIDS, PRIMARY, Scored
from dyadecode.datasets.cardgame.published import published_table
from dyadecode.evaluate.core import evaluate
from dyadecode.evaluate.data import Data, Split, Values
from dyadecode.evaluate.inference import p_value, t_interval
from dyadecode.evaluate.relabel import Shuffle
from dyadecode.evaluate.result import Exclusion, Result, Unit
from dyadecode.evaluate.scores import Auroc, auroc, nanmean
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.runtime.errors import DesignError

NAMES = {1: "pooled", 2: "dyad_left_out"}

_POOLED_FOLDS = 5
_OUT_OF_FOLD = 0.5322  # published in the study's text alone


def population_experiment(
    game: Game, number: int, families: Sequence[str], permutations: int, seed: int
) -> tuple[dict[str, Result], list[Exclusion]]:
    """Fit every published variant whose model is among `families`."""
    listed = published_table("model_scores")
    listed = listed[(listed["experiment"] == f"exp{number}") & listed["model"].isin(families)]
    parts, excluded = {}, []
    for variant in listed.itertuples():
        name = _name(number, variant)
        try:
            data = _inputs(game, variant)
        except DesignError as error:
            excluded.append(Exclusion(what=name, reason=str(error)))
            continue
        splits = outer_splits(data, number)
        folds = tuning.shuffled if number == 1 else tuning.grouped
        scored = tuning.fit_tuned(data, splits, folds, name, variant.model)
        parts[name] = _mean_of_folds(name, scored, variant, by_dyad=number == 2)
        if name == NAMES[number]:
            null = fixed_penalty_null(data, splits, number, permutations, seed)
            parts[name] = with_null(parts[name], null, f"exp{number}")
        if name == NAMES[1]:
            parts["pooled_out_of_fold"] = _out_of_fold(data, scored)
    return parts, excluded


def outer_splits(data: Data, number: int) -> list[Split]:
    """Return the folds of experiment 1 or 2."""
    if number == 1:
        if tuning.rarer_count(data.labels) < _POOLED_FOLDS:
            raise DesignError(f"it needs {_POOLED_FOLDS} lies and {_POOLED_FOLDS} truths")
        return tuning.shuffled(data, np.arange(len(data.labels)), _POOLED_FOLDS)
    if (n_dyads := data.trials["dyad"].nunique()) < 3:
        raise DesignError(f"it needs 3 dyads, not {n_dyads}")
    return leave_dyads_out(data)


def fixed_penalty_null(
    data: Data, splits: Sequence[Split], number: int, permutations: int, seed: int
) -> Values:
    """Refit at the smallest C, to labels shuffled over all rows (1) or within dyads (2)."""
    if not permutations:
        return np.empty(0)
    (learner,) = tuning.learners(PRIMARY, GRIDS[PRIMARY][:1])
    shuffle = Shuffle(permutations, seed, within=None if number == 1 else "dyad")
    found = evaluate(data, splits, learner, Auroc(None), shuffle, description="Shuffled labels")
    return nanmean(found.stack())[found.blocks[0], 0]


def with_null(result: Result, null: Values, experiment: str) -> Result:
    """Add a label-shuffle test to a result, and the published one beside it."""
    assert result.value is not None
    theirs = published_table("null_summaries").set_index("experiment").loc[experiment]
    published = {"value": theirs["observed"], "p": theirs["p"], "chance": theirs["null_mean"]}
    return replace(
        result,
        p=p_value(result.value, null),
        n_permutations=len(null),
        chance=float(nanmean(null)) if len(null) else None,
        published=(result.published or {}) | published,
        arrays={"null": null},
    )


def _name(number: int, variant: Any) -> str:
    words = [NAMES[number], variant.rows, variant.features, variant.model]
    return "_".join(word for word in words if word not in ("player", "1770", PRIMARY))


def _inputs(game: Game, variant: Any) -> Data:
    if variant.features == "behaviour":
        return game.behaviour()
    if variant.features == "1560":
        return game.inputs("reliable")
    return game.inputs("deceiver_eeg" if variant.rows == "player" else "observer_eeg")


def _mean_of_folds(name: str, scored: dict[str, Scored], variant: Any, *, by_dyad: bool) -> Result:
    folds = pd.DataFrame(
        [(fold, len(each.rows), each.C, each.auroc) for fold, each in scored.items()],
        columns=["fold", "n_test", "C", "auroc"],
    )
    units = [Unit(dyad=f.fold, value=f.auroc, n_trials=f.n_test) for f in folds.itertuples()]
    interval = {} if pd.isna(variant.ci_low) else {"ci": [variant.ci_low, variant.ci_high]}
    return Result(
        analysis=name,
        statistic="auroc",
        value=folds["auroc"].mean(),
        ci=t_interval(folds["auroc"].dropna().to_numpy()),
        n_trials=int(folds["n_test"].sum()),
        units=units if by_dyad else [],
        published={"value": variant.auroc} | interval,
        tables={"folds": folds},
    )


def _out_of_fold(data: Data, scored: dict[str, Scored]) -> Result:
    rows = np.concatenate([each.rows for each in scored.values()])
    return Result(
        analysis="pooled_out_of_fold",
        statistic="auroc",
        value=auroc(data.labels[rows], np.concatenate([each.scores for each in scored.values()])),
        n_trials=len(rows),
        published={"value": _OUT_OF_FOLD},
    )
