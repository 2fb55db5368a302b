"""Tables as people, Windows and spreadsheets save them."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dyadecode import InputError
from dyadecode.study import rows, tables
from dyadecode.study.cells import as_numbers
from dyadecode.study.tables import read_table
from dyadecode.study.trials import prepare_trials

CLEAN = (
    "dyad,session,deceiver,label,onset\n"
    "01,1,Zoë,lie,995.25\n"
    "01,1,Zoë,truth,1003.5\n"
    "NA,1,René,lie,7.125\n"
)
HEADER, *ROWS = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "Windows code page": CLEAN.encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "semicolons and decimal commas": EUROPEAN.encode(),
    "thousands points": EUROPEAN.replace("1003,5", "1.003,5").encode(),
    "thousands commas": CLEAN.replace("1003.5", '"1,003.5"').encode(),
    "sep line": f"sep=;\n{EUROPEAN}".encode(),
    "title rows": f"Poker study,,,,\nexported on Monday\n\n{CLEAN}".encode(),
    "comments": f"# by the lab\n{HEADER}\n{ROWS[0]}\n# a pause\n{ROWS[1]}\n{ROWS[2]}".encode(),
    "empty rows and columns": (CLEAN.replace("\n", ",,\n") + ",,,,,,\n\n").encode(),
    "padding": CLEAN.replace(",", " , ").encode(),
    "header in capitals": CLEAN.replace(HEADER, HEADER.upper()).encode(),
    "joined files": f"{HEADER}\n{ROWS[0]}\n{HEADER}\n{ROWS[1]}\n{ROWS[2]}\n".encode(),
    "pandas' index": "\n".join([f",{HEADER}", *(f"{n},{r}" for n, r in enumerate(ROWS))]).encode(),
    "ids saved from floats": CLEAN.replace(",1,", ",1.0,").encode(),
    "labels in any case": CLEAN.replace("lie", "LIE").replace("truth", "Truth").encode(),
}


def trials_in(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return prepare_trials(read_table(path), path.name).reset_index(drop=True)


def assert_is_the_clean_table(trials):
    assert trials["dyad"].tolist() == ["01", "01", "NA"]
    assert trials["session"].tolist() == ["1"] * 3
    assert trials["deceiver"].tolist() == ["Zoë", "Zoë", "René"]
    assert trials["label"].tolist() == [1, 0, 1]
    assert trials["onset"].tolist() == [995.25, 1003.5, 7.125]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(path)
    return path


CELLS = [HEADER.split(","), *([*r.split(",")[:4], float(r.split(",")[4])] for r in ROWS)]


@pytest.mark.parametrize("form", SAVED)
def test_text_gives_the_same_trials_however_it_was_saved(tmp_path, form):
    assert_is_the_clean_table(trials_in(tmp_path / "trials.csv", SAVED[form]))


@given(st.text("Zoë−µ№汉Жé", min_size=1, max_size=4), st.integers(1, 40))
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, name, count):
    path = tmp_path_factory.mktemp("text") / "t.tsv"
    path.write_text("deceiver\tonset\n" + f"{name}\t−0.61\n" * count, "utf-8")
    assert set(read_table(path)["deceiver"]) == {name}


def test_tsv_workbooks_and_parquet_give_the_same_trials(tmp_path):
    assert_is_the_clean_table(trials_in(tmp_path / "t.tsv", CLEAN.replace(",", "\t")))
    book = workbook(tmp_path / "t.xlsx", notes=[["read me"]], trials=[["Poker"], [], *CELLS])
    assert_is_the_clean_table(trials_in(book))
    pd.DataFrame(CELLS[1:], columns=CELLS[0]).to_parquet(tmp_path / "t.parquet")
    assert_is_the_clean_table(trials_in(tmp_path / "t.parquet"))


def test_a_table_spread_over_sheets_is_refused_and_not_read_in_part(tmp_path):
    with pytest.raises(InputError, match="several sheets: 'one', 'two'"):
        trials_in(workbook(tmp_path / "t.xlsx", one=CELLS, two=CELLS))


def test_text_cells_in_a_workbook_with_decimal_commas_leave_a_point_in_doubt(tmp_path):
    cells = [[*CELLS[0], "rt"], ["1", "1", "A", "lie", "1.780", "0,5"]]
    with pytest.raises(InputError, match="could mark decimals or thousands"):
        trials_in(workbook(tmp_path / "t.xlsx", trials=cells))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "trials.csv is empty"),
        (HEADER, "has no rows"),
        (CLEAN.replace("onset", "label"), "the column 'label' twice"),
        (CLEAN.replace("label", "lable"), "lacks the column 'label'. Is it 'lable'"),
        (CLEAN.replace("1003.5", "1003,5"), "row 3 has 6 cells, and the header 5"),
        (CLEAN.replace("truth", '"truth'), "row 3 opens a quote"),
        (CLEAN.replace("7.125", "about 7"), "row 4: onset should be a plain number"),
        (CLEAN.replace("7.125", "#DIV/0!"), "row 4: onset is missing"),
        (CLEAN + "Total,,,,2005.9\n", "row 5: session is empty. Fill it in, or remove the row"),
        (f"{HEADER}\n1\t1\tA\tlie\t1,234".replace(",", "\t", 4), "decimals or thousands"),
        (np.random.default_rng(0).bytes(3000), "trials.csv"),
    ],
)
def test_a_faulty_file_is_refused_with_its_row_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        trials_in(tmp_path / "trials.csv", content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.xls"])
def test_a_file_that_is_not_what_its_suffix_says_is_refused_by_name(tmp_path, name):
    with pytest.raises(InputError, match=name):
        trials_in(tmp_path / name, CLEAN)


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=6),
    st.sampled_from(["{:.2f}", "{:,.2f}", "{:.10e}"]),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_numbers_come_back_from_any_locale(cents, form, marks):
    values = np.array(cents) / 100
    texts = [form.format(value).translate(str.maketrans(",.", marks)) for value in values]
    np.testing.assert_allclose(as_numbers(pd.Series(texts), "t"), values)


def test_tables_past_the_limits_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "trials.csv"
    with path.open("wb") as stream:
        stream.truncate(tables.TABLE_LIMITS.n_bytes + 1)
    with pytest.raises(InputError, match="larger than the limit of 200,000,000 bytes"):
        read_table(path)
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        trials_in(path, CLEAN)
    monkeypatch.setattr(tables, "MAX_COLUMNS", 4)
    with pytest.raises(InputError, match="limit of 4 columns"):
        trials_in(path, CLEAN)


def test_a_workbook_that_unpacks_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    path = workbook(tmp_path / "t.xlsx", trials=CELLS)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(1_000_000))
    monkeypatch.setattr(rows, "MAX_WORKBOOK_BYTES", 500_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_table(path)
