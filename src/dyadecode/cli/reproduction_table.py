"""The one table of a reproduction: published, ours, and the default test of the same question."""

from rich.table import Table

from dyadecode.cli.printing import plain_table
from dyadecode.evaluate.result import Result
from dyadecode.report import wording

_VERDICTS = {True: "yes", False: "no", None: wording.DASH}


def reproduction_table(result: Result) -> Table:
    """List every number. Columns that are empty throughout are left out."""
    defaults = result.parts.get("default_tests")
    parts = {name: part for name, part in result.parts.items() if part.value is not None}
    if result.settings.get("published_only"):
        parts = {"pooled": result} | parts
    rows = [_cells(name, part, defaults.parts if defaults else {}) for name, part in parts.items()]
    headers = [header for header in rows[0] if any(row[header] != wording.DASH for row in rows)]
    table = plain_table(*headers)
    # Names and numbers are never broken, even if the table then outgrows the terminal.
    table.collapse_padding, table.padding = True, (0, 0)
    table.width = sum(
        max(len(header), *(len(row[header]) for row in rows)) + 2 for header in headers
    )
    for row in rows:
        table.add_row(*(row[header] for header in headers))
    return table


def _cells(name: str, part: Result, defaults: dict[str, Result]) -> dict[str, str]:
    theirs = part.published or {}
    experiment, test = part.settings.get("experiment"), part.settings.get("default_test", "")
    beside = wording.DASH
    if default := defaults.get(test):
        beside = f"{test.partition('compare/')[2] or test} {wording.number(default.value)}"
        beside += "" if default.p is None else f", p {wording.p_value(default.p)}"
    return {
        "result": f"{experiment} {name}" if experiment else name,
        "published": wording.number(theirs.get("value")),
        "ours": wording.number(part.value),
        "difference": wording.number(theirs.get("difference"), signed=True),
        "within": _VERDICTS[theirs.get("within_tolerance")],
        "their p": wording.p_value(theirs.get("p")),
        "our p": wording.p_value(part.p),
        "default test": beside,
    }
