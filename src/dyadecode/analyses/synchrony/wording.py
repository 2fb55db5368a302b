"""The answers about synchrony in plain words."""

from collections.abc import Collection, Iterable

from dyadecode.eeg.synchrony import MEASURES
from dyadecode.evaluate.inference import ALPHA, MOST_UNITS_FLIPPED_EXHAUSTIVELY
from dyadecode.evaluate.result import Result


def on_lying(result: Result, cells: Collection[Result], beyond: Result | None) -> str:
    """Word the lie-minus-truth difference, and whether it beats the surrogates in any cell."""
    claim = "that synchrony differs between lies and truths"
    if (sentence := _without_finding(result, claim, 2, cells)) is not None:
        return sentence
    sentence = f"There is evidence {claim} ({_measured(result)})"
    if beyond is None:
        return f"{sentence}, which a change in one head alone could explain."
    for cell in cells:
        same = beyond.parts[cell.analysis]
        if max(cell.p or 1, same.p or 1) <= ALPHA and (cell.value or 0) * (same.value or 0) > 0:
            return (
                f"{sentence}, and by more than it does for surrogate partners "
                f"(in {_named(cell)}, corrected p = {same.p:.3g})."
            )
    return (
        f"{sentence}, but not clearly by more than it does for surrogate partners, so one head "
        "alone or the stimuli may explain it."
    )


def on_surrogates(result: Result, claim: str, sides: int) -> str:
    """Word a test against surrogates."""
    sentence = _without_finding(result, claim, sides, result.parts.values())
    return sentence or f"There is evidence {claim} ({_measured(result)})."


def _without_finding(result: Result, claim: str, sides: int, cells: Iterable[Result]) -> str | None:
    if result.p is None:
        return f"No test was run of the claim {claim} ({_measured(result)})."
    if result.p <= ALPHA:
        return None
    count = result.settings["n_independent"]
    if (smallest := sides / 2 ** min(count, MOST_UNITS_FLIPPED_EXHAUSTIVELY)) > ALPHA:
        return (
            f"This study is too small to show {claim}: with {count} independent "
            f"dyad{'s' * (count > 1)} the smallest reachable p is {smallest:.4g} "
            f"({_measured(result)})."
        )
    ends = [end for cell in cells for end in cell.ci or ()]
    bound = max(map(abs, ends)) if sides == 2 else max(ends)
    return (
        f"There is no evidence {claim} ({_measured(result)}), and each 95% interval rules out a "
        f"difference above {bound:.3f}."
    )


def _named(cell: Result) -> str:
    return f"{cell.settings['band']} {MEASURES[cell.settings['measure']]}"


def _measured(result: Result) -> str:
    corrected = "" if result.p is None else f", corrected p = {result.p:.3g}"
    return f"strongest in {_named(result)}: {result.value:+z.3f}{corrected}"
