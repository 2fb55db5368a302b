import logging

import nibabel
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.decoding import SearchLight
from scipy import ndimage
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut

import dyadecode
from dyadecode import DesignError, InputError, Result
from dyadecode.analyses.choosers import Hands, two_sided_choosers
from dyadecode.analyses.searchlight import maps
from dyadecode.datasets.simulation.signalling import REGIONS, simulate_estimates
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.evaluate.strata import with_strata
from dyadecode.fmri.atlas import read_atlas
from dyadecode.fmri.grid import Grid
from dyadecode.fmri.tfce import tfce
from dyadecode.models.corrections.choices import CONTROL, Exchange
from dyadecode.models.corrections.dual_goal import shear
from dyadecode.models.linear import Space
from dyadecode.models.searchlight import Searchlight
from dyadecode.runtime import parallel

ONE_SLICE = {"slices": slice(4, 5)}


@pytest.fixture(scope="module")
def small():
    table = simulate_estimates(dyads=4, trials=24, effect=2, slices=slice(3, 6)).table
    data = two_sided_choosers(with_strata(table.data), 0)[0]
    return maps.centred(data), Grid.from_arrays(table.details)


@pytest.mark.filterwarnings("ignore:Use a custom estimator")
def test_the_closed_form_equals_nilearn_with_pls(small):
    data, grid = small
    data = data.select(rows=data.labels < CONTROL)
    ours = maps.aurocs(data, leave_dyads_out(data), Searchlight(grid.spheres(2)), ["deception"])
    some = np.arange(data.X.shape[1]) % 40 == 0

    def image(values):
        return nibabel.Nifti1Image(values.astype(np.float32), grid.affine)

    theirs = SearchLight(
        image(grid.mask),
        image(grid.volume(some)),
        radius=8.01,
        estimator=PLSRegression(1, scale=False),
        scoring=lambda model, X, y: roc_auc_score(y, model.predict(X)),
        cv=LeaveOneGroupOut(),
    )
    volumes = np.stack([grid.volume(row) for row in data.X], axis=-1)
    theirs.fit(image(volumes), data.labels, data.codes("dyad"))
    np.testing.assert_allclose(ours[0, 0].mean(0)[some], theirs.scores_[grid.mask][some], atol=1e-6)


def test_each_sphere_is_adjusted_and_sheared_as_a_whole_brain_would_be(small):
    data, grid = small
    data, split = data.assign(rt=data.X[:, 200] + data.labels), leave_dyads_out(data)[0]
    learner, labels = Searchlight(grid.spheres(2), ("rt",), True), data.labels[split.train, None]
    scores = learner.prepare(data, split)(labels)[:, 0].reshape(-1, 2, data.X.shape[1])
    (omega,) = learner.omegas(data, split.train, labels)
    assert omega > 0
    design = Preparation(adjust=("rt",), scale=False).fit(data, split)
    for centre in (0, 190, 201):
        own = learner.spheres[centre][learner.spheres[centre] >= 0]
        train, test = design.train()[:, own], design.test()[:, own]
        naive = (labels == 1).T @ train / (labels < CONTROL).sum()
        dual = naive - omega * shear(naive, Space(train), data.codes("dyad")[split.train], labels)
        np.testing.assert_allclose(
            scores[..., centre], test @ np.vstack([naive, dual]).T, atol=1e-4
        )


@pytest.mark.parametrize("what", ["deception", "tasks"])
def test_a_permutation_equals_a_fresh_analysis_of_its_labels(small, what):
    data, grid = small
    splits, learner = leave_dyads_out(data), Searchlight(grid.spheres(2), dual_goal=True)
    swap = Exchange(what, 2, 0, "dyad")
    null = maps.null_maxima(data, splits, learner, grid, Hands(), [swap])[0]
    for labels, maxima in zip(swap(data).T, null, strict=True):
        fresh = maps.aurocs(data.assign(label=labels), splits, learner, ["deception"])[0]
        expected = [maps.enhance(maps.t_map(by_dyad), grid).max() for by_dyad in fresh]
        np.testing.assert_allclose(maxima, expected, rtol=1e-3)


@given(st.integers(0, 1000))
def test_tfce_equals_its_definition(seed):
    volume = np.random.default_rng(seed).normal(0.5, 1.5, (4, 5, 3))
    expected = np.zeros(volume.shape)
    for height in np.arange(1, 100) / 10:
        clusters = ndimage.label(volume >= height)[0]
        expected += (clusters > 0) * np.bincount(clusters.ravel())[clusters] ** 0.5 * height**2 / 10
    np.testing.assert_allclose(tfce(volume), expected)


def test_only_the_lie_region_survives_dual_goal_tuning():
    study = simulate_estimates(dyads=12, effect=2, **ONE_SLICE)
    result = dyadecode.searchlight(study, permutations=19, jobs=1)
    grid = Grid.from_arrays(result.arrays)
    for method, expected in (("naive", {"lie", "shared"}), ("dual_goal", {"lie"})):
        p = grid.volume(result.arrays[f"{method}_p"], outside=1)
        assert {name for name, (x, y, _) in REGIONS.items() if p[x, y, 4] <= 0.05} == expected
    general = result.parts["overgeneralisation"]
    shares = [part.value for part in general.parts.values()]
    assert general.p < 0.01 and shares == sorted(shares) and 0.3 < shares[0] < 0.8


def test_a_purely_confounded_region_generalises_and_does_not_survive():
    study = simulate_estimates("confounded", dyads=10, trials=30, effect=2, **ONE_SLICE)
    result = dyadecode.searchlight(study, permutations=19, jobs=1)
    assert result.parts["naive"].parts["cluster_1"].parts["control"].p < 0.01
    assert result.parts["dual_goal"].p > 0.05


@pytest.fixture(scope="module")
def study(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("signalling") / "study"
    sizes = ["--dyads", 7, "--trials", 16, "--effect", 4, "--jobs", 1]
    assert cli("simulate", folder, "--design", "signalling", *sizes).exit_code == 0
    return folder


def test_the_command_writes_maps_figures_and_named_clusters(cli, study):
    options = ["--where", "task=deception", "--atlas", study / "atlas.nii.gz", "--jobs", 1]
    shown = cli("searchlight", study, "--permutations", 39, *options)
    assert "Lying is predicted around" in shown.stdout
    folder = study / "derivatives/dyadecode"
    regions = "".join(pd.read_csv(folder / "maps/clusters.csv")["regions"])
    assert "lie" in regions and "shared" in regions
    p, weights = (nibabel.load(folder / f"maps/naive_{name}.nii.gz") for name in ("p", "weights"))
    np.testing.assert_allclose(p.affine, nibabel.load(study / "mask.nii.gz").affine)
    assert p.dataobj[0, 0, 0] == 1 and p.dataobj[REGIONS["lie"]] <= 0.05
    assert weights.dataobj[REGIONS["lie"]] > 0
    assert (folder / "searchlight-weights.png").is_file()

    untested = dyadecode.searchlight(study, permutations=0, jobs=1)
    assert untested.p is None and "No test was run" in untested.conclusion
    dyadecode.write_maps(untested, folder / "maps")
    assert not (folder / "maps/naive_p.nii.gz").exists()
    assert (folder / "maps/dual_goal_weights.nii.gz").is_file()
    assert Result.load(folder / "searchlight.json").plot().get_suptitle().startswith("Searchlight")


def test_an_exported_table_and_its_mask_give_the_same_map(study, tmp_path):
    dyadecode.features(study).to_parquet(tmp_path / "table.parquet")
    manifest = tmp_path / "data_manifest.yaml"
    manifest.write_text(f"table: table.parquet\nmask: '{study / 'mask.nii.gz'}'\n")
    options = {"permutations": 0, "jobs": 1, "model": "logistic"}
    first, second = (dyadecode.searchlight(own, **options) for own in (study, manifest))
    np.testing.assert_allclose(first.arrays["dual_goal_t"], second.arrays["dual_goal_t"], atol=1e-5)
    with pytest.raises(DesignError, match="needs voxels"):
        dyadecode.searchlight(tmp_path / "table.parquet")


def test_permutations_announce_their_time_and_resume(study, monkeypatch, caplog):
    options = {"permutations": 4, "jobs": 1, "model": "logistic", "where": {"task": "deception"}}
    expected = dyadecode.searchlight(study, **options).arrays["null"]
    monkeypatch.setattr(maps, "_MOST_LABELLINGS_IN_A_TASK", 2)
    monkeypatch.setattr(parallel, "_SECONDS_WORTH_A_NOTICE", 0)
    monkeypatch.setattr(parallel, "_SECONDS_WORTH_SAVING", 0)
    calls, enhance = [], maps.enhance

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return enhance(*arguments)

    monkeypatch.setattr(maps, "enhance", interrupted)
    with caplog.at_level(logging.INFO, "dyadecode"):
        with pytest.raises(KeyboardInterrupt):
            dyadecode.searchlight(study, **options)
        assert "Searchlight permutations: estimated time" in caplog.text
        resumed = dyadecode.searchlight(study, **options)
    assert "Resuming: 1 finished" in caplog.text
    np.testing.assert_allclose(resumed.arrays["null"], expected, rtol=1e-3)


def test_an_atlas_is_read_in_millimetres(tmp_path):
    grid = Grid(np.ones((4, 1, 1), bool), np.diag([4.0, 4, 4, 1]))
    mirrored = np.diag([-2.0, 2, 2, 1]) + np.eye(4, k=3) * 8

    def atlas(values):
        image = nibabel.Nifti1Image(np.float32(values).reshape(-1, 1, 1), mirrored)
        image.to_filename(tmp_path / "atlas.nii.gz")
        return read_atlas(tmp_path / "atlas.nii.gz", grid)

    (tmp_path / "atlas.tsv").write_text("index\tname\n7\tPrecuneus\n")
    found = atlas([7, 0, 7, 0, 2])
    names = ["region 2", "Precuneus", "Precuneus", "unlabelled"]
    assert [found.name(column) for column in range(4)] == names
    assert found.describe(np.arange(3)) == "Precuneus 67%; region 2 33%"
    with pytest.raises(InputError, match="holds fractions"):
        atlas([0.5] * 5)
    with pytest.raises(InputError, match="No region"):
        atlas([0] * 5)
