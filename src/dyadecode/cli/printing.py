"""Show a result in the terminal, and save it beside its study."""

import logging
import re
from collections import Counter
from pathlib import Path

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from dyadecode import report
from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.study.study import open_study
from dyadecode.workflow.confirmatory import save_result

logger = logging.getLogger(__name__)

_MOST_ROWS = 40
_MOST_REASONS = 5
_BASELINES = {
    "pooled": "Shuffled folds, pooled (open to confounds)",
    "identity": "Identity alone, pooled",
    "trial_order": "Trial order alone",
    "question": "Question alone",
}


def publish(
    result: Result, study: Path | None, *, as_json: bool, table: Table | None = None
) -> None:
    """Print a result, then save it and its figures in the study's derivatives."""
    if as_json:
        typer.echo(result.to_json())
    else:
        show(result, table)
    if study is None or (folder := open_study(study).derivatives) is None:
        return
    logger.info("Saved %s", save_result(result, folder))
    for figure in report.save_figures(result, folder):
        logger.info("Saved %s", figure)


def show(result: Result, own: Table | None = None) -> None:
    """Print the dyads and parts (or a command's `own` table), baselines, notes and conclusion."""
    console = terminal()
    console.print(wording.title(result.analysis), style="bold")
    for table in (*([own] if own else [_units(result), _parts(result)]), _baselines(result)):
        if table.row_count:
            console.print(table, crop=False)
    for line in _exclusions(result):
        console.print(line, style="dim", soft_wrap=True)
    for note in result.notes:
        console.print(f"Note: {note}", style="yellow", soft_wrap=True)
    if result.plan:
        differences = " ".join(result.plan.get("differences", []))
        console.print(f"Frozen plan: {result.plan['status']}. {differences}", soft_wrap=True)
    if result.conclusion:
        console.print(result.conclusion, style="bold", soft_wrap=True)


def terminal() -> Console:
    """Return a console on which users' text stays text."""
    return Console(markup=False, highlight=False, emoji=False)


def plain_table(first: str, *numeric: str) -> Table:
    """Start a table with one column of names, and others of numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(first, overflow="fold")
    for header in numeric:
        table.add_column(header, justify="right", overflow="fold")
    return table


def _units(result: Result) -> Table:
    """List each dyad's value, beside those of the models that a gain compares."""
    models = {
        name: {unit["dyad"]: unit["value"] for unit in part.units}
        for name, part in result.parts.items()
        if result.statistic == "auroc_gain" and part.statistic == "auroc" and part.units
    }
    table = plain_table("dyad", "trials", *models, wording.statistic(result))
    for unit in result.units[:_MOST_ROWS]:
        values = [*(model.get(unit["dyad"]) for model in models.values()), unit["value"]]
        table.add_row(unit["dyad"], str(unit["n_trials"] or ""), *map(wording.number, values))
    if len(result.units) > _MOST_ROWS:
        table.caption = f"{len(result.units) - _MOST_ROWS} more in --json"
    return table


def _parts(result: Result) -> Table:
    rows = [(result.analysis, result)]
    for name, part in result.parts.items():
        rows.append((f"  {name}", part))
        if part.value is None:
            rows += [(f"    {key}", inner) for key, inner in part.parts.items()]
    corrected = any(part.p_uncorrected is not None for _, part in rows)
    table = plain_table("", "value", "95% interval", "chance", "p", *["p alone"] * corrected)
    table.columns[0].no_wrap = True  # a part's name is a key, and must stay whole
    for name, part in rows[: 2 * _MOST_ROWS]:
        if part.value is None and part.parts:
            table.add_row(name)
            continue
        table.add_row(
            name,
            wording.number(part.value),
            wording.interval(part.ci),
            wording.number(part.chance),
            wording.p_value(part.p),
            *[wording.p_value(part.p_uncorrected)] * corrected,
        )
    if len(rows) > 2 * _MOST_ROWS:
        table.caption = f"{len(rows) - 2 * _MOST_ROWS} more in --json"
    return table


def _baselines(result: Result) -> Table:
    table = plain_table("For comparison", "AUROC")
    for name, value in result.baselines.items():
        table.add_row(_BASELINES.get(name, wording.caption(name)), wording.number(value))
    return table


def _exclusions(result: Result) -> list[str]:
    if len(result.excluded) <= _MOST_REASONS:
        return [f"Left out: {entry['what']}: {entry['reason']}" for entry in result.excluded]
    # A reason's examples and counts differ from entry to entry.
    reasons = Counter(
        re.split(r": |, such as | \(", entry["reason"])[0] for entry in result.excluded
    )
    lines = [f"  {count} of them: {reason}" for reason, count in reasons.most_common(_MOST_REASONS)]
    return [f"Left out ({len(result.excluded)} entries; --json lists each):", *lines]
