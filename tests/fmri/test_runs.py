import nibabel
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import FirstLevelModel
from support.bold import haxby_study, write_preprocessed

import dyadecode
from dyadecode import InputError
from dyadecode.fmri import table as fmri_table
from dyadecode.fmri.nuisance import read_nuisance
from dyadecode.pipeline.table import load_features
from dyadecode.study.study import open_study


def edit(path, **columns):
    pd.read_csv(path).assign(**columns).to_csv(path, index=False)


def test_faces_are_told_from_houses_in_real_images(shared, tmp_path):
    result = dyadecode.h1(haxby_study(shared, tmp_path), permutations=0, jobs=1)
    assert result.settings["model"] == "tpls" and len(result.units) == 12
    assert result.value >= 0.9


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("level", ["trial", "subject"])
def test_z_maps_equal_nilearns(shared, tmp_path, level):
    source, study = shared / "fmri/haxby2001", haxby_study(shared, tmp_path, [1])
    events = pd.read_csv(source / "run-01_events.tsv", sep="\t").assign(label=[0, 1] * 4)
    events.assign(deceiver="run-01", session=1).to_csv(study / "trials.csv", index=False)
    table = load_features(open_study(study))
    ours = table.data.X if level == "trial" else table.details[fmri_table.SUBJECT_LEVEL].X
    assert ours.dtype == np.float32

    names = [f"k{n}" for n in (range(8) if level == "trial" else events["label"])]
    mask = nibabel.load(source / "mask.nii.gz")
    model = FirstLevelModel(t_r=2.5, hrf_model="spm", high_pass=1 / 128, mask_img=mask)
    model.fit(
        source / "run-01_bold.nii.gz",
        events[["onset", "duration"]].assign(trial_type=names),
        read_nuisance(source / "run-01_motion.txt", 121)[0],
    )
    maps = [model.compute_contrast(name, output_type="z_score") for name in dict.fromkeys(names)]
    theirs = np.array([image.get_fdata()[mask.get_fdata() > 0] for image in maps])
    np.testing.assert_allclose(ours, theirs, atol=0.03)


def test_the_papers_nuisance_model_comes_from_a_real_fmriprep_table(shared):
    (path,) = (shared / "fmri/haxby2001/fmriprep-confounds").glob("*.tsv")
    nuisance, notes = read_nuisance(path, 30)
    paper = [name for name in nuisance if not name.startswith(("cosine", "non_steady"))]
    assert len(paper) == 36 and not notes
    moved = nuisance["trans_x"].to_numpy()
    np.testing.assert_allclose(nuisance["trans_x_lagged_squared"], np.r_[moved[0], moved[:-1]] ** 2)


def test_only_a_changed_run_is_fitted_again(shared, tmp_path, monkeypatch):
    study, fitted, fit = haxby_study(shared, tmp_path, [1, 2]), [], fmri_table.fit_run
    monkeypatch.setattr(fmri_table, "fit_run", lambda *own: fitted.append(own[0].file) or fit(*own))
    first = dyadecode.features(study, jobs=1)
    pd.testing.assert_frame_equal(dyadecode.features(study, jobs=1), first)
    edit(study / "trials.csv", duration=[22.5, 22.5, 10, 10])
    changed = dyadecode.features(study, jobs=1).filter(like="x_") != first.filter(like="x_")
    assert [path.name[:6] for path in fitted] == ["run-01", "run-02", "run-02"]
    assert list(changed.any(axis=1)) == [False, False, True, True]


@pytest.mark.parametrize(
    ("table", "column", "value", "message"),
    [
        ("trials", "onset", [15_000, 52_500], "lasts 302.5 s .* Give onsets in seconds"),
        ("trials", "duration", 22_500, "Give durations in seconds"),
        ("recordings", "file", "{}/run-01_bold25mm.nii.gz", "but the mask has"),
        ("recordings", "file", "{}/mask.nii.gz", "a BOLD run is a 4D image"),
        ("recordings", "file", "{}/labels.tsv", "NIfTI"),
        ("recordings", "file", "absent.nii", "not exist"),
        ("recordings", "confounds", "{}/run-01_events.tsv", "has 8 rows, but its run has 121"),
        ("recordings", "confounds", "absent.tsv", "absent.tsv does not exist"),
    ],
)
def test_bad_input_names_its_cause(shared, tmp_path, table, column, value, message):
    study = haxby_study(shared, tmp_path, [1])
    value = value.format(shared / "fmri/haxby2001") if isinstance(value, str) else value
    edit(study / f"{table}.csv", **{column: value})
    with pytest.raises(InputError, match=message):
        dyadecode.features(study)


def test_a_trial_at_the_very_end_of_its_run_is_listed(shared, tmp_path):
    study = haxby_study(shared, tmp_path, [1])
    edit(study / "trials.csv", onset=[50, 299])
    (entry,) = load_features(open_study(study)).excluded
    assert "trial 2" in entry["what"] and "the run ended" in entry["reason"]


def test_an_fmriprep_folder_is_recognised_and_read(cli, tmp_path):
    root, rng = tmp_path / "bids", np.random.default_rng(0)
    events = pd.DataFrame({"onset": np.arange(6) * 20 + 5, "duration": 1})
    events["trial_type"] = ["lie", "truth", "cue"] * 2
    for name in ("sub-1_task-deception", "sub-1_task-control", "sub-2_task-deception"):
        path = root / name[:5] / "func" / f"{name}_events.tsv"
        path.parent.mkdir(parents=True, exist_ok=True)
        events.to_csv(path, sep="\t", index=False)
        write_preprocessed(root, path, rng.normal(100, 1, (2, 2, 2, 80)), rng)
    assert cli("init", root, "--out", tmp_path / "study").exit_code == 0
    assert cli("check", tmp_path / "study").exit_code == 0
    table = dyadecode.features(tmp_path / "study", jobs=1)
    assert table.filter(like="x_").shape == (12, 8)
    assert table["task"].value_counts().to_dict() == {"deception": 8, "control": 4}
