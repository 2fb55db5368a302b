"""An answer in one plain sentence."""

from dataclasses import replace

from dyadecode.evaluate.inference import ALPHA
from dyadecode.evaluate.result import Result

_NAMES = {"auroc": "AUROC", "auroc_gain": "AUROC gain", "auroc_slope": "AUROC gain per block"}


def conclude(result: Result, claim: str) -> Result:
    """Word the evidence for `claim`, a noun phrase, and what a null result's interval rules out."""
    name = _NAMES.get(result.statistic or "", result.statistic or "value")
    sign = "" if result.statistic == "auroc" else "+"
    measured = f"{name} {result.value:{sign}z.3f}"
    if result.p is None:
        sentence = f"No test was run for {claim}; the estimate is {measured}."
        return replace(result, conclusion=sentence)
    if result.chance:
        measured += f" against a chance level of {result.chance:.3f}"
    measured += f", p = {result.p:.3g}"
    smallest = 1 / (1 + (result.n_permutations or 0))
    if result.p <= ALPHA:
        sentence = f"There is evidence of {claim} ({measured})"
    elif smallest > ALPHA:
        sentence = (
            f"This test is too small to show {claim}, since its smallest reachable p is "
            f"{smallest:.4g} ({measured})"
        )
    else:
        sentence = f"There is no evidence of {claim} ({measured})"
    if result.p > ALPHA and result.ci is not None:
        if result.statistic == "auroc" and result.ci[1] >= 1:
            sentence += ", and the 95% interval rules out no effect size"
        else:
            sentence += (
                f", and the 95% interval rules out an {name} above {result.ci[1]:{sign}z.3f}"
            )
    return replace(result, conclusion=f"{sentence}.")
