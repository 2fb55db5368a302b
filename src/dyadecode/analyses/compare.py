"""Whose data carry the lie: the deceiver's brain, the observer's, both, or no brain at all?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.special import stdtr

from dyadecode.analyses.conclusions import conclude
from dyadecode.analyses.context import DERIVED_LATE, Analysis, Options, open_analysis
from dyadecode.analyses.families import corrected_tests, output
from dyadecode.analyses.transfer import Transfer, side_by_side, transfer
from dyadecode.evaluate.core import Learner
from dyadecode.evaluate.data import Data, Values
from dyadecode.evaluate.inference import ALPHA, holm
from dyadecode.evaluate.result import Exclusion, Result
from dyadecode.evaluate.scores import nanmean
from dyadecode.models.logistic import Logistic
from dyadecode.pipeline.alignment import UnalignedError
from dyadecode.runtime.errors import DesignError, InputError, suggest
from dyadecode.study.columns import describe_columns
from dyadecode.study.study import StudyLike

_ROLES = ("deceiver", "observer", "peripheral")
_WITHIN_GUESS = "observer_within_guess"
_SOURCES = {
    "deceiver": "the deceiver's brain",
    "observer": "the observer's brain",
    "both": "both brains",
    "behaviour": "behaviour alone",
    "peripheral": "the eye and muscle channels alone",
    _WITHIN_GUESS: "the observer's brain, beyond what they guessed",
}
_DIFFERENCES = (
    ("both", "deceiver"),
    ("observer", "deceiver"),
    ("deceiver", "behaviour"),
    ("deceiver", "peripheral"),
)
_USUAL_BEHAVIOUR = ("rt", "reaction_time", "duration")
_MOST_CATEGORIES = 100
_ROUNDING = 1e-9
_GUESS_NOTE = (
    "Within one guess, a lie is the same as a right or wrong guess. If the epoch includes the "
    "feedback, observer_within_guess may decode only that."
)


def compare(
    study: StudyLike, *, behaviour: str | Sequence[str] | None = None, **options: Unpack[Options]
) -> Result:
    """Run H1's test on each source of data, with the same trials and folds, and compare them.

    Parameters
    ----------
    study : path | DataFrame
        A manifest, a folder that holds data_manifest.yaml, or a feature table.
    behaviour : str | sequence of str | None
        The trial columns of the behaviour-only model. By default, whichever of ``rt``,
        ``reaction_time`` and ``duration`` the trials have.
    **options
        ``permutations``, ``seed``, ``model``, ``where``, ``adjust``, ``jobs`` and ``scheduler``;
        see `Options`.

    Returns
    -------
    Result
        `parts` holds, as far as the study has them, ``deceiver``, ``observer``, ``both``,
        ``behaviour`` and ``peripheral``, corrected as one family; differences such as
        ``both_minus_deceiver``, corrected as another; and ``observer_within_guess``. The result
        itself is the first difference. Held-out dyads share training data, so a difference is
        tested by the jackknife with refit, on both sides. It must differ both from zero and from
        its mean when labels are handed to other dyads.
    """
    notes = ["compare uses every brain, so --brain had no effect."] * ("brain" in options)
    options.pop("brain", None)
    asked = [behaviour] if isinstance(behaviour, str) else behaviour
    early = [name for name in asked or () if name.strip().casefold() not in DERIVED_LATE]
    check = partial(_named_columns, names=early)
    with open_analysis(study, options, roles=_ROLES, check=check) as analysis:
        try:
            present = set(analysis.table.data.columns["role"])
        except UnalignedError as error:
            analysis = replace(analysis, roles=("deceiver", "peripheral"))
            present = set(analysis.table.data.columns["role"])
            notes.append(f"The observers are left out. {error}")
        roles = [role for role in _ROLES if role in present]
        named = _behaviour_columns(analysis.table.data.trials, asked)
        if len(roles) + bool(named) < 2:
            raise DesignError(
                "There is nothing to compare the deceiver's brain with: the study has no observer, "
                "eye or muscle channels. Name trial columns with --behaviour."
            )
        selection = analysis.select(roles)
        excluded = [each for each in selection.excluded if each not in analysis.selection.excluded]
        names, found = _test_sources(analysis, selection.data, roles, named)
        sources = corrected_tests(found, names, output(slice(None)))
        guess = _find(selection.data.trials, "guess")
        if guess and "observer" in roles:
            try:
                sources[_WITHIN_GUESS] = _within_guess(analysis, guess)
                notes += [] if "after_reveal" in analysis.table.details else [_GUESS_NOTE]
            except DesignError as error:
                excluded.append(Exclusion(what=_WITHIN_GUESS, reason=str(error)))
        for name, source in sources.items():
            sources[name] = conclude(source, f"a trace of lying in {_SOURCES[name]}")
        differences = _differences(found, names)
        result = replace(
            next(iter(differences.values())),
            analysis="compare",
            notes=notes + found.notes,
            excluded=excluded,
            parts=sources | differences,
        )
        return analysis.finish(result, behaviour=named)


def _test(analysis: Analysis, name: str, data: Data, learner: Learner) -> Transfer:
    permutations, description = analysis.permutations, _SOURCES[name].capitalize()
    return transfer(
        data, learner, permutations=permutations, seed=analysis.seed, description=description
    )


def _test_sources(
    analysis: Analysis, data: Data, roles: Sequence[str], behaviour: Sequence[str]
) -> tuple[list[str], Transfer]:
    """Return the sources' names, and their tests as the outputs of one. Labellings are shared."""
    sets = {role: [role] for role in roles}
    if "observer" in roles:
        sets["both"] = ["deceiver", "observer"]
    found = {}
    for name, own in sets.items():
        columns = data.columns["role"].isin(own)
        found[name] = _test(analysis, name, data.select(columns=columns), analysis.learner())
    if behaviour:
        others = analysis.selection.covariates_apart_from(behaviour)
        learner = Logistic(analysis.preparation(adjust=others))
        found["behaviour"] = _test(analysis, "behaviour", _encoded(data, behaviour), learner)
    names = [name for name in _SOURCES if name in found]
    return names, side_by_side([found[name] for name in names])


def _within_guess(analysis: Analysis, guess: str) -> Result:
    selection = analysis.select(["observer"], by=[guess])
    revealing = selection.data.columns["name"].isin(analysis.table.details.get("after_reveal", ()))
    found = _test(
        analysis, _WITHIN_GUESS, selection.data.select(columns=~revealing), analysis.learner()
    )
    return replace(found.test(_WITHIN_GUESS), excluded=selection.excluded, parts={})


def _find(trials: pd.DataFrame, name: str) -> str | None:
    """Return the column with this name, in any case."""
    if name in trials:
        return name
    return next((column for column in trials if column.casefold() == name.strip().casefold()), None)


def _behaviour_columns(trials: pd.DataFrame, names: Sequence[str] | None) -> list[str]:
    if names is None:
        usual = filter(None, (_find(trials, name) for name in _USUAL_BEHAVIOUR))
        return [
            name for name in usual if is_numeric_dtype(trials[name]) and trials[name].nunique() > 1
        ]
    columns = _named_columns(trials, names)
    # Not known before cleaning: text can turn into numbers once a trial is dropped.
    for column in columns:
        if not is_numeric_dtype(trials[column]) and trials[column].nunique() > _MOST_CATEGORIES:
            raise InputError(
                f"behaviour: {column} is text with more than {_MOST_CATEGORIES} different values. "
                "If it should be a number, leave its missing cells empty."
            )
    return columns


def _named_columns(trials: pd.DataFrame, names: Sequence[str]) -> list[str]:
    columns = []
    for name in names:
        if (column := _find(trials, name)) is None:
            raise InputError(
                f"behaviour: the trials have no column {name!r}. {suggest(name, trials)}"
            )
        if column == "label":
            raise InputError("behaviour: the label is what is decoded, and cannot be an input.")
        columns.append(column)
    return list(dict.fromkeys(columns))


def _encoded(data: Data, names: Sequence[str]) -> Data:
    """Turn trial columns into features. That a value is missing is behaviour too."""
    values = pd.get_dummies(data.trials[list(names)]).astype(float)
    values = values.where(np.isfinite(values))
    centred = (values - values.mean()).fillna(0)
    X = np.hstack([centred, values.isna()], dtype=np.float32)
    columns = describe_columns(f"behaviour{index}" for index in range(X.shape[1]))
    return Data(data.trials, np.ascontiguousarray(X), columns)


def _differences(found: Transfer, names: list[str]) -> dict[str, Result]:
    pairs = [pair for pair in _DIFFERENCES if set(pair) <= set(names)]
    results = [_difference(found, names, *pair) for pair in pairs]
    if all(result.p is not None for result in results):
        corrected = holm([result.p for result in results])
        results = [
            replace(result, p=float(p), p_uncorrected=result.p)
            for result, p in zip(results, corrected, strict=True)
        ]
    return {
        result.analysis: replace(result, conclusion=_word_difference(result, *pair))
        for result, pair in zip(results, pairs, strict=True)
    }


def _difference(found: Transfer, names: list[str], first: str, second: str) -> Result:
    def gain(values: Values) -> Values:
        return values[..., names.index(first)] - values[..., names.index(second)]

    # Permuting labels removes the signal from both sources, which is not the null of a difference.
    result = replace(found, nulls={}, notes=[]).test(f"{first}_minus_{second}", gain, "auroc_gain")
    if result.ci is None or result.value is None:
        return result
    # Drift and questions can favour one source. The handed labels keep them, and say by how much.
    handed = [nanmean(gain(null)) for name, null in found.nulls.items() if "hand" in name]
    chances = np.nan_to_num([0, *handed])
    chance = float(chances[np.abs(chances - result.value).argmin()])
    beyond = result.value - np.clip(result.value, chances.min(), chances.max())
    left_out = gain(found.left_out)
    error = max(np.sqrt((len(left_out) - 1) * left_out.var()), _ROUNDING)
    p = 2 * stdtr(len(left_out) - 1, -abs(beyond) / error)
    return replace(result, p=float(p), chance=chance, n_permutations=None)


def _word_difference(result: Result, first: str, second: str) -> str:
    assert result.value is not None
    one, other = f"decoding from {_SOURCES[first]}", f"from {_SOURCES[second]}"
    gain = f"AUROC difference {result.value:+z.3f}"
    if result.p is None or result.ci is None:
        return f"No test was run of whether {one} differs from decoding {other} ({gain})."
    if result.p <= ALPHA:
        better = "better" if result.value > 0 else "worse"
        return (
            f"There is evidence that {one} is {better} than {other} ({gain}, p = {result.p:.3g})."
        )
    return (
        f"There is no evidence that {one} differs from decoding {other} ({gain}, "
        f"p = {result.p:.3g}), and the 95% interval rules out a gain above {result.ci[1]:+z.3f}."
    )
