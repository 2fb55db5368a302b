"""The account of each recording: what was measured, removed and kept."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.evaluate.result import Exclusion
from dyadecode.pipeline.extraction import Extraction
from dyadecode.pipeline.placement import PAST_THE_END, name_trials
from dyadecode.runtime.files import write_text
from dyadecode.study.problems import listing

logger = logging.getLogger(__name__)

_Z_OF_UNEQUAL_LOSS = 2.58  # p < .01
_SHARE_WORTH_A_NOTE = 0.2
_JSON_ONLY = ["frequencies", "spectrum_before", "spectrum_after", "bad_reasons", "adapted"]


def quality_table(extraction: Extraction) -> pd.DataFrame:
    """Return one row per recording. Trials are counted in the roles that were asked for."""
    labels, rows = extraction.layout.trials["label"].to_numpy(), []
    for part, job, measured in extraction.recordings:
        recording, header = part.source.recording, part.source.header
        used = np.any([part.roles[role] for role in extraction.channels], axis=0)
        lies, kept = labels[part.rows] == 1, measured["kept"] & used
        rows.append(
            {
                **{key: getattr(recording, key) for key in ("dyad", "session", "run", "person")},
                "file": job.study.relative(recording.file),
                "seconds": header.seconds,
                "native_sfreq": header.sfreq,
                "n_channels": len(job.channels),
                "n_trials": int(used.sum()),
                "n_kept": int(kept.sum()),
                "lies": int((used & lies).sum()),
                "lies_kept": int((kept & lies).sum()),
                "truths": int((used & ~lies).sum()),
                "truths_kept": int((kept & ~lies).sum()),
                **part.alignment.summary(),
                **measured["record"],
            }
        )
    return pd.DataFrame(rows)


def lost_trials(extraction: Extraction) -> list[Exclusion]:
    """List the trials that each recording lost, by cause and class."""
    trials, excluded = extraction.layout.trials, []
    numbers, labels = trials["trial"].to_numpy(), trials["label"].to_numpy()
    for part, job, measured in extraction.recordings:
        reasons = part.reasons + np.array(measured["reasons"], dtype=object)
        causes = np.array([reason.partition(":")[0] for reason in reasons])
        for role in extraction.channels:
            for cause in dict.fromkeys(causes[part.roles[role] & ~measured["kept"]]):
                chosen = part.roles[role] & (causes == cause)
                rows, example = part.rows[chosen], reasons[chosen][0].partition(": ")[2]
                detail = f", such as {example}" if example else ""
                excluded.append(
                    Exclusion(
                        what=f"{job.name}, as {role}: {name_trials(numbers[rows])}",
                        reason=f"{cause}{detail} ({_by_class(labels[rows])})",
                    )
                )
    return excluded


def report_losses(extraction: Extraction) -> list[str]:
    """Log the deceivers' trials kept by class, and return what could change a conclusion."""
    labels, counts, beyond = extraction.layout.trials["label"].to_numpy(), [], []
    for part, job, measured in extraction.recordings:
        own = part.roles["deceiver"]
        lies, lost = labels[part.rows][own] == 1, ~measured["kept"][own]
        counts.append([own.sum(), lies.sum(), lost.sum(), (lies & lost).sum()])
        if (part.reasons[own] == PAST_THE_END).any():
            beyond.append(job.source.recording.file.name)
    n, lies, lost, lost_lies = np.array([row for row in counts if row[0]], dtype=float).T
    summary = (
        f"{lost_lies.sum():,.0f} of {lies.sum():,.0f} lies and "
        f"{(lost - lost_lies).sum():,.0f} of {(n - lies).sum():,.0f} truths were dropped"
    )
    logger.info("Kept %s of %s trials: %s.", f"{(n - lost).sum():,.0f}", f"{n.sum():,.0f}", summary)
    # The Cochran-Mantel-Haenszel test compares the classes within each recording.
    variance = (lies * (n - lies) * lost * (n - lost) / (n**2 * np.maximum(n - 1, 1))).sum()
    excess = abs((lost_lies - lies * lost / n).sum()) - 0.5
    notes = []
    if excess > _Z_OF_UNEQUAL_LOSS * np.sqrt(variance):
        notes.append(
            f"Losses differ by class (p < .01): {summary}. Artefacts go with the label, and "
            "smaller ones that were kept may be what a model decodes."
        )
    elif lost.sum() > _SHARE_WORTH_A_NOTE * n.sum():
        notes.append(f"Many trials were lost: {summary}. The exclusions give the causes.")
    if beyond:
        notes.append(f"Some onsets lie outside {listing(beyond)}. Was the recording cut short?")
    return notes


def write_quality(quality: pd.DataFrame, folder: Path) -> Path:
    """Save the table whole as JSON, and without its spectra as CSV. Return the CSV's path."""
    content = {"format_version": 1, "recordings": json.loads(quality.to_json(orient="records"))}
    write_text(folder / "quality.json", json.dumps(content))
    flat = quality.drop(columns=_JSON_ONLY, errors="ignore").map(_as_cell)
    write_text(folder / "quality.csv", flat.to_csv(index=False, float_format="%.6g"))
    return folder / "quality.csv"


def _as_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = "; ".join(str(item["kind"] if isinstance(item, dict) else item) for item in value)
    # A spreadsheet would run an id such as =A1 as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value


def _by_class(labels: Any) -> str:
    lies, truths = int(labels.sum()), int((labels == 0).sum())
    return f"{lies} lie{'s' * (lies != 1)}, {truths} truth{'s' * (truths != 1)}"
