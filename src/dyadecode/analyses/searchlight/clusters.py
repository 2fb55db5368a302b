"""Significant clusters, and whether their models also predict the control task.

The naive models and their clusters have seen no control label. Given them, dyads' control scores
are independent, and swapping a dyad's control labels just mirrors its AUROC. Sign flips and
t-tests are therefore valid here, as they are not for the deception task.

Where people play in several dyads, a personal pattern ties their dyads together. The tests then
take the control AUROCs in two groupings, by dyad and by person, and give the larger p.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import stdtr

from dyadecode.analyses.searchlight.maps import t_map
from dyadecode.evaluate.data import Matrix, Rows, Values
from dyadecode.evaluate.inference import holm, p_value, sign_flip_null, t_interval
from dyadecode.evaluate.result import Result
from dyadecode.fmri.atlas import Atlas
from dyadecode.fmri.grid import Grid

THRESHOLDS = (0.05, 0.1, 0.2, 0.5, 0.8)


def find_clusters(significant: NDArray[np.bool_], grid: Grid) -> list[Rows]:
    """Return the columns of each group of voxels that share faces, the largest group first."""
    numbers, count = ndimage.label(grid.volume(significant))
    clusters = [np.flatnonzero(numbers[grid.mask] == number + 1) for number in range(count)]
    return sorted(clusters, key=len, reverse=True)


def describe_cluster(
    columns: Rows, t: Values, p: Values, by_dyad: Matrix, grid: Grid, atlas: Atlas | None
) -> Result:
    """Give a cluster's size, peak and regions. Its AUROC is biased upwards by being selected."""
    peak = columns[t[columns].argmax()]
    place = dict(zip("xyz", grid.millimetres()[peak].round(1).tolist(), strict=True))
    settings = {"voxels": len(columns), **place, "peak_t": float(t[peak])}
    if atlas:
        settings |= {"peak_region": atlas.name(peak), "regions": atlas.describe(columns)}
    return Result(
        analysis="cluster",
        statistic="auroc",
        value=float(by_dyad[:, columns].mean()),
        p=float(p[columns].min()),
        settings=settings,
    )


def control_tests(groupings: Sequence[Matrix], clusters: list[Rows], seed: int) -> list[Result]:
    """Test the naive models' mean control AUROC in each cluster, with Holm's correction."""
    results = [_control_test(groupings, columns, seed) for columns in clusters]
    corrected = holm([result.p for result in results])
    return [
        replace(result, p=float(p), p_uncorrected=result.p)
        for result, p in zip(results, corrected, strict=True)
    ]


def overgeneralisation(groupings: Sequence[Matrix], clusters: list[Rows], seed: int) -> Result:
    """Test all significant voxels together, and count those that generalise at each threshold."""
    columns = np.concatenate(clusters)
    p = np.max([stdtr(len(own) - 1, -t_map(own[:, columns])) for own in groupings], axis=0)
    shares = {
        f"share_at_{limit:g}": Result(
            analysis=f"share_at_{limit:g}", statistic="proportion", value=float((p < limit).mean())
        )
        for limit in THRESHOLDS
    }
    together = _control_test(groupings, columns, seed)
    return replace(together, analysis="overgeneralisation", parts=shares)


def cluster_table(methods: dict[str, Result]) -> pd.DataFrame:
    """Return a row for each cluster of each method."""
    rows = []
    for method, result in methods.items():
        for number, cluster in enumerate(result.parts.values(), 1):
            row = {"method": method, "cluster": number, **cluster.settings}
            row |= {"auroc": cluster.value, "p": cluster.p}
            if control := cluster.parts.get("control"):
                row |= {"control_auroc": control.value, "control_p": control.p}
            rows.append(row)
    return pd.DataFrame(rows or {"method": [], "cluster": [], "voxels": []})


def _control_test(groupings: Sequence[Matrix], columns: Rows, seed: int) -> Result:
    return max((_flip_test(own[:, columns], seed) for own in groupings), key=attrgetter("p"))


def _flip_test(by_voxel: Matrix, seed: int) -> Result:
    values = by_voxel.mean(axis=1, dtype=float)
    null = sign_flip_null(values - 0.5, seed=seed)
    return Result(
        analysis="control",
        statistic="auroc",
        value=float(values.mean()),
        ci=t_interval(values),
        p=p_value(values.mean() - 0.5, null),
        n_permutations=len(null),
        chance=0.5,
    )
