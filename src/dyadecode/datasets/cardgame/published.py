"""The small tables that ship with the package. tables/CREDIT.txt says whose they are."""

from importlib.resources import files

import pandas as pd

STUDY_CREDIT = (
    'Published values are from "Can Your Brain Learn a Liar?" '
    "(GitHub: heliaval/neuroscience-project-liars), on the data of Chen, Fazli and Wallraven "
    "(2024, doi:10.1038/s41597-024-03234-y, CC BY 4.0)."
)


def published_table(name: str) -> pd.DataFrame:
    """Read one table, such as ``exp4_dyads`` or ``session_order``."""
    with (files("dyadecode.datasets.cardgame") / "tables" / f"{name}.csv").open("rb") as stream:
        return pd.read_csv(stream)
