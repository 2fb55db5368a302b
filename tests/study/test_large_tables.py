"""A table is handled in pieces, which changes no answer and spares a second copy."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.memory import peak_bytes

from dyadecode import InputError, check, features
from dyadecode.study import feature_io, matrix, tables
from dyadecode.study.feature_io import make_data, read_feature_table, to_frame, write_feature_table


def make_frame(n_rows, n_columns):
    """Return a shuffled table of doubles, in which some trials have gaps."""
    rng, number = np.random.default_rng(0), np.arange(n_rows)
    names = [f"x_{role}f{k}" for role in ("", "obs_") for k in range(n_columns // 2)]
    values = pd.DataFrame(rng.normal(size=(n_rows, n_columns)).round(4), columns=names)
    values.loc[::13, "x_f1"] = np.inf
    values.loc[::7, names[n_columns // 2 :]] = np.nan
    trials = {"dyad": number % 4, "session": 1, "deceiver": number % 8, "trial": number + 1}
    frame = pd.DataFrame(trials).assign(label=rng.choice(["lie", "truth"], n_rows)).join(values)
    return frame.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)


def stored(frame, folder, kind):
    if kind == "frame":
        return frame
    path = folder / f"table.{kind}"
    if kind == "csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_parquet(path, index=False, row_group_size=len(frame) // 3)
    return path


def use_pieces(monkeypatch, n_cells, n_rows):
    monkeypatch.setattr(matrix, "_CELLS_AT_ONCE", n_cells)
    monkeypatch.setattr(tables, "_BLOCK_CELLS", n_cells)
    monkeypatch.setattr(feature_io, "_ROWS_PER_GROUP", n_rows)


@pytest.mark.parametrize("n_cells", [1, 30, 1000])
def test_rearranging_in_place_equals_indexing(monkeypatch, n_cells):
    use_pieces(monkeypatch, n_cells, 1)
    rng = np.random.default_rng(0)
    for n_rows, n_columns in rng.integers(1, [24, 8], (50, 2)):
        X = rng.normal(size=(23, 7)).astype(np.float32)
        rows, columns = rng.permutation(23)[:n_rows], rng.permutation(7)[:n_columns]
        expected = X[np.ix_(rows, columns)]
        arranged = matrix.rearrange(X, rows, columns)
        np.testing.assert_array_equal(arranged, expected)
        assert arranged.flags.c_contiguous
        assert np.shares_memory(arranged, X)


@pytest.mark.parametrize("kind", ["frame", "csv", "parquet"])
def test_the_size_of_the_pieces_changes_nothing(tmp_path, monkeypatch, kind):
    frame = make_frame(60, 12).assign(x_empty=np.nan).astype({"x_f3": str})
    source = stored(frame, tmp_path, kind)
    whole = read_feature_table(source)
    use_pieces(monkeypatch, 130, 1)
    pieced = read_feature_table(source)
    pd.testing.assert_frame_equal(to_frame(pieced), to_frame(whole), check_exact=True)
    assert (pieced.notes, pieced.excluded) == (whole.notes, whole.excluded)
    assert "in x_f1, " in whole.notes[1]
    assert "Left out 5 of 60 trials" in whole.notes[1]


def test_only_the_first_word_among_many_pieces_is_reported(monkeypatch):
    use_pieces(monkeypatch, 1, 1)
    with pytest.raises(InputError, match="x_a should be a plain number") as error:
        read_feature_table(make_frame(8, 4).assign(x_a="noisy", x_b="flat"))
    assert "x_b" not in str(error.value)


def test_a_parquet_file_of_features_alone_is_asked_for_its_trials(tmp_path):
    source = stored(make_frame(9, 4).filter(like="x_"), tmp_path, "parquet")
    with pytest.raises(InputError, match="lacks the columns 'session', 'deceiver', 'label'"):
        read_feature_table(source)


def test_row_groups_hold_what_pandas_would_write(tmp_path, monkeypatch):
    frame = make_frame(60, 12)
    table = read_feature_table(frame.assign(remark=np.where(frame["dyad"] == 3, "late", None)))
    use_pieces(monkeypatch, 1000, 8)
    write_feature_table(table, tmp_path / "ours.parquet")
    to_frame(table).to_parquet(tmp_path / "plain.parquet", index=False)
    ours, plain = (pq.read_table(tmp_path / f"{name}.parquet") for name in ("ours", "plain"))
    assert ours.equals(plain)
    assert ours.schema.pandas_metadata["columns"] == plain.schema.pandas_metadata["columns"]


@pytest.mark.parametrize("n_cells", [1, 2000, 2**21])
def test_a_csv_reads_back_as_what_pandas_would_write(tmp_path, monkeypatch, n_cells):
    frame, rng = make_frame(60, 12), np.random.default_rng(1)
    frame = frame.assign(
        remark=np.resize(['said "no", then\nyes', None, "naïve", "a\rb"], 60),
        code=np.resize(["007", "010"], 60),
        caught=frame["dyad"] == 1,
        rt=np.where(frame["dyad"] == 2, np.nan, rng.random(60)),
        onset=frame["trial"] * 2.0,
        x_count=rng.integers(-3, 9, 60),
        x_edge=np.resize([-0.0, 1e-45, 3.4e38, 2**24, 123456792, 1e10, 1e-7], 60),
        **{"x_any, size": rng.normal(size=60) * 10.0 ** rng.integers(-30, 30, 60)},
    )
    table = read_feature_table(frame)
    use_pieces(monkeypatch, n_cells, 1)
    write_feature_table(table, ours := tmp_path / "ours.csv")
    pd.testing.assert_frame_equal(features(ours), to_frame(table), check_exact=True)
    to_frame(table).to_csv(plain := tmp_path / "plain.csv", index=False, lineterminator="\r\n")
    pd.testing.assert_frame_equal(pd.read_csv(ours), pd.read_csv(plain), rtol=1e-14, atol=0)


def test_a_callers_matrix_is_neither_sorted_nor_shared():
    frame = make_frame(12, 4)
    X = np.arange(24, dtype=np.float32).reshape(12, 2)
    make_data(frame.filter(regex="^[^x]"), X, ["x_b", "x_a"])
    np.testing.assert_array_equal(X.ravel(), np.arange(24))
    table = read_feature_table(frame)
    before = table.data.X.copy()
    features(table, exclude=[{"dyad": "0", "reason": "asleep"}])
    assert not np.shares_memory(features(table)["x_f0"].to_numpy(), table.data.X)
    np.testing.assert_array_equal(table.data.X, before)


@pytest.fixture(scope="module")
def large():
    return make_frame(4000, 400)


_LARGE_BYTES = 4 * 4000 * 400


@pytest.mark.parametrize("kind", ["frame", "csv", "parquet"])
def test_reading_and_excluding_hold_the_table_once(tmp_path, monkeypatch, large, kind):
    use_pieces(monkeypatch, 2**15, 1)
    source, rules = stored(large, tmp_path, kind), [{"dyad": "0", "reason": "asleep"}]
    assert peak_bytes(features, source, exclude=rules) < 1.5 * _LARGE_BYTES


def test_checking_holds_the_table_once(monkeypatch, large):
    use_pieces(monkeypatch, 2**15, 1)
    assert peak_bytes(check, large) < 1.5 * _LARGE_BYTES


def test_writing_takes_no_second_table(tmp_path, monkeypatch, large):
    table = read_feature_table(large)
    use_pieces(monkeypatch, 2**15, 200)
    in_arrow, write = [], pq.ParquetWriter.write_table

    def watched(writer, group):
        in_arrow.append(pa.total_allocated_bytes() - before)
        write(writer, group)

    monkeypatch.setattr(pq.ParquetWriter, "write_table", watched)
    before = pa.total_allocated_bytes()
    in_numpy = peak_bytes(write_feature_table, table, tmp_path / "out.parquet")
    assert in_numpy + max(in_arrow) < 0.5 * _LARGE_BYTES


def test_writing_a_csv_holds_little_of_its_text(tmp_path, monkeypatch, large):
    table = read_feature_table(large)
    use_pieces(monkeypatch, 2**18, 1)
    assert peak_bytes(write_feature_table, table, tmp_path / "out.csv") < 0.5 * _LARGE_BYTES
