"""Save a searchlight's images and cluster table in its study."""

from pathlib import Path

from dyadecode.evaluate.result import Result
from dyadecode.fmri.outputs import write_maps
from dyadecode.study.study import StudyLike, open_study
from dyadecode.workflow.saved import output_folder


def save_maps(result: Result, study: StudyLike) -> Path:
    """Write the NIfTI files and clusters.csv, and return their folder."""
    from dyadecode.report.spreadsheets import write_csv

    folder = output_folder(open_study(study)) / "maps"
    write_maps(result, folder)
    write_csv(result.tables["clusters"], folder / "clusters.csv")
    return folder
