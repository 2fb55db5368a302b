"""How numbers and names are written, in figures and pages alike."""

import re
from collections.abc import Iterable

from dyadecode.evaluate.inference import ALPHA
from dyadecode.evaluate.result import Result

DASH = "–"

HYPOTHESES = {"h1": "H1 · Universal", "h2": "H2 · Person-specific", "h3": "H3 · Dyad-specific"}
TITLES = {
    "h1": "H1: a universal signature",
    "h2": "H2: a person-specific signature",
    "h3": "H3: a dyad-specific signature",
    "timecourse": "Time course",
    "importance": "Where the signal lies",
    "synchrony": "Inter-brain synchrony",
    "compare": "Brains and behaviour compared",
    "confound": "Confound tests",
    "searchlight": "Brain maps",
    "power": "Power",
    "reproduce": "Reproduction",
}
NULLS = {
    "h1/swap": ("Labels swapped", "lie and truth were exchanged in whole dyads"),
    "h1/swap_by_deceiver": ("Swapped by person", "lie and truth were exchanged in whole people"),
    "h1/hand": ("Labels handed on", "each dyad got another dyad's labels"),
    "h1/hand_by_trial": ("Handed on by trial", "labels were handed on trial by trial"),
    "h1/hand_by_block": ("Handed on by block", "labels were handed on block by block"),
    "h1/shuffle": ("Labels shuffled", "labels were shuffled within person and question"),
    "h2": ("Own over stranger", "the signs of the dyads' gains were flipped"),
    "h3": ("Partner over stranger", "the signs of the dyads' gains were flipped"),
    "h3/history": ("Growth with history", "the signs of the dyads' slopes were flipped"),
    "h3/same_partner": ("This partner over others", "the signs of the dyads' gains were flipped"),
}
_BASELINES = {
    "pooled": ("Pooled score", "The brain, on shuffled folds of all trials. Open to confounds."),
    "identity": ("Identity alone", "No brain data: only who is deceiving."),
    "trial_order": ("Trial order alone", "No brain data: only when the trial took place."),
    "question": ("Question alone", "No brain data: only what was asked."),
}


def title(analysis: str) -> str:
    """Name an analysis for a reader."""
    return TITLES.get(analysis, analysis)


def baseline(name: str) -> tuple[str, str]:
    """Name a baseline, and say what it knows."""
    return _BASELINES.get(name, (caption(name), ""))


def number(value: float | None, *, signed: bool = False) -> str:
    """Write a score with three decimals and a true minus sign."""
    if value is None or value != value:
        return DASH
    return f"{value:{'+' if signed else ''}z.3f}".replace("-", "−")


def effect(result: Result) -> str:
    """Write a hypothesis's estimate: H1's is a score, and the others are gains."""
    if result.analysis == "h1":
        return f"AUROC {number(result.value)}"
    return f"gain {number(result.value, signed=True)}"


def statistic(result: Result) -> str:
    """Name what a result's value measures."""
    return (result.statistic or "value").replace("_", " ").replace("auroc", "AUROC")


def p_value(p: float | None) -> str:
    """Write a p-value with enough digits to see which side of the threshold it is on."""
    if p is None:
        return DASH
    if p < 0.001:
        return f"{p:.4f}" if p >= 5e-5 else f"{p:.1e}"
    return f"{p:.5f}" if p != ALPHA and round(p, 3) == ALPHA else f"{p:.3f}"


def interval(ci: tuple[float, float] | None) -> str:
    """Write an interval in words, since its ends may be negative."""
    return DASH if ci is None else f"{number(ci[0])} to {number(ci[1])}"


def is_significant(result: Result) -> bool:
    """Tell whether the test rejected its null."""
    return result.p is not None and result.p <= ALPHA


def caption(name: str) -> str:
    """Turn the name of a figure or baseline into a phrase."""
    phrase = re.sub(r"_|-(?=\d|to-)", " ", name).replace("auroc", "AUROC")
    return phrase[:1].upper() + phrase[1:]


def listed(words: Iterable[object]) -> str:
    """Join words as a sentence would."""
    *others, last = [*map(str, words)] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Write a count with its noun."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def verdict(result: Result | None) -> str:
    """Answer a hypothesis in a few words. Finding nothing does not show that nothing is there."""
    if result is None or result.p is None:
        return "Not tested"
    return "Evidence found" if is_significant(result) else "No evidence"
