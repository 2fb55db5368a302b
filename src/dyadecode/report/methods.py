"""A methods section, written from the settings and records of the analyses that ran."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from dyadecode.evaluate.result import Result
from dyadecode.report.contents import Contents
from dyadecode.report.references import REFERENCES
from dyadecode.report.wording import NULLS, counted, listed

_MODELS = {
    "logistic": "L2-penalised logistic regression, with a penalty that does not depend on labels",
    "linear-svm": "a linear support vector machine",
    "random-forest": "a random forest",
    "xgboost": "gradient-boosted trees",
    "tpls": "thresholded partial least squares (Lee et al., 2022), tuned within the training data",
    "mamba-moe": "a Mamba network (Gu & Dao, 2023) with a sparse mixture of experts",
}
_BRAINS = {
    "deceiver": "the deceiver's features",
    "observer": "the observer's features",
    "both": "both partners' features",
    "interbrain": "inter-brain features",
}
_FEATURES = {
    "sample_entropy": "sample entropy (Richman & Moorman, 2000)",
    "mean": "mean amplitude",
    "band_power": "log power in the theta, alpha, beta and gamma bands",
    "published": "the dataset's published feature set",
}
_FURTHER = {
    "timecourse": "Each window was also decoded alone, with p corrected over time by the "
    "permutation maximum (Nichols & Holmes, 2002).",
    "importance": "Groups of features were decoded alone and left out, and scalp maps show "
    "activation patterns rather than weights (Haufe et al., 2014).",
    "synchrony": "Inter-brain synchrony was compared between lies and truths across dyads, with "
    "correction over bands and measures.",
    "compare": "Models of different sources of information were compared dyad by dyad.",
    "confound": "Models of lying were also scored on a control task without deception, with and "
    "without corrections for its confound (Lee et al., 2024).",
    "searchlight": "Searchlight maps were tested by refitted permutations with threshold-free "
    "cluster enhancement (Smith & Nichols, 2009).",
}


@dataclass(frozen=True)
class Methods:
    """Paragraphs for a paper, and the works that they cite."""

    paragraphs: list[str]
    references: list[str]


def describe_methods(contents: Contents) -> Methods:
    """Write the methods of a report. Steps that did not run are not mentioned."""
    first = next(iter(contents.results.values()))
    manifest = first.settings.get("manifest") or {}
    tests = {"h1": _h1, "h2": _h2, "h3": _h3}
    parts = [
        _signals(first, manifest, contents.quality),
        _decoding(contents),
        *(tests[result.analysis](result) for result in contents.hypotheses()),
        _rest(contents),
    ]
    paragraphs = [text for sentences in parts if (text := " ".join(sentences))]
    cited = [work for key, work in REFERENCES.items() if any(key in text for text in paragraphs)]
    if citation := (manifest.get("dataset") or {}).get("citation"):
        cited.insert(0, f"Data: {citation}")
    return Methods(paragraphs, cited)


def _signals(result: Result, manifest: dict[str, Any], quality: pd.DataFrame) -> Iterator[str]:
    version = result.versions.get("dyadecode", "")
    yield f"Data were analysed with {f'dyadecode {version}'.strip()}."
    if manifest.get("modality") == "fmri":
        yield "Features were each trial's voxel estimates from a general linear model."
        return
    if not any(manifest.get(key) for key in ("recordings", "dataset", "bids")):
        yield "Features came from the study's own table."
        return
    if "bandpass" in quality:
        yield from _cleaning(manifest["preprocess"], quality)
    names = [_FEATURES.get(name, name.replace("_", " ")) for name in manifest["features"]]
    if list(manifest["features"]) == ["published"]:
        yield f"Features were {listed(names)}."
    else:
        epoch, windows = manifest["epoch"], manifest["windows"]
        yield (
            f"Epochs from {epoch['tmin']:g} to {epoch['tmax']:g} s around each trial's "
            f"{epoch['lock']} were cut into {windows['length']:g} s windows that overlapped by "
            f"{windows['overlap']:g} s. The features of each channel and window were "
            f"{listed(names)}."
        )
    if "n_kept" in quality:
        kept, total = int(quality["n_kept"].sum()), int(quality["n_trials"].sum())
        yield f"Rules that did not see the labels kept {kept:,} of {total:,} epochs."


def _cleaning(settings: dict[str, Any], quality: pd.DataFrame) -> Iterator[str]:
    """Word what was done to the recordings, which may be less than the manifest asked for."""
    notches = quality["notch"].astype(float)
    steps = pd.DataFrame(
        {
            "band": quality["bandpass"].map(_band),
            "notch": [f"notch-filtered at {hz:g} Hz" if hz > 0 else None for hz in notches],
            "rate": [
                f"downsampled to {after:g} Hz" if after < before else None
                for before, after in zip(quality["native_sfreq"], quality["sfreq"], strict=True)
            ],
        }
    )
    done = [
        step + _share(count, len(quality))
        for name in steps
        for step, count in steps[name].value_counts(sort=False).items()
    ]
    yield (
        f"Each of the {counted(len(quality), 'recording')} was read with MNE-Python (Gramfort et "
        f"al., 2013){f', then {listed(done)}' if done else ''}."
    )
    repaired = _lengths(quality["bad_channels"]) - _lengths(quality["unrepaired_channels"])
    if repaired:
        yield f"Interpolation replaced {counted(repaired, 'bad channel')} in all."
    if fitted := int((quality["n_components"].astype(float) > 0).sum()):
        yield (
            f"Picard ICA (Ablin et al., 2018){_share(fitted, len(quality))} removed "
            f"{counted(_lengths(quality['removed_components']), 'eye or muscle component')} in all."
        )
    referenced = sum("reference" not in (adapted or {}) for adapted in quality["adapted"])
    if referenced and (reference := settings["reference"]):
        target = "the average" if reference == "average" else listed(reference)
        yield f"Signals were referenced to {target}{_share(referenced, len(quality))}."


def _lengths(lists: pd.Series) -> int:
    return int(lists.dropna().map(len).sum())


def _share(count: int, total: int) -> str:
    return "" if count == total else f" (in {count} of {total} recordings)"


def _band(edges: Any) -> str | None:
    low, high = edges or (None, None)
    if low and high:
        return f"filtered to {low:g}–{high:g} Hz"
    if low or high:
        return f"{'high' if low else 'low'}-pass filtered at {low or high:g} Hz"
    return None


def _decoding(contents: Contents) -> Iterator[str]:
    results = contents.hypotheses()
    if not results:
        return
    users: dict[str, list[str]] = {}
    for result in results:
        users.setdefault(_model(result.settings), []).append(result.analysis.upper())
    for description, names in users.items():
        yield f"For {listed(names)}, {description}"
    yield (
        "The score was the area under the ROC curve (AUROC) over pairs of a lie and a truth from "
        "the same deceiver and block (or session or person, where blocks held one label), "
        "averaged over dyads. Features were centred within those strata."
    )


def _model(settings: dict[str, Any]) -> str:
    model, brain = settings.get("model", "logistic"), settings.get("brain", "deceiver")
    text = f"lies were decoded from {_BRAINS[brain]} by {_MODELS.get(model, model)}"
    if where := settings.get("where"):
        conditions = (
            f"{name} was {' or '.join(map(str, values))}" for name, values in where.items()
        )
        text += f", in trials where {listed(conditions)}"
    if adjust := settings.get("adjust"):
        text += f", controlling for {listed(adjust)}"
    return f"{text} (seed {settings.get('seed', 0)})."


def _h1(result: Result) -> Iterator[str]:
    if result.settings.get("split") == "question":
        yield "For a universal signature (H1), each question was scored by a model of the others."
    else:
        yield "For a universal signature (H1), each dyad was scored by a model of other dyads."
    if result.p is not None:
        nulls = [NULLS[f"h1/{name}"][1] for name in result.parts]
        yield (
            f"The score was set against {counted(len(nulls), 'null')}, in which {listed(nulls)}. "
            f"The model was refitted for each of up to {result.settings['permutations']:,} "
            "permutations, and p counts the observed value among them (Phipson & Smyth, 2010)."
        )
    if len(result.parts) > 1:
        yield (
            "Where the dyads' scores scattered more than handed-on labels predict, that null was "
            "widened to match. The largest p is reported."
        )
    by_position = {"hand_by_trial", "hand_by_block"} & set(result.parts)
    release = result.versions.get("dyadecode")
    if by_position and "question" in result.baselines and release != "0.1.0":
        yield "Nulls aligned by position were raised by any lead that questions gave over chance."
    if result.ci:
        yield "Its 95% interval is a delete-one-dyad jackknife with refitting."


def _h2(result: Result) -> Iterator[str]:
    yield (
        "For a person-specific signature (H2), the second half of each deceiver's trials was "
        "scored by a model of their first half, and by models of as many trials of strangers. "
        f"{_gain(result)}"
    )


def _h3(result: Result) -> Iterator[str]:
    models = (
        "their first half plus their partner's trials, and by models with a stranger in the "
        "partner's place"
        if "partner" in result.parts
        else "their first half, and by models of as many of their trials with other partners"
    )
    yield (
        "For a dyad-specific signature (H3), the second half of each deceiver's trials was scored "
        f"by a model of {models}. {_gain(result)}"
    )
    if (history := result.parts.get("history")) and history.value is not None:
        yield (
            "Growth with history was the slope over time of each block's score under a model of "
            "the block before, minus the same slope with a stranger's blocks."
        )


def _gain(result: Result) -> str:
    tested = " and tested by a one-sided sign flip" if result.p is not None else ""
    if result.chance:
        tested += f" against {result.chance:.3f}, an allowance for differences between recordings"
    return (
        "The difference, after the other dyads' lie-minus-truth direction was projected out, was "
        f"averaged within dyads{tested}."
    )


def _rest(contents: Contents) -> Iterator[str]:
    yield from (text for name, text in _FURTHER.items() if name in contents.results)
    plan = contents.plan
    if plan is None:
        yield "No analysis plan was frozen, and H1 to H3 are not corrected for one another."
        return
    yield f"An analysis plan was frozen at {plan.frozen_at} (SHA-256 {plan.hash[:12]}…)."
    yield from plan.caveats()
    yield from contents.repeated_tests()
    confirmatory = [
        name.upper()
        for name, result in contents.results.items()
        if result.plan and result.plan["status"] == "confirmatory"
    ]
    if confirmatory:
        yield (
            f"It was followed for {listed(confirmatory)}, with Bonferroni correction for "
            f"{counted(len(plan.hypotheses), 'planned test')}; anything else is exploratory."
        )
    else:
        yield "No result follows it, so all are exploratory."
