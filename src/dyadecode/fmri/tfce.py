"""Threshold-free cluster enhancement (Smith and Nichols, 2009, NeuroImage 44, 83-98)."""

import numpy as np
from scipy import ndimage

from dyadecode.evaluate.data import Values

STEP = 0.1
EXTENT_POWER = 0.5
HEIGHT_POWER = 2


def tfce(volume: Values) -> Values:
    """Enhance the positive part of a finite 3D map, joining voxels that share a face.

    Steps are fixed in the map's own units, so that the maps of different permutations compare.
    """
    enhanced = np.zeros(volume.shape)
    levels = np.floor(volume / STEP + 1e-9).astype(np.intp)
    reached = np.unique(levels[levels > 0])
    # Clusters change only at heights where a voxel drops out; the steps between are summed.
    heights = np.arange(reached.max(initial=0) + 1) * STEP
    gains = np.diff(np.cumsum(heights**HEIGHT_POWER * STEP)[reached], prepend=0)
    for level, gain in zip(reached, gains, strict=True):
        above = levels >= level
        clusters = ndimage.label(above)[0][above]
        enhanced[above] += (gain * np.bincount(clusters) ** EXTENT_POWER)[clusters]
    return enhanced
