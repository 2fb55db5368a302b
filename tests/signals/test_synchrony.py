"""The synchrony analysis, from raw files. benchmarks/synchrony_rates.py measures its rates."""

import json

import mne
import numpy as np
import pandas as pd
import pytest
from support.recordings import irregular, make_raw, noise, save, write_study

import dyadecode
from dyadecode import DesignError, InputError
from dyadecode.analyses.synchrony.contrasts import Contrast, labels_follow_order, lie_minus_truth
from dyadecode.analyses.synchrony.family import Family
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.strata import with_strata
from dyadecode.report.figures.synchrony import figures
from dyadecode.study.study import open_study

SMALL = {"signature": "none", "trials": 24, "blocks": 1, "channels": 6, "sfreq": 128}
ONSETS = irregular(24)
STARTS = np.rint(250 * ONSETS).astype(int)
LIES = np.random.default_rng(0).permutation(24) % 2 == 1


@pytest.fixture(scope="module")
def coupled(tmp_path_factory):
    return dyadecode.simulate(tmp_path_factory.mktemp("coupled"), lie_coupling=2, **SMALL)


@pytest.fixture(scope="module")
def found(coupled):
    return dyadecode.synchrony(coupled)


def uncleaned_study(folder, add, n_dyads=8):
    """Two heads of white noise for each dyad, to which `add` gives what they share."""
    rows, trials = [], []
    for dyad in range(n_dyads):
        heads = noise(4, 62, 250, seed=dyad)
        add(heads)
        save(make_raw(heads, ["A_Cz", "A_Pz", "B_Cz", "B_Pz"], 250), folder / f"{dyad}_raw.fif")
        ids = {"dyad": dyad, "file": f"{dyad}_raw.fif"}
        rows += [ids | {"person": f"{seat}{dyad}", "channels": f"{seat}_*"} for seat in "AB"]
        trials += [
            {"dyad": dyad, "deceiver": f"A{dyad}", "onset": onset, "label": int(lie)}
            for onset, lie in zip(ONSETS, LIES, strict=True)
        ]
    return write_study(folder, rows, trials, preprocess=False, features="mean", epoch={"tmax": 1})


def test_coupling_during_lies_is_found_in_its_band(found):
    for result in (found, found.parts["coupling"], found.parts["beyond_surrogates"]):
        cell = result.parts["plv_alpha"]
        assert result.p <= 0.05
        assert cell.p_uncorrected <= cell.p <= 0.05
        assert 0 < cell.ci[0] < cell.value < cell.ci[1]
        assert result.parts["plv_gamma"].p > 0.05
    assert set(found.parts["coupling"].parts["plv_alpha"].parts) == {"other_trials", "other_dyads"}
    assert "by more than it does for surrogate partners (in " in found.conclusion
    assert len(found.units) == 8
    assert set(figures(found)) == {"difference", "coupling", "beyond_surrogates"}


def test_strong_mains_and_a_response_to_lies_in_both_heads_are_not_coupling(tmp_path):
    def add(heads):
        heads += 5e-5 * np.sin(2 * np.pi * 50.02 * np.arange(heads.shape[1]) / 250)
        burst = 2e-5 * np.hanning(250) * np.sin(2 * np.pi * 10 * np.arange(250) / 250)
        heads[:, STARTS[LIES, None] + np.arange(250)] += burst

    result = dyadecode.synchrony(uncleaned_study(tmp_path, add))
    assert result.parts["plv_alpha"].value > 0.2
    assert result.p <= 0.05
    assert "one head alone or the stimuli may explain it" in result.conclusion
    for name in ("coupling", "beyond_surrogates"):
        assert result.parts[name].p > 0.05
        assert "There is no evidence" in result.parts[name].conclusion


def test_interbrain_features_decode_lies_that_only_coupling_marks(coupled):
    result = dyadecode.h1(coupled, brain="interbrain", permutations=39)
    assert result.value > 0.65
    assert result.p <= 0.05


def test_the_command_takes_pairs_bands_and_measures(cli, coupled):
    options = ["--pairs", "cz:Cz, Fz:Pz", "--bands", "alpha,theta", "--measures", "plv", "--json"]
    printed = json.loads(cli("synchrony", coupled, *options).stdout)
    pairs = [("Cz", "Cz"), ("Fz", "Pz")]
    result = dyadecode.synchrony(coupled, pairs=pairs, bands="alpha", measures="plv", jobs=2)
    assert set(printed["parts"]) == {"coupling", "beyond_surrogates", "plv_alpha", "plv_theta"}
    assert printed["parts"]["plv_alpha"]["value"] == pytest.approx(result.value)


def test_one_dyad_gets_values_and_is_told_that_it_is_too_small(tmp_path):
    study = uncleaned_study(tmp_path, lambda heads: None, n_dyads=1)
    short = open_study(study, epoch={"tmax": 0.2}, windows={"length": 0.2})
    result = dyadecode.synchrony(short)
    assert (result.p, result.ci) == (1, None)
    assert "too small" in result.conclusion
    assert "other trials are the only control" in " ".join(result.notes)
    assert [entry["what"] for entry in result.excluded] == ["band theta"]
    assert dyadecode.synchrony(study, permutations=0).p is None


def test_the_real_dyad_shows_no_coupling_beyond_its_other_trials(shared, tmp_path):
    paths = [shared / f"eeg/hypyp_dyad/preproc_S{number}.fif" for number in (1, 2)]
    rows = [{"person": person, "file": path} for person, path in zip("AB", paths, strict=True)]
    trials = {"onset": mne.read_epochs(paths[0], verbose="error").events[:, 0] / 500}
    settings = {"preprocess": False, "reject": False, "epoch": {"tmin": -0.5, "tmax": 0.5}}
    study = write_study(tmp_path, rows, trials, **settings)
    result = dyadecode.synchrony(study, pairs="all", bands="alpha", measures="plv")
    assert result.n_trials == 25
    assert result.tables["levels"]["partner"].min() > 0.3
    assert abs(result.parts["coupling"].value) < 0.03


def test_what_cannot_be_measured_is_refused(coupled):
    with pytest.raises(InputError, match="Did you mean 'alpha'"):
        dyadecode.synchrony(coupled, bands="alfa")
    table = pd.DataFrame({"dyad": 1, "session": 1, "deceiver": "A", "label": [0, 1], "x_a": [1, 2]})
    with pytest.raises(DesignError, match="two people's EEG"):
        dyadecode.synchrony(table)


def test_the_difference_is_the_labels_coefficient_net_of_blocks_and_order():
    rng = np.random.default_rng(0)
    trial = np.arange(1, 61)
    labels = (rng.random(60) < 0.2 + trial / 100).astype(np.int8)
    ids = {"dyad": "d", "session": "1", "deceiver": "A", "block": (trial > 30).astype(str)}
    trials = pd.DataFrame(ids | {"trial": trial, "label": labels})
    data = with_strata(Data(trials, np.empty((60, 0), np.float32), pd.DataFrame()))
    values = 0.25 * labels + 0.01 * trial + 3.0 * (trial > 30)
    assert lie_minus_truth(data, values[:, None], ()).values.item() == pytest.approx(0.25)


def test_settling_at_the_start_of_each_block_is_not_taken_for_lying():
    rng, trial = np.random.default_rng(0), np.tile(np.arange(160), 12)
    dyads, settling = np.repeat(list("abcdefghijkl"), 160), np.exp(-(trial % 40) / 3)
    ids = {"dyad": dyads, "session": "1", "deceiver": dyads, "block": (trial // 40).astype(str)}
    rejected = []
    for _ in range(10):
        labels = (rng.random(len(trial)) < 0.55 - 0.5 * settling).astype(np.int8)
        trials = pd.DataFrame(ids | {"trial": trial + 1, "label": labels})
        data = with_strata(Data(trials, np.empty((len(trial), 0), np.float32), pd.DataFrame()))
        assert labels_follow_order(data)
        values = rng.normal(size=(len(trial), 100)) + 2 * settling[:, None]
        family = Family([("plv", str(number)) for number in range(100)], True, 0)
        cells = family.test(lie_minus_truth(data, values, ()), "difference")
        rejected += [cell.p_uncorrected <= 0.05 for cell in cells.values()]
    assert np.mean(rejected) < 0.07


@pytest.mark.parametrize("two_sided", [False, True])
def test_the_correction_holds_the_family_to_five_percent(two_sided):
    rng = np.random.default_rng(0)
    family = Family([("plv", str(band)) for band in range(6)], two_sided, seed=0)
    rejected = []
    for _ in range(400):
        values = (rng.normal(size=(8, 6)) + rng.normal(size=(8, 1))) * np.geomspace(0.01, 1, 6)
        cells = family.test(Contrast(list("abcdefgh"), values, [10] * 8), "difference")
        rejected.append(min(cell.p for cell in cells.values()) <= 0.05)
    assert 0.02 <= np.mean(rejected) <= 0.08


def test_dyads_that_share_a_deceiver_count_as_one():
    contrast = Contrast(list("abcdef"), np.arange(1.0, 7)[:, None], [10] * 6)
    circles = dict(zip("abcdef", [0, 0, 0, 1, 1, 1], strict=True))
    [cell] = Family([("plv", "alpha")], True, 0, circles).test(contrast, "difference").values()
    assert cell.p == 0.5
