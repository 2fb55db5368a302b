"""The conclusion of `confound`, and what must be read with it."""

from dyadecode.evaluate.data import Data
from dyadecode.evaluate.inference import ALPHA
from dyadecode.evaluate.result import Result
from dyadecode.models.corrections.removal import paired_choices


def conclusion(result: Result) -> str:
    """Say whether the naive decoder overgeneralises, and whether lying survives the correction."""
    naive, dual = result.parts["naive"].parts["control"], result.parts["dual_goal"].parts
    after = (
        f"deception {_measured(dual['deception'])}; control AUROC {dual['control'].value:.3f}; "
        f"high-confound {_measured(dual['high_confound'])}"
    )
    if result.p is None:
        return (
            f"No test was run; the naive decoder has control {_measured(naive)}, and dual-goal "
            f"tuning gives {after}."
        )
    fires = "also predicts" if _significant(naive) else "is not shown to predict"
    start = f"The naive decoder {fires} the control task ({_measured(naive)})"
    if _significant(result):
        return f"{start}, and a trace of lying survives dual-goal tuning ({after})."
    interval = dual["high_confound"].ci
    limit = ""
    if interval and interval[1] < 1:
        limit = f"; the 95% interval rules out a high-confound AUROC above {interval[1]:.3f}"
    return f"{start}, and no trace of lying is shown to survive dual-goal tuning ({after}){limit}."


def notes_on(result: Result, data: Data) -> list[str]:
    """List what could change the reading of the result."""
    dual, notes = result.parts["dual_goal"].parts, []
    reached = result.tables["tuning"]["reached_zero"]
    if not reached.all():
        notes.append(
            f"In {(~reached).sum()} of {len(reached)} folds no ω brought the control correlation "
            "to zero, and the nearest was taken. The dual-goal decoder may still be confounded."
        )
    if (interval := dual["control"].ci) and not interval[0] <= 0.5 <= interval[1]:
        notes.append(
            "The dual-goal decoder is still confounded: its control AUROC's interval excludes 0.5."
        )
    if _significant(dual["game_offset"]):
        notes.append(
            "The dual-goal decoder also scores truths above altruistic choices "
            f"({_measured(dual['game_offset'])}), so its high-confound AUROC holds a difference "
            "between the two tasks as a whole."
        )
    if not {"deception_first", "control_first"} <= set(dual["high_confound"].parts):
        notes.append("Everyone began with the same task, so time enters the high-confound test.")
    if paired_choices(data) is None:
        notes.append(
            "No question occurs in both tasks, so regress_out removed each person's control "
            "contrast in place of their paired choices."
        )
    return notes


def _significant(result: Result) -> bool:
    return result.p is not None and result.p <= ALPHA


def _measured(result: Result) -> str:
    return f"AUROC {result.value:.3f}" + ("" if result.p is None else f", p = {result.p:.3g}")
