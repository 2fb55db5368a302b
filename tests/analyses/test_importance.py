import json

import mne
import numpy as np
import pytest
from scipy.stats import binom
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from support.windowed import trace_beside_a_confound, windowed_table

import dyadecode
from dyadecode import DesignError, Result
from dyadecode.analyses.importance.scalp import locate
from dyadecode.eeg.channels import standard_montage
from dyadecode.report.drawing import draw, render

FEATURES = ("mean", "kurtosis", "alpha", "theta")


def importance(study, permutations=39, **options):
    return dyadecode.importance(study, permutations=permutations, jobs=1, **options)


def with_a_noise_channel():
    """Cz holds the trace and a loud noise; Pz holds that noise alone."""
    table = windowed_table([("Cz", "alpha", [0, 1], 3.0)], features=FEATURES, windows=2)
    noise = 3 * np.random.default_rng(1).standard_normal((len(table), 2))
    for channel in ("Cz", "Pz"):
        table[[f"x_{channel}_alpha_w0", f"x_{channel}_alpha_w1"]] += noise
    return table


def test_the_planted_sets_come_first_and_correlated_noise_is_not_credited():
    result = importance(with_a_noise_channel(), 99)
    firsts = {kind: next(iter(part.parts)) for kind, part in result.parts.items()}
    assert firsts == {
        "feature": "band_power",
        "band": "alpha",
        "channel": "Cz",
        "region": "central",
    }
    table = result.tables["importance"]
    assert set(table["name"][table["alone_p"] <= 0.05]) == set(firsts.values())
    assert result.parts["channel"].parts["Cz"].parts["left_out"].p <= 0.05
    patterns = result.tables["patterns"]
    assert patterns.loc[patterns["pattern"].idxmax(), ["channel", "band"]].tolist() == [
        "Cz",
        "alpha",
    ]


def test_the_pattern_is_empty_where_a_weight_only_cancels_noise():
    table, model = with_a_noise_channel(), LinearDiscriminantAnalysis()
    X = table.filter(like="x_")
    X = X - X.groupby(table["dyad"]).transform("mean")
    weights = dict(zip(X, model.fit(X, table["label"]).coef_[0], strict=True))
    assert weights["x_Pz_alpha_w0"] < -0.7 * weights["x_Cz_alpha_w0"]
    patterns = importance(table, 0, model=model).tables["patterns"].query("band == 'alpha'")
    strength = patterns.groupby("channel")["pattern"].mean()
    assert abs(strength["Pz"]) < 0.25 * strength["Cz"]


def test_scores_and_patterns_are_those_of_h1_on_the_same_columns():
    table = with_a_noise_channel()
    result, own = importance(table, 0), table.columns.str.contains("_Cz_")
    whole, alone, without = (
        dyadecode.h1(table.loc[:, kept | ~table.columns.str.startswith("x_")], permutations=0)
        for kept in (own | ~own, own, ~own)
    )
    channel = result.parts["channel"].parts["Cz"]
    assert channel.value == pytest.approx(alone.value, abs=2e-3)
    assert channel.parts["left_out"].value == pytest.approx(whole.value - without.value, abs=2e-3)
    pair = table[["x_Cz_alpha_w1"]].assign(score=whole.tables["scores"]["score"])
    pair -= pair.groupby([table["dyad"], table["block"]]).transform("mean")
    cell = result.tables["patterns"].query("channel == 'Cz' and band == 'alpha' and window == 1")
    assert cell["pattern"].item() == pytest.approx(pair.corr().iloc[0, 1], abs=1e-3)


def test_confounded_null_studies_are_rejected_at_the_stated_rate():
    size = {"people": 7, "repeats": 2, "windows": 2, "confounded": True}
    tables = [
        importance(windowed_table(**size, seed=seed), 19, seed=seed).tables["importance"]
        for seed in range(30)
    ]
    for column in ("alone_p", "left_out_p"):
        assert sum(table[column].min() <= 0.05 for table in tables) <= binom.ppf(0.999, 30, 0.05)


def test_a_confounded_channel_neither_hides_nor_outranks_a_real_one():
    channels = importance(trace_beside_a_confound()).parts["channel"].parts
    assert list(channels) == ["Pz", "Fz"]
    assert channels["Fz"].value > channels["Pz"].value
    assert channels["Pz"].p <= 0.05 < channels["Fz"].p


def test_each_head_has_its_own_channels():
    table = windowed_table([("obs_Cz", "mean", [0], 2.0)], channels=("Cz", "obs_Cz"), windows=1)
    result = importance(table, 0, brain="both")
    assert list(result.parts["channel"].parts) == ["observer Cz", "deceiver Cz"]
    assert render(draw(result)["activation_patterns"], "png")


def test_columns_of_any_name_are_ranked_without_maps():
    table = windowed_table([("E2", "mean", [0], 2.0)], channels=("E1", "E2"), windows=1)
    result = importance(table.assign(x_rt=np.arange(len(table)) % 5), 0)
    assert list(result.parts) == ["feature", "channel"]
    assert list(result.parts["feature"].parts) == ["mean", "rt"]
    assert "set the manifest's montage" in " ".join(result.notes)
    assert list(draw(result)) == ["ranking"]


def test_one_series_cannot_be_divided():
    with pytest.raises(DesignError, match="at least two channels or features"):
        importance(windowed_table(people=3, channels=("Cz",)))


def test_every_standard_site_has_a_region_and_its_side():
    places = locate(standard_montage().ch_names)
    assert len(places) == len(standard_montage().ch_names)
    assert places["region"][["Fp1", "FCz", "T7", "T3", "P4", "PO7"]].tolist() == [
        *("frontal", "central", "temporal", "temporal", "parietal", "occipital")
    ]
    assert places["x"]["C3"] < 0 < places["x"]["C4"]
    assert places["y"]["Oz"] < 0 < places["y"]["Fz"]


def test_a_montage_places_channels_whose_names_mislead():
    places = locate(["A1", "C17", "A23"], mne.channels.make_standard_montage("biosemi128"))
    assert places["region"].tolist() == ["central", "frontal", "occipital"]


def test_the_terminal_says_how_many_channels_it_leaves_out(cli, tmp_path):
    channels = tuple(f"E{number}" for number in range(12))
    table = windowed_table([("E7", "mean", [0], 2.0)], people=3, channels=channels, windows=1)
    table.to_csv(tmp_path / "table.csv", index=False)
    outcome = cli("importance", tmp_path / "table.csv", "--permutations", 0, "--jobs", 1)
    assert "channel (10 of 12) E7 0." in " ".join(outcome.stdout.split())


def test_the_command_saves_a_result_that_draws_its_maps(cli, tmp_path):
    cap = ("Fp1", "Fp2", "F3", "F4", "C3", "Cz", "C4", "P3", "P4", "Oz")
    table = windowed_table([("C4", "theta", [1], 2.0)], channels=cap, features=FEATURES, windows=2)
    table.to_csv(tmp_path / "table.csv", index=False)
    outcome = cli("importance", tmp_path / "table.csv", "--permutations", 19, "--jobs", 1, "--json")
    assert next(iter(json.loads(outcome.stdout)["parts"]["channel"]["parts"])) == "C4"
    maps = draw(Result.load(tmp_path / "derivatives/dyadecode/importance.json"))
    first = maps["activation_patterns"].axes[0]
    assert first.get_title("center") == "theta\nw1"
    reddest = first.images[0].get_array()[..., 2]
    assert np.unravel_index(reddest.argmin(), reddest.shape)[1] > 0.6 * reddest.shape[1]
