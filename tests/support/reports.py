"""Small studies that are feature tables, and what a run leaves beside them."""

import json

from dyadecode.datasets.feature_simulation import Scenario, simulate_features
from dyadecode.study.feature_io import to_frame

FURTHER = ["timecourse", "importance", "synchrony", "compare", "confound", "searchlight"]


def write_table(folder, *, dyad_names=None, **scenario):
    """Write seven dyads, whose trace is the pair's own unless `scenario` says otherwise."""
    usual = {"dyads": 7, "trials": 160, "features": 4, "dyad": 1.2}
    table = to_frame(simulate_features(Scenario(**usual | scenario)))
    path = folder / "game.csv"
    table.assign(dyad=table["dyad"].replace(dyad_names or {})).to_csv(path, index=False)
    return path


def outputs(study):
    return (study if study.is_dir() else study.parent) / "derivatives" / "dyadecode"


def saved(study, name):
    return json.loads((outputs(study) / f"{name}.json").read_text(encoding="utf-8"))


def page_text(study):
    return (outputs(study) / "report.html").read_text(encoding="utf-8")
