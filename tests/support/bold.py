"""Small fMRI studies on disk: the real Haxby runs, and fMRIPrep's layout around real events."""

import json
import shutil

import nibabel
import numpy as np
import pandas as pd

from dyadecode.fmri.glm import responses
from dyadecode.fmri.nuisance import MOTION

SPACE = "space-MNI152NLin2009cAsym"


def haxby_study(shared, folder, runs=range(1, 13), extra=""):
    """List each run as a person, with faces as lies and houses as truths."""
    source, recordings, trials = shared / "fmri" / "haxby2001", [], []
    for run in (f"run-{number:02d}" for number in runs):
        files = {"file": source / f"{run}_bold.nii.gz", "confounds": source / f"{run}_motion.txt"}
        recordings.append({"person": run, "session": 1, **files})
        events = pd.read_csv(source / f"{run}_events.tsv", sep="\t")
        events["label"] = events.pop("trial_type").map({"face": "lie", "house": "truth"})
        trials.append(events.dropna().assign(deceiver=run, session=1))
    pd.DataFrame(recordings).to_csv(folder / "recordings.csv", index=False)
    pd.concat(trials).to_csv(folder / "trials.csv", index=False)
    (folder / "data_manifest.yaml").write_text(
        "modality: fmri\nrecordings: recordings.csv\ntrials: trials.csv\n"
        f"mask: {json.dumps(str(source / 'mask.nii.gz'))}\n{extra}"
    )
    return folder


def signalling_replica(shared, root, people):
    """Copy these people's real events, and add simulated runs where fMRIPrep would put them.

    The first slab of voxels responds to lies, and the last to selfish choices in both games.
    """
    rng = np.random.default_rng(0)
    for person in people:
        shutil.copytree(
            shared / "fmri/ds005128" / person, root / person, copy_function=shutil.copyfile
        )
    for path in sorted(root.glob("sub-*/func/*_events.tsv")):
        events = pd.read_csv(path, sep="\t")
        times = np.arange(1, events["resultOnset"].max() + 16, 2)
        selfish = events[events["isChoiceSelfish"] == 1]
        timing = pd.DataFrame({"onset": selfish["buttonPressTime"], "duration": 0.0})
        signal = responses(timing, times).sum(axis=1)
        volumes = 100 + rng.standard_normal((7, 2, 2, len(times)))
        volumes[0] += 2 * signal / signal.max() * events["isTaskDeception"].iloc[0]
        volumes[-1] += 2 * signal / signal.max()
        write_preprocessed(root, path, volumes, rng)
    return root


def write_preprocessed(root, events, volumes, rng):
    """Write a run with a TR of 2 s, its mask, sidecar and confounds, for one events file."""
    folder = root / "derivatives" / "fmriprep" / events.parent.relative_to(root)
    folder.mkdir(parents=True, exist_ok=True)
    stem, affine = events.name.removesuffix("_events.tsv"), np.diag([3.0, 3, 3, 1])
    for name, values in (("preproc_bold", volumes), ("brain_mask", np.ones(volumes.shape[:3]))):
        image = nibabel.Nifti1Image(values.astype(np.float32), affine)
        image.to_filename(folder / f"{stem}_{SPACE}_desc-{name}.nii.gz")
    sidecar = {"RepetitionTime": 2, "SliceTimingCorrected": True}
    (folder / f"{stem}_{SPACE}_desc-preproc_bold.json").write_text(json.dumps(sidecar))
    names = [*MOTION, "csf", "white_matter", *(f"a_comp_cor_{n:02d}" for n in range(10))]
    confounds = pd.DataFrame(rng.standard_normal((volumes.shape[3], len(names))), columns=names)
    confounds.to_csv(folder / f"{stem}_desc-confounds_timeseries.tsv", sep="\t", index=False)
