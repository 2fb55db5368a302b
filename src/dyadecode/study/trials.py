"""The trials table: validate it, type it, put it in time order, and number trials and blocks."""

from collections.abc import Mapping
from contextlib import suppress
from unicodedata import normalize

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import ABSENT
from dyadecode.runtime.errors import InputError
from dyadecode.study.cells import as_carried, as_numbers, as_text
from dyadecode.study.columns import TRIAL_COLUMNS
from dyadecode.study.order import natural_key, natural_ranks, session_ranks
from dyadecode.study.problems import Problems, at, quoted
from dyadecode.study.tables import require_columns

TRIALS_PER_BLOCK = 40

_IDS = ("dyad", "session", "run", "block", "deceiver")
_TEXT = ("observer", "question", "condition", "task")
_A_MOMENT = 1e-6
_CODES = {"1": "lie", "0": "truth"}
_SESSION = ["dyad", "session"]
_RENAMING = "If one of these is meant, say so in the manifest: columns: {{{0}: ITS NAME}}."


def prepare_trials(
    frame: pd.DataFrame, source: str = "The trials", *, labels: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Return trials in canonical types and order. Preparing them again changes nothing.

    Parameters
    ----------
    frame : DataFrame
        Needs ``session``, ``deceiver`` and ``label``. Pass every trial, and drop some afterwards,
        so that ``trial`` and ``block`` count them all.
    source : str
        Names the table in errors, as the index names its rows.
    labels : mapping | None
        The manifest's spellings of lie and truth.

    Returns
    -------
    DataFrame
        As `Data.trials`, except that each row keeps its index, and that a label which `labels`
        excludes is `ABSENT`.
    """
    problems = Problems()
    with problems.collect():
        require_columns(frame, ("session", "deceiver", "label"), source, _RENAMING)
    if not len(frame):
        raise InputError(problems[0] if problems else f"{source} has no rows.")
    if "label" in frame and "exclude" in (labels or {}).values():
        frame = _with_excluded_rows_settled(frame, source, labels or {})
    trials = _typed(frame, source, labels or {}, problems)
    if "trial" in trials and "onset" not in frame:
        trials = _counted_through_blocks(trials)
    if not problems or {"onset", "trial", "run"} & set(frame) <= set(trials):
        problems.extend(_duplicates(trials, source))
    problems.raise_any()
    _refuse_restarting_onsets(trials, source)
    trials = _in_time_order(trials)
    if "block" not in trials:
        trials["block"] = _default_blocks(trials)
    if "observer" not in trials and (observers := _partners(trials)).notna().any():
        trials["observer"] = observers
    carried = sorted(set(trials) - set(TRIAL_COLUMNS), key=natural_key)
    return trials[[name for name in TRIAL_COLUMNS if name in trials] + carried]


def read_ids(column: pd.Series, source: str) -> pd.Series:
    """Return ids as text. Each row must have one."""
    ids = as_text(column)
    if (empty := ids == "").any():
        raise InputError(
            f"{at(source, ids.index[empty])}: {column.name} is empty. "
            "Fill it in, or remove the row."
        )
    if ids.drop_duplicates().str.fullmatch(r"(0|[1-9]\d*)[.,]0").all():  # saved from floats
        ids = ids.str[:-2]
    if column.name != "file":
        _refuse_near_copies(ids, source)
    return ids


def _refuse_near_copies(ids: pd.Series, source: str) -> None:
    """D01 beside d01 is a slip that would put one dyad on both sides of a split."""
    spellings: dict[str, str] = {}
    for text in ids.unique().tolist():
        key = " ".join(normalize("NFKC", text).casefold().split())
        if spellings.setdefault(key, text) != text:
            raise InputError(
                f"{at(source, ids.index[ids == text])}: {ids.name} is {text!r}, and in other rows "
                f"{spellings[key]!r}. Spell it in one way, or make the two clearly differ."
            )


def _with_excluded_rows_settled(
    frame: pd.DataFrame, source: str, labels: Mapping[str, str]
) -> pd.DataFrame:
    """Let rows whose label is excluded have gaps, as logs do for breaks and missed trials.

    Such a row is no trial if it lacks an id. Without an onset, it follows the row above it.
    """
    excluded = label_spellings(frame["label"]).map(labels) == "exclude"
    ids = frame.filter([*_IDS, "trial"]).apply(as_text) == ""
    frame = frame[~(excluded & ids.loc[:, ~ids.all()].any(axis=1))].copy()
    if "onset" in frame and "session" in frame:
        with suppress(InputError):  # reported with the table's other faults
            onsets = as_numbers(frame["onset"], source, decimal=frame.attrs.get("decimal"))
            keys = [as_text(frame[key]) for key in (*_SESSION, "run") if key in frame]
            above = onsets.groupby(keys).ffill().fillna(onsets.min() - 1)
            after = above + _A_MOMENT * onsets.isna().groupby(keys).cumsum()
            frame["onset"] = onsets.fillna(after.where(excluded))
    return frame


def _typed(
    frame: pd.DataFrame, source: str, labels: Mapping[str, str], problems: Problems
) -> pd.DataFrame:
    decimal = frame.attrs.get("decimal")
    columns = {}
    for name, column in frame.items():
        if (
            name in TRIAL_COLUMNS
            and name not in (*_SESSION, "deceiver", "label")
            and (as_text(column) == "").all()
        ):
            continue
        with problems.collect():
            if name in _IDS:
                columns[name] = read_ids(column, source)
            elif name in _TEXT:
                texts = as_text(column)
                columns[name] = texts.where(texts != "")
            elif name == "label":
                columns[name] = _read_labels(column, source, labels)
            elif name in ("onset", "trial"):
                columns[name] = _read_times(column, source, decimal)
            elif name == "duration":
                columns[name] = as_numbers(column, source, decimal=decimal)
            else:
                columns[name] = as_carried(column, decimal=decimal)
    if "dyad" not in frame and "deceiver" in columns:
        columns["dyad"] = columns["deceiver"]
    return pd.DataFrame(columns, index=frame.index)


def label_meanings(labels: Mapping[str, str]) -> dict[str, str]:
    """Return what each spelling of a label means, given the manifest's own."""
    # With a mapping, 1 and 0 mean what it says and no more: some studies code a lie as 0.
    is_coded = not {"lie", "truth"}.isdisjoint(labels.values())
    return {"lie": "lie", "truth": "truth", **({} if is_coded else _CODES), **labels}


def label_spellings(column: pd.Series) -> pd.Series:
    """Return labels in lower case, with 1.0 as 1."""
    return as_text(column).str.casefold().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def _read_labels(column: pd.Series, source: str, labels: Mapping[str, str]) -> pd.Series:
    texts = label_spellings(column)
    words = texts.map(label_meanings(labels))
    problems = Problems()
    if (empty := words.isna() & (texts == "")).any():
        problems.append(
            f"{at(source, texts.index[empty])}: label is empty. Fill it in, or leave such trials "
            "out with labels: {'': exclude} in the manifest."
        )
    if (unknown := words.isna() & ~empty).any():
        problems.append(
            f"{at(source, texts.index[unknown])}: label is {quoted(as_text(column)[unknown])}. "
            "Write lie or truth (or 1 for a lie and 0 for a truth), or say what each spelling "
            "means in the manifest, as in labels: {bluff: lie, honest: truth, missed: exclude}."
        )
    problems.raise_any()
    return words.map({"lie": 1, "truth": 0, "exclude": ABSENT}).astype(np.int8)


def _read_times(column: pd.Series, source: str, decimal: str | None) -> pd.Series:
    numbers = as_numbers(column, source, decimal=decimal)
    if (empty := ~np.isfinite(numbers)).any():
        raise InputError(
            f"{at(source, numbers.index[empty])}: {column.name} is missing. "
            "Fill it in, or remove the row."
        )
    if column.name == "onset":
        return numbers
    if (wrong := (numbers != numbers.round()) | (numbers < 0) | (numbers > 1e15)).any():
        raise InputError(
            f"{at(source, numbers.index[wrong])}: trial should be a whole number that counts the "
            f"session's trials, not {quoted(numbers[wrong], 3)}."
        )
    return numbers.astype(np.int64)


def _clock_keys(trials: pd.DataFrame) -> list[str]:
    return [*_SESSION, *(["run"] if "run" in trials else []), "deceiver"]


def _duplicates(trials: pd.DataFrame, source: str) -> list[str]:
    time = "onset" if "onset" in trials else "trial"
    keys = [*_clock_keys(trials), time]
    if not set(keys) <= set(trials) or not (twice := trials.duplicated(keys, keep=False)).any():
        return []
    groups = trials[twice].groupby(keys, sort=False)
    (dyad, session, *_, value), first = next(iter(groups))
    more = f" ({groups.ngroups - 1:,} more trials are repeated)" if groups.ngroups > 1 else ""
    advice = "" if time == "onset" else ", or number trials through the whole session"
    return [
        f"{at(source, first.index)} list the same trial: dyad {dyad}, session {session}, "
        f"{time} {value:g}{more}. Duplicates leak across folds, so keep one{advice}."
    ]


def _counted_through_blocks(trials: pd.DataFrame) -> pd.DataFrame:
    """Where `trial` starts again in each numbered block, count on through the session."""
    keys = [*_SESSION, "deceiver", "trial"]
    if "run" in trials or not {*keys, "block"} <= set(trials) or not trials.duplicated(keys).any():
        return trials
    if trials.duplicated([*keys, "block"]).any() or not trials["block"].str.contains(r"\d").all():
        return trials
    places = pd.Series(natural_ranks(trials["block"]), trials.index) * (trials["trial"].max() + 1)
    places = (places + trials["trial"]).groupby([trials[key] for key in _SESSION])
    counted = places.rank(method="dense").astype(np.int64)
    return trials.assign(trial=counted, trial_as_listed=trials["trial"])


def _refuse_restarting_onsets(trials: pd.DataFrame, source: str) -> None:
    """Sorting by onsets that count from each block's start would shuffle the blocks together."""
    if not {"onset", "block"} <= set(trials):
        return
    keys = _clock_keys(trials)
    listed = trials.sort_values("trial", kind="stable") if "trial" in trials else trials
    if not (listed.groupby(keys, sort=False)["onset"].diff() < 0).any():
        return
    spans = trials.groupby([*keys, "block"])["onset"].agg(["min", "median"]).sort_values("min")
    if len(early := spans.index[spans["min"] < spans.groupby(keys)["median"].shift()]):
        dyad, session, *_, block = early[0]
        raise InputError(
            f"{source}: in dyad {dyad}, session {session}, the onsets of block {block} overlap "
            "those of another block. Count onsets from the session's start or, if each block has "
            "its own clock, name that column run."
        )


def _in_time_order(trials: pd.DataFrame) -> pd.DataFrame:
    """Sort by onset, else by trial, else not at all, and make `trial` agree with that order."""
    sessions = session_ranks(trials)
    keys = [sessions]
    if "run" in trials:
        keys.append(natural_ranks(trials["run"]))
    keys += [trials[name].to_numpy() for name in ("onset", "trial") if name in trials]
    if {"onset", "trial"} & set(trials):
        keys.append(natural_ranks(trials["deceiver"]))
    order = np.lexsort(keys[::-1])
    trials, sessions = trials.iloc[order].copy(), sessions[order]
    counted = pd.Series(sessions).groupby(sessions).cumcount().to_numpy() + 1
    if "trial" not in trials:
        return trials.assign(trial=counted)
    given = trials["trial"].to_numpy()
    given = given + (given.min() == 0)
    if ((np.diff(given) <= 0) & (np.diff(sessions) == 0)).any():
        # The table's own numbers restart with each block, run or deceiver.
        return trials.assign(trial=counted, trial_as_listed=trials["trial"])
    return trials.assign(trial=given)


def _default_blocks(trials: pd.DataFrame) -> pd.Series:
    """Cut each deceiver's trials in a session into equal parts of about TRIALS_PER_BLOCK.

    No block spans two runs, since each run is cleaned alone.
    """
    groups = trials.groupby(_clock_keys(trials), sort=False)["trial"]
    size = groups.transform("size")
    n_blocks = np.maximum(1, np.floor(size / TRIALS_PER_BLOCK + 0.5)).astype(np.int64)
    starts = groups.cumcount() * n_blocks % size < n_blocks
    return as_text(starts.groupby([trials[key] for key in (*_SESSION, "deceiver")]).cumsum())


def _partners(trials: pd.DataFrame) -> pd.Series:
    """Where both people of a dyad deceive at some time, each observes the other."""
    people = trials.groupby("dyad", sort=False)["deceiver"]
    first, last = people.transform("min"), people.transform("max")
    return first.where(trials["deceiver"] == last, last).where(people.transform("nunique") == 2)
