"""The terminal tables of `confound` and `searchlight`."""

from rich.table import Table

from dyadecode.cli.printing import plain_table
from dyadecode.evaluate.result import Result
from dyadecode.report import wording

_ROWS = {
    "deception": "Deception AUROC",
    "control": "Control AUROC",
    "high_confound": "High-confound AUROC",
    "deception_minus_control": "Deception − control",
    "correlation": "Control correlation",
    "subject_accuracy": "Subject accuracy",
    "subject_control_accuracy": "  in the control task",
}
_MOST_CLUSTERS = 30


def methods_table(result: Result) -> Table:
    """Set the five methods side by side, with each p under its value."""
    table = plain_table("", *(name.replace("_", "\n") for name in result.parts))
    rows = {
        title: [method.parts[name] for method in result.parts.values()]
        for name, title in _ROWS.items()
    }
    for title, parts in rows.items():
        table.add_row(title, *(wording.number(part.value) for part in parts))
        if parts[0].p is not None:
            table.add_row("  p", *(wording.p_value(part.p) for part in parts), style="dim")
    leads = result.parts["dual_goal"].parts["high_confound"].parts
    others = [leads[f"minus_{name}"] for name in list(result.parts)[:-1]]
    table.add_row("Dual-goal's lead in\nhigh-confound AUROC", *(_signed(part) for part in others))
    if others[0].p is not None:
        table.add_row("  p (Holm)", *(wording.p_value(part.p) for part in others), style="dim")
    table.caption = "--json adds intervals and every paired comparison"
    return table


def clusters_table(result: Result) -> Table:
    """List the significant clusters of each method."""
    clusters = result.tables["clusters"]
    controlled, named = "control_auroc" in clusters, "peak_region" in clusters
    headers = ["voxels", "peak (mm)", "AUROC", "p", *["control", "p"] * controlled]
    table = plain_table("cluster", *headers)
    for method, rows in clusters.groupby("method", sort=False):
        table.add_row(str(method))
        for row in rows.head(_MOST_CLUSTERS).to_dict("records"):
            cells = [f"{row['voxels']:,}", "{x:z.0f} {y:z.0f} {z:z.0f}".format(**row)]
            cells += [wording.number(row["auroc"]), wording.p_value(row["p"])]
            if controlled:
                p = row.get("control_p")
                cells += [
                    wording.number(row["control_auroc"]),
                    wording.p_value(p if p == p else None),
                ]
            table.add_row(f"  {row['cluster']} {row['peak_region'] if named else ''}", *cells)
        if len(rows) > _MOST_CLUSTERS:
            table.add_row(f"  {len(rows) - _MOST_CLUSTERS} more in clusters.csv")
    return table


def _signed(part: Result) -> str:
    return wording.number(part.value, signed=True)
