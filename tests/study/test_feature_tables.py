import numpy as np
import pandas as pd
import pytest

from dyadecode import InputError, features
from dyadecode.study.columns import describe_columns, feature_name
from dyadecode.study.feature_io import read_feature_table, to_frame, write_feature_table


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    trials = {
        "dyad": np.repeat(["01", "1", "NA"], 10),
        "session": "1",
        "deceiver": np.repeat([*"abcdef"], 5),
        "label": np.resize(["lie", "truth"], 30),
        "onset": np.arange(30) * 1.5,
        "rt": rng.uniform(0.3, 2, 30).round(2),
    }
    names = [f"x_Fz_mean_w{k}" for k in range(11)] + ["x_obs_Fz_alpha_w0"]
    return pd.DataFrame(trials | dict(zip(names, rng.normal(size=(12, 30)).round(5), strict=True)))


WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path),
    "t.txt": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False),
    "t.tsv": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "t.xlsx": lambda frame, path: frame.to_excel(path, startrow=2, index=False),
    "t.parquet": lambda frame, path: frame.set_index(["dyad", "session"]).to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_any_format_and_order_gives_the_same_table(tmp_path, frame, name):
    WRITERS[name](frame.sample(frac=1, random_state=0).iloc[:, ::-1], tmp_path / name)
    read = features(tmp_path / name)
    pd.testing.assert_frame_equal(read, features(frame))
    pd.testing.assert_frame_equal(read[list(frame)], frame, check_dtype=False)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_written_table_reads_back_exactly(tmp_path, frame, name):
    table = read_feature_table(frame)
    write_feature_table(table, tmp_path / name)
    pd.testing.assert_frame_equal(features(tmp_path / name), to_frame(table), check_exact=True)


def test_without_onsets_row_order_is_time_order_and_the_input_is_untouched(frame):
    given = frame.drop(columns="onset")[::-1]
    before = given.copy()
    read = features(given)
    assert read["rt"][:10].tolist() == frame["rt"][9::-1].tolist()
    pd.testing.assert_frame_equal(given, before)


def test_a_few_trials_with_gaps_are_left_out_and_listed(frame):
    frame.loc[[2, 3], "x_Fz_mean_w0"] = [np.nan, np.inf]
    frame.loc[5, "x_obs_Fz_alpha_w0"] = np.nan
    table = read_feature_table(frame.assign(x_empty=np.nan))
    assert table.data.trials["trial"][:4].tolist() == [1, 2, 5, 6]
    assert np.isfinite(table.data.X[:, table.data.columns["role"] == "deceiver"]).all()
    left_out = [entry["what"] for entry in table.excluded]
    assert left_out == ["column x_empty", "dyad 01, session 1, trials 3, 4"]


def test_a_column_with_many_gaps_is_refused_by_name(frame):
    frame.loc[:14, "x_Fz_mean_w3"] = np.nan
    with pytest.raises(InputError, match=r"x_Fz_mean_w3. That is 50% of the trials"):
        read_feature_table(frame)


def test_a_word_among_the_features_is_refused_by_row_and_column(tmp_path, frame):
    frame = frame.astype({"x_Fz_mean_w1": object})
    frame.loc[4, "x_Fz_mean_w1"] = "noisy"
    frame.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=r"t.csv, row 6: x_Fz_mean_w1 .* not 'noisy'"):
        read_feature_table(tmp_path / "t.csv")


def test_a_copied_trial_is_refused_even_without_onsets(frame):
    with pytest.raises(InputError, match="rows 4, 31 have the same features"):
        read_feature_table(pd.concat([frame, frame[3:4]]).drop(columns="onset"))


def test_features_that_repeat_by_nature_are_not_taken_for_copies(frame):
    counts = frame.iloc[:, :4].assign(x_blinks=np.arange(30) % 3)
    assert len(read_feature_table(counts).data.trials) == 30


def test_a_table_without_features_points_to_the_manifest(frame):
    with pytest.raises(InputError, match="no column's name starts with x_"):
        read_feature_table(frame.iloc[:, :6])


@pytest.mark.parametrize(
    "parts",
    [
        {"role": "deceiver", "channel": "Fz", "feature": "zero_crossings", "window": 10},
        {"role": "observer", "channel": "A_1", "feature": "sample_entropy", "window": 0},
        {"role": "deceiver", "channel": "Cz", "feature": "band_power", "band": "beta", "window": 2},
        {"role": "interbrain", "channel": "Pz", "feature": "plv", "band": "alpha"},
    ],
)
def test_a_columns_name_gives_back_its_parts(parts):
    described = describe_columns([feature_name(**parts)]).iloc[0]
    assert described.drop("name").dropna().to_dict() == parts
