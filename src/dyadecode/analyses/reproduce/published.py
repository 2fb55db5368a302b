"""The card-game study's statistics, recomputed from the values that it published."""

import numpy as np
import pandas as pd

from dyadecode import __version__
from dyadecode.analyses.reproduce.contrasts import TABLES, paired_deltas
from dyadecode.analyses.reproduce.paired import paired_parts, paired_tests
from dyadecode.datasets.cardgame.published import STUDY_CREDIT, published_table
from dyadecode.evaluate.inference import p_value
from dyadecode.evaluate.result import Result
from dyadecode.evaluate.scores import auroc

_WITHIN_PERSON = {
    "exp5_thirds": "within_person_late_minus_early",
    "exp6_thirds": "observer_within_person_late_minus_early",
}
_NOTES = (
    "Nothing was refitted: every number comes from the study's own AUROCs, null and lie counts.",
    "The identity baselines are in-sample, and so somewhat optimistic. They show what the pooled "
    "test cannot tell apart, not that its finding is false.",
    "Experiment 6's corrected p-values are not recomputed: 30 members of their family were not "
    "published.",
    STUDY_CREDIT,
)


def recompute_published() -> Result:
    """Recompute the pooled p, every paired test and the identity baselines."""
    tables = published_tables()
    deltas = paired_deltas(tables)
    tests = paired_tests(deltas)
    trials = _published_trials()
    identity = identity_parts(trials)
    pooled = published_table("exp1_folds")["auroc"].mean()
    null = published_table("exp1_null")["auroc"].to_numpy()
    p = p_value(pooled, null)
    summary = published_table("null_summaries").set_index("experiment").loc["exp1"]
    primary = tests[tests["tier"] == "primary"]
    dyad, person = (part.value for part in identity.values())
    return Result(
        analysis="reproduce",
        statistic="pooled AUROC",
        value=pooled,
        p=p,
        n_permutations=len(null),
        n_trials=len(trials),
        chance=null.mean(),
        conclusion=f"The published pooled AUROC is {pooled:.3f} (p = {p:.3f}), but knowing only "
        f"the dyad scores {dyad:.3f} and only the player {person:.3f}; "
        f"{primary['supported'].sum()} of the {len(primary)} primary paired claims are supported.",
        notes=list(_NOTES),
        parts=paired_parts(tests, deltas) | identity,
        published={"value": summary["observed"], "p": summary["p"], "chance": summary["null_mean"]},
        tables=tables | {"paired_tests": tests},
        arrays={"null": null},
        settings={"published_only": True},
        versions={"dyadecode": __version__, "numpy": np.__version__},
    )


def published_tables() -> dict[str, pd.DataFrame]:
    """Return the AUROCs of experiments 3 to 7. Those within persons exist only as differences."""
    tables = {name: published_table(name) for name in TABLES}
    deltas = published_table("paired_deltas").set_index(["test", "unit"])["delta"]
    for name, test in _WITHIN_PERSON.items():
        tables[name]["within_person_change"] = tables[name]["dyad"].map(deltas[test])
    return tables


def identity_parts(trials: pd.DataFrame) -> dict[str, Result]:
    """Score every trial by the lie rate of its dyad, and of its player, without any EEG."""
    return {
        f"{name}_identity": Result(
            analysis=f"{name}_identity",
            statistic="pooled AUROC",
            value=auroc(trials["label"], trials.groupby(column)["label"].transform("mean")),
            n_trials=len(trials),
            conclusion=f"Each trial is scored by its {name}'s lie rate, without any EEG.",
        )
        for name, column in (("dyad", "dyad"), ("person", "deceiver"))
    }


def _published_trials() -> pd.DataFrame:
    """Return one row for each trial that the study analysed, from its counts."""
    counts = published_table("session_counts").rename(columns={"player": "deceiver"})
    return pd.concat(
        counts.loc[counts.index.repeat(counts[column]), ["dyad", "deceiver"]].assign(label=label)
        for column, label in (("study_lie", 1), ("study_truth", 0))
    ).reset_index(drop=True)
