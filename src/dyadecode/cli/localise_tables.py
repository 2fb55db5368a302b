"""The terminal's tables for the time course and for importance."""

from rich.table import Table

from dyadecode.cli.printing import plain_table
from dyadecode.evaluate.result import Result
from dyadecode.report import wording

_MOST_OF_A_KIND = 10


def timecourse_table(result: Result) -> Table:
    """List the windows, then the intervals that the training folds typically chose."""
    table = plain_table("", "seconds", "AUROC", "95% interval", "chance", "p")
    table.collapse_padding = True
    table.caption = "p is corrected over the windows, and over the comparisons"
    for name, window in result.parts["windows"].parts.items():
        table.add_row(name, *_scores(window))
    table.add_row()
    table.add_row("best_interval", *_scores(result.parts["best_interval"]))
    for name, comparison in result.parts.items():
        if comparison.statistic == "auroc_gain" and comparison.parts:
            table.add_row(name, *_scores(comparison))
            for period, side in comparison.parts.items():
                table.add_row(f"  {period}", *_scores(side)[:3])
    return table


def importance_table(result: Result) -> Table:
    """List the best features, bands, channels and regions."""
    table = plain_table("", "AUROC alone", "p", "lost if left out", "p")
    table.caption = "p is corrected over all kinds"
    for kind, sets in result.parts.items():
        cut = len(sets.parts) > _MOST_OF_A_KIND
        table.add_row(f"{kind} ({_MOST_OF_A_KIND} of {len(sets.parts)})" if cut else kind)
        for name, alone in list(sets.parts.items())[:_MOST_OF_A_KIND]:
            lost = alone.parts["left_out"]
            table.add_row(
                f"  {name}",
                *(wording.number(alone.value), wording.p_value(alone.p)),
                *(wording.number(lost.value), wording.p_value(lost.p)),
            )
    return table


def _scores(part: Result) -> list[str]:
    tmin, tmax = part.settings.get("tmin"), part.settings.get("tmax")
    return [
        "" if tmin is None else f"{tmin:zg} to {tmax:zg}".replace("-", "−"),
        wording.number(part.value, signed=part.statistic == "auroc_gain"),
        wording.interval(part.ci),
        wording.number(part.chance),
        wording.p_value(part.p),
    ]
