"""The words and tables of the page's sections."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.report.contents import Contents, walk
from dyadecode.study.plan import HYPOTHESES, changed_inputs, flatten
from dyadecode.study.problems import listing

_QUESTIONS = {
    "h1": "Does lying look the same in everyone's brain?",
    "h2": "Does each person have their own way of lying?",
    "h3": "Does each pair share a trace of lying of its own?",
}
_PATH_KEYS = (".root", ".recordings", ".trials", ".table", ".mask")


def facts(contents: Contents) -> list[str]:
    """Say how large the study is."""
    result = next(iter(contents.results.values()))
    counts = {
        "dyads": len(result.units),
        f"trials scored in {result.analysis.upper()}": result.n_trials,
        "recordings": len(contents.quality),
    }
    return [f"{count:,} {name}" for name, count in counts.items() if count]


def answers(contents: Contents) -> list[dict[str, Any]]:
    """Give each hypothesis its question and its answer, whether or not it could be tested."""
    cards = []
    for name, question in _QUESTIONS.items():
        result = contents.results.get(name)
        sentences = [contents.skipped.get(name)]
        if result is not None:
            further = [result.parts.get(part) for part in ("history", "same_partner")]
            sentences = [result.conclusion]
            for part in filter(None, further):
                # A plan's family holds the three main tests alone.
                status = "Exploratory: " if result.plan and part.p is not None else ""
                sentences.append(f"{status}{part.conclusion}")
        cards.append(
            {
                "name": name,
                "label": wording.HYPOTHESES[name],
                "question": question,
                "result": result,
                "verdict": wording.verdict(result),
                "found": result is not None and wording.is_significant(result),
                "sentences": [sentence for sentence in sentences if sentence],
            }
        )
    return cards


def leading_notes(contents: Contents) -> list[str]:
    """List, once each, what must be read with the three answers."""
    results = contents.hypotheses()
    holders: dict[str, list[str]] = {}
    for result in results:
        for note in _notes(result):
            holders.setdefault(note, []).append(result.analysis.upper())
    repeated = [f"{text} “Frozen plan” lists each result." for text in contents.repeated_tests()]
    return [*repeated, *contents.warnings] + [
        note if len(names) == len(results) else f"{wording.listed(names)}: {note}"
        for note, names in holders.items()
    ]


def own_notes(result: Result, contents: Contents) -> list[str]:
    """List a further analysis's notes, without those that the page opened with."""
    shown = {note for other in contents.hypotheses() for note in _notes(other)}
    return [note for note in _notes(result) if note not in shown]


def reruns(contents: Contents) -> list[dict[str, Any]]:
    """Describe each exploratory result that came after a confirmatory one."""
    return [
        {
            "name": name,
            "label": wording.HYPOTHESES[name],
            "result": result,
            "notes": own_notes(result, contents),
            "table": numbers_table([result]),
        }
        for name, result in contents.reruns.items()
    ]


def _notes(result: Result) -> list[str]:
    return list(dict.fromkeys(note for _, part in walk(result) for note in part.notes))


def nulls(contents: Contents) -> list[dict[str, Any]]:
    """List the null distributions behind the three answers."""
    found = {
        path: part
        for result in contents.hypotheses()
        for path, part in walk(result)
        if len(part.arrays.get("null", ())) and part.value is not None
    }
    return [
        {
            "title": f"{path[:2].upper()} · {title}",
            "description": f"{description.capitalize()}.",
            "result": found[path],
            "tone": HYPOTHESES.index(path[:2]),
        }
        for path, (title, description) in wording.NULLS.items()
        if path in found
    ]


def baselines(contents: Contents) -> list[dict[str, Any]]:
    """Set H1's score beside what can be had without a valid test."""
    h1 = contents.results.get("h1")
    if h1 is None or h1.value is None or not h1.baselines:
        return []
    rows = [("H1's score", "The brain, within one person's block of trials.", h1.value)]
    for name, value in h1.baselines.items():
        if value is not None:
            rows.append((*wording.baseline(name), value))
    return [dict(zip(("title", "description", "value"), row, strict=True)) for row in rows]


def numbers_table(results: Iterable[Result]) -> pd.DataFrame:
    """Tabulate results and their parts as text."""
    rows = [
        {
            "Result": path,
            "Statistic": wording.statistic(part) if part.statistic else wording.DASH,
            "Value": wording.number(part.value),
            "95% interval": wording.interval(part.ci),
            "Chance": wording.number(part.chance),
            "p": wording.p_value(part.p),
            "Uncorrected": wording.p_value(part.p_uncorrected),
        }
        for result in results
        for path, part in walk(result)
    ]
    table = pd.DataFrame(rows)
    return table.loc[:, (table != wording.DASH).any()]


def standing_table(contents: Contents) -> pd.DataFrame:
    """Say how each result stands against the frozen plan."""
    later = {f"{name}, rerun": result for name, result in contents.reruns.items()}
    rows = [
        (name, result.plan["status"], " ".join(result.plan["differences"]) or "None")
        for name, result in (contents.results | later).items()
        if result.plan
    ]
    return pd.DataFrame(rows, columns=["Analysis", "Status", "Differences from the plan"])


def data_states_table(contents: Contents) -> pd.DataFrame:
    """Give a planned test's result on each state of the data, in the order that they ran."""
    rows = [
        {
            "Test": name.upper(),
            "Status": (result.plan or {})["status"],
            "Dyads": str(result.settings.get("n_dyads", wording.DASH)),
            "Value": wording.number(result.value),
            "95% interval": wording.interval(result.ci),
            "p": wording.p_value(result.p),
            "Files changed": listing(changed_inputs(before, result)) if before else wording.DASH,
        }
        for name, states in contents.data_states.items()
        for before, result in zip([None, *states], states, strict=False)
    ]
    return pd.DataFrame(rows)


def settings_table(contents: Contents) -> pd.DataFrame:
    """List each setting's value once, with the analyses that used it."""
    users: dict[tuple[str, str], list[str]] = {}
    for name, result in contents.results.items():
        for key, value in flatten(result.settings | {"version": result.versions}).items():
            # Paths say nothing of the method, and may name people in a file that gets shared.
            if value not in (None, [], {}) and not key.endswith(_PATH_KEYS):
                users.setdefault((key, json.dumps(value, ensure_ascii=False)), []).append(name)
    rows = [(*setting, contents.name_analyses(names)) for setting, names in users.items()]
    return pd.DataFrame(rows, columns=["Setting", "Value", "Analyses"])


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Write any table's cells and headings for a reader."""

    def cell(value: Any) -> str:
        if pd.isna(value):
            return wording.DASH
        return f"{value:.4g}".replace("-", "−") if isinstance(value, float) else str(value)

    return table.astype(object).map(cell).rename(columns=wording.caption)
