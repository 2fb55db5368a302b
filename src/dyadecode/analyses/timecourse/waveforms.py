"""Baseline-corrected lie and truth waveforms, to draw beside the time course."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dyadecode.analyses.context import Analysis
from dyadecode.evaluate.data import Values
from dyadecode.pipeline.waveforms import Waveforms, mean_waveforms
from dyadecode.runtime.errors import InputError, suggest

MIDLINE = ("Fz", "Cz", "Pz")


def waveform_table(
    analysis: Analysis, channels: str | Sequence[str], baseline_end: float
) -> tuple[dict[str, pd.DataFrame], tuple[float, float] | None]:
    """Return the table ``waveforms`` for the analysis's trials and its baseline, if it has EEG."""
    wanted = [channels] if isinstance(channels, str) else channels
    role = analysis.data.columns["role"].iloc[0]
    waveforms = mean_waveforms(analysis.study, analysis.data.trials, role)
    if waveforms is None:
        if wanted:
            raise InputError("channels chooses waveforms, which need one person's EEG recordings.")
        return {}, None
    chosen = choose_channels(waveforms.ch_names, wanted)
    table, baseline = grand_average(waveforms, chosen, baseline_end)
    return {"waveforms": table}, baseline


def choose_channels(available: Sequence[str], wanted: Sequence[str] = ()) -> list[str]:
    """Return the channels to draw: by default the midline, and never a choice made on labels."""
    if not wanted:
        return [name for name in MIDLINE if name in available] or list(available[: len(MIDLINE)])
    spellings = {name.casefold(): name for name in available}
    for name in wanted:
        if name.casefold() not in spellings:
            raise InputError(f"The study has no channel {name!r}. {suggest(name, available)}")
    return list(dict.fromkeys(spellings[name.casefold()] for name in wanted))


def grand_average(
    waveforms: Waveforms, channels: Sequence[str], baseline_end: float
) -> tuple[pd.DataFrame, tuple[float, float]]:
    """Average people, then dyads, each of whom has both labels; also return the baseline used.

    The baseline runs from the epoch's start to `baseline_end`, or over the whole epoch if that
    starts later. The table has ``channel``, ``time``, ``lie`` and ``truth`` in µV, and the
    standard error of their difference over dyads, ``error``.
    """
    times, recordings = waveforms.times, waveforms.recordings
    baseline = times < baseline_end if times[0] < baseline_end else np.ones(len(times), bool)
    picks = [waveforms.ch_names.index(name) for name in channels]
    means = {}
    for label in ("lie", "truth"):
        signals: Values = getattr(waveforms, label)[:, picks]
        signals = signals - signals[..., baseline].mean(axis=2, keepdims=True)
        counts, people = recordings[f"n_{label}"], [recordings["dyad"], recordings["person"]]
        totals = pd.DataFrame(signals.reshape(len(signals), -1)).mul(counts, axis=0)
        totals = totals.groupby(people).sum(min_count=1)
        means[label] = totals.div(counts.groupby(people).sum(), axis=0)
    # A person with one label only would add their own waveform to one side.
    both = means["lie"].notna() & means["truth"].notna()
    lie, truth = (means[label].where(both).groupby("dyad").mean() for label in ("lie", "truth"))
    table = pd.DataFrame({"lie": lie.mean(), "truth": truth.mean(), "error": (lie - truth).sem()})
    table.insert(0, "time", np.tile(times, len(picks)))
    table.insert(0, "channel", np.repeat(channels, len(times)))
    return table.round(4), (float(times[0]), float(times[baseline][-1]))
