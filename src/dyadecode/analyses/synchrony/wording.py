"""The answers about synchrony in plain words."""

from collections.abc import Iterable

from dyadecode.eeg.synchrony import MEASURES
from dyadecode.evaluate.inference import ALPHA, MOST_UNITS_FLIPPED_EXHAUSTIVELY
from dyadecode.evaluate.result import Result


def on_lying(result: Result, cells: Iterable[Result], beyond: Result | None) -> str:
    """Word the lie-minus-truth difference, and whether its cell also beat the surrogates."""
    claim = "that synchrony differs between lies and truths"
    if (sentence := _without_finding(result, claim, 2, cells)) is not None:
        return sentence
    sentence = f"There is evidence {claim} ({_measured(result)})"
    if beyond is None:
        return f"{sentence}, which a change in one head alone could explain."
    same = beyond.parts["{measure}_{band}".format(**result.settings)]
    if same.p is not None and same.p <= ALPHA and (same.value or 0) * (result.value or 0) > 0:
        return f"{sentence}, and by more than it does for surrogate partners (p = {same.p:.3g})."
    return (
        f"{sentence}, but not clearly by more than it does for surrogate partners "
        f"(p = {same.p:.3g}), so one head alone or the stimuli may explain it."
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


def _measured(result: Result) -> str:
    cell = f"{result.settings['band']} {MEASURES[result.settings['measure']]}"
    corrected = "" if result.p is None else f", corrected p = {result.p:.3g}"
    return f"strongest in {cell}: {result.value:+z.3f}{corrected}"
