"""When is the trace of lying there?"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Unpack

import numpy as np
import pandas as pd

from dyadecode.analyses import baselines
from dyadecode.analyses.conclusions import conclude
from dyadecode.analyses.context import Analysis, Options, open_analysis
from dyadecode.analyses.families import corrected_tests, output
from dyadecode.analyses.timecourse.intervals import BEST, Intervals, Timeline, plan_searches
from dyadecode.analyses.timecourse.periods import (
    Answer,
    find_answer,
    known_epoch,
    periods,
    window_times,
)
from dyadecode.analyses.timecourse.waveforms import waveform_table
from dyadecode.analyses.transfer import Transfer, strata_of, transfer
from dyadecode.evaluate.data import Data, Rows
from dyadecode.evaluate.inference import ALPHA
from dyadecode.evaluate.result import Result
from dyadecode.models.windows import WithIntervals, each_window
from dyadecode.runtime.errors import DesignError, InputError
from dyadecode.study.study import StudyLike

_UNKNOWN_TIMES = (
    "A feature table does not say when its windows lie, so they go by number. Pass --tmin, or "
    "name the table in a manifest that has its epoch and windows."
)
_NO_COMPARISON = (
    "Not tested: {}. That needs whole windows in both periods, so an epoch that spans the "
    "answer, and the answer's times (a response column, or --answer)."
)
_CHOSEN_BY_AUROC = (
    "The best interval is chosen by AUROC, which a confound can lift. If its chance level lies "
    "above 0.5, go by the corrected windows, or control for the confound with --adjust."
)
_NOT_THE_ONSET = (
    "The first significant window is not the onset, nor a bound on it: it moves with the size of "
    "the study, and filters spread a trace both ways in time."
)


def timecourse(
    study: StudyLike,
    *,
    split: str = "dyad",
    answer: tuple[float, float] | None = None,
    tmin: float | None = None,
    channels: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> Result:
    """Score a model of each window on held-out dyads, and find the best interval.

    Parameters
    ----------
    study : path | DataFrame
        A manifest, a folder that holds data_manifest.yaml, or a feature table.
    split : "dyad" | "question"
        What is held out. Holding out questions says nothing about new people.
    answer : (float, float) | None
        When answers start and end, in seconds from the time that epochs are locked to. By default
        this comes from the columns ``response_start`` and ``response_end`` or ``response``.
    tmin : float | None
        For a feature table, when its window 0 starts.
    channels : str | sequence of str
        Whose lie and truth waveforms to keep; Fz, Cz and Pz by default.
    **options
        ``permutations``, ``seed``, ``model``, ``brain``, ``where``, ``adjust``, ``jobs`` and
        ``scheduler``; see `Options`.

    Returns
    -------
    Result
        The held-out AUROC of the interval that each fold's training trials chose.
        ``parts["windows"]`` holds w0, w1 and so on, with `p` corrected over time.
        ``parts["best_interval"].settings`` describes the typical choice, and ``post_vs_pre`` and
        ``post_vs_response`` compare intervals of equal length. The tables are ``windows`` and,
        for recordings, ``waveforms``.
    """
    with open_analysis(study, options, by=strata_of(split)) as analysis:
        data, epoch = _windowed(analysis.data), known_epoch(analysis, tmin)
        windows = np.unique(data.columns["window"].to_numpy(np.intp))
        lengths = analysis.study.manifest.windows
        times = None if epoch is None else window_times(windows, epoch.tmin, lengths)
        lock = epoch.lock if epoch and tmin is None else None
        spoken = find_answer(data.trials, lock, answer)
        if answer is not None and epoch is None:
            raise InputError("answer needs the windows' times. For a feature table, pass tmin too.")
        waveforms, baseline = waveform_table(analysis, channels, spoken.earliest if spoken else 0)

        within = {} if times is None else periods(times, spoken)
        searches = plan_searches(len(windows), within)
        learner = WithIntervals(each_window(analysis.learner(), data), list(searches.values()))
        found = transfer(
            data,
            learner,
            permutations=analysis.permutations,
            seed=analysis.seed,
            split=split,
            keep=learner.choice_outputs,
            description="Time course",
        )
        timeline = Timeline(windows, times)
        intervals = Intervals(found, learner, list(searches), timeline)
        curve, best = _each_window(found, timeline), intervals.test(BEST)
        chosen = timeline.in_words(*intervals.typical(BEST))
        best = conclude(best, f"a trace of lying in the best interval, typically {chosen}")
        comparisons = intervals.comparisons("the answer" if spoken else "time zero")
        parts = {BEST: best, **comparisons, "windows": curve}
        result = replace(
            best,
            analysis="timecourse",
            conclusion=" ".join(filter(None, [best.conclusion, curve.conclusion])),
            notes=[*found.notes, *_notes(analysis, split, timeline, spoken, parts)],
            parts=parts,
            tables={"windows": _window_table(curve, within)} | waveforms,
            settings={},
        )
        return analysis.finish(
            result,
            split=split,
            lock=lock,
            answer=spoken and asdict(spoken),
            baseline=baseline,
        )


def _windowed(data: Data) -> Data:
    if data.columns["window"].nunique() < 2:
        raise DesignError(
            "A time course needs at least two windows: feature columns that end in _w0, _w1 and "
            "so on. For recordings, lengthen the manifest's epoch or shorten its windows."
        )
    return data.select(columns=data.columns["window"].notna())


def _each_window(found: Transfer, timeline: Timeline) -> Result:
    names = [f"w{window}" for window in timeline.windows]
    tests = corrected_tests(found, names, output(slice(len(names))))
    parts = {
        name: replace(test, settings=timeline.span(index, index + 1))
        for index, (name, test) in enumerate(tests.items())
    }
    significant = [
        index for index, part in enumerate(parts.values()) if part.p is not None and part.p <= ALPHA
    ]
    conclusion = "No window is significant after correction." if found.nulls else None
    if significant:
        first = timeline.in_words(significant[0], significant[0] + 1)
        conclusion = (
            f"After correction {len(significant)} of {len(names)} windows "
            f"{'is' if len(significant) == 1 else 'are'} significant; the first is {first}."
        )
    return Result(
        analysis="windows",
        conclusion=conclusion,
        parts=parts,
        settings={"first_significant": names[significant[0]] if significant else None},
    )


def _window_table(curve: Result, within: dict[str, Rows]) -> pd.DataFrame:
    period = {position: name for name, positions in within.items() for position in positions}
    table = curve.to_frame()[1:].reset_index(drop=True).rename(columns={"value": "auroc"})
    spans = pd.DataFrame([part.settings for part in curve.parts.values()])
    scores = ["auroc", "ci_low", "ci_high", "chance", "p", "p_uncorrected"]
    place = spans[["tmin", "tmax"]].astype(float).assign(period=table.index.map(period))
    return pd.concat(
        [spans["first_window"].rename("window"), place, table[scores].astype(float)], axis=1
    )


def _notes(
    analysis: Analysis,
    split: str,
    timeline: Timeline,
    spoken: Answer | None,
    parts: dict[str, Result],
) -> list[str]:
    data, notes = analysis.data, []
    if split == "dyad":
        notes += baselines.confound_notes(data, baselines.without_brain(data))
    if unused := data.columns["window"].isna().sum():
        notes.append(f"{unused} feature columns belong to no window, and were not used.")
    if timeline.times is None:
        notes.append(_UNKNOWN_TIMES)
    elif analysis.study.table is not None:
        windows = analysis.study.manifest.windows
        notes.append(
            f"Windows are taken to last {windows.length:g} s and overlap by {windows.overlap:g} s. "
            "If they differ, name the table in a manifest that has its epoch and windows."
        )
    if spoken:
        notes.append(f"{spoken.source} Typically that is {spoken.start:.2f} to {spoken.end:.2f} s.")
    untested = [name for name, part in parts.items() if part.statistic and part.value is None]
    if untested and timeline.times is not None:
        notes.append(_NO_COMPARISON.format(" and ".join(untested)))
    if parts["windows"].settings["first_significant"]:
        notes.append(_NOT_THE_ONSET)
        if (parts[BEST].p or 0) > ALPHA:
            notes.append(_CHOSEN_BY_AUROC)
    return notes
