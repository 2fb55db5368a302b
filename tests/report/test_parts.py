import csv
import re
import weakref
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.reports import write_table

import dyadecode
from dyadecode.report import drawing, wording
from dyadecode.report.charts import Scale
from dyadecode.report.contents import Contents
from dyadecode.report.drawing import file_stems, save
from dyadecode.report.explorer import study_explorer
from dyadecode.report.figures import quality
from dyadecode.report.methods import describe_methods
from dyadecode.report.pictures import save_pictures
from dyadecode.report.spreadsheets import write_csv
from dyadecode.study.manifest import Manifest


@pytest.fixture(scope="module")
def h1(tmp_path_factory):
    names = {"d01": "<b>$x^$"}
    study = write_table(tmp_path_factory.mktemp("h1"), trials=40, questions=True, dyad_names=names)
    return dyadecode.h1(study, permutations=20, seed=3, adjust="trial")


def test_h1s_figure_shows_every_null_dyad_and_baseline(h1):
    *nulls, baselines = (axes for axes in h1.plot().axes if axes.get_ylabel() != "Dyad")
    assert len(nulls) == len(h1.parts) == 3
    for axes, part in zip(nulls, h1.parts.values(), strict=True):
        assert axes.patches[0].get_data().values.sum() == part.n_permutations
        assert axes.get_title("left").endswith(wording.p_value(part.p))
    assert list(baselines.lines[0].get_xdata()) == list(h1.baselines.values())
    (dyads,) = (axes for axes in h1.plot().axes if axes.get_ylabel() == "Dyad")
    assert list(dyads.lines[0].get_xdata()) == [unit["value"] for unit in h1.units]


def test_a_result_and_its_parts_show_themselves_in_a_notebook(h1):
    for result in replace(h1, notes=["<b>"]), h1.parts["swap"], dyadecode.Result(analysis="h1"):
        html = result._repr_html_()
        assert "<table" in html
        assert "data:image/svg+xml" in html
        assert "<b>" not in html


def test_methods_tell_what_ran_and_cite_only_that(h1):
    methods = describe_methods(Contents("game", {"h1": h1}))
    text = " ".join(methods.paragraphs)
    for words in "controlling for trial (seed 3)", "up to 20 permutations", "own table":
        assert words in text
    assert "ICA" not in text
    assert "(H2)" not in text
    assert [work.split()[0] for work in methods.references] == ["Phipson"]


def test_methods_tell_what_was_done_to_recordings_not_what_was_asked(h1):
    manifest = Manifest.parse({"recordings": "r.csv", "trials": "t.csv"}).model_dump(mode="json")
    quality = pd.DataFrame(
        {
            "bandpass": [[1, 45]] * 2,
            "notch": [50, None],
            "native_sfreq": 128,
            "sfreq": 128,
            "bad_channels": [["Cz"], []],
            "unrepaired_channels": [[], []],
            "n_components": None,
            "adapted": [{}, {}],
        }
    )
    result = replace(h1, tables={"quality": quality}, settings=h1.settings | {"manifest": manifest})
    text = describe_methods(Contents("game", {"h1": result})).paragraphs[0]
    assert "notch-filtered at 50 Hz (in 1 of 2 recordings)" in text
    assert "1 bad channel in" in text
    assert not re.search("ICA|downsampled", text)


def test_the_explorer_says_where_its_models_cannot_be_compared(tmp_path):
    table = pd.read_csv(write_table(tmp_path, trials=80))
    h2 = dyadecode.h2(table, permutations=0)

    def lead(trials, **options):
        h3 = dyadecode.h3(trials, permutations=0, **options)
        return study_explorer(Contents("game", {"h2": h2, "h3": h3})).lead

    assert lead(table).endswith("the second half of each deceiver's.")
    assert "different data or options" in lead(table, adjust="trial")
    # In one session, the first deceiver's partner has no trials before the test trials.
    in_one_session = table["dyad"] == "d02"
    table.loc[in_one_session, ["session", "trial"]] = [[1, trial] for trial in range(1, 161)]
    assert "In dyad d02, though" in lead(table)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-A1", "@SUM(A1)", " =1", "\t=1", "\r=1"])
def test_no_cell_or_heading_is_a_formula_and_numbers_stay_numbers(tmp_path, text):
    path = write_csv(pd.DataFrame({text: [text], "gain": [-0.5], "who": "Zoë"}), tmp_path / "t.csv")
    with path.open(encoding="utf-8-sig", newline="") as stream:
        heading, row = csv.reader(stream)
    assert (heading[0], row) == (f"'{text}", [f"'{text}", "-0.5", "Zoë"])


@given(st.lists(st.floats(-5, 5), min_size=1))
def test_an_axis_holds_all_its_values(values):
    scale = Scale.around(values)
    assert all(0 <= float(scale.at(value)[:-1]) <= 100 for value in values)


@given(st.floats(0.04, 0.06).map(lambda p: round(p, 5)))
def test_a_written_p_stays_on_its_side_of_the_threshold(p):
    assert (float(wording.p_value(p)) <= 0.05) == (p <= 0.05)


@given(st.lists(st.text("aA/.李 ", max_size=4), unique=True))
def test_figures_named_by_users_get_safe_and_distinct_files(names):
    stems = file_stems(names, "quality")
    assert len(set(stems)) == len(names)
    assert all(re.fullmatch(r"[a-z0-9_-]+", stem) for stem in stems)


def test_a_figure_is_laid_out_once_for_all_formats(h1, tmp_path, monkeypatch):
    figure, layouts = h1.plot(), []
    engine = figure.get_layout_engine()
    execute = engine.execute
    monkeypatch.setattr(engine, "execute", lambda figure: layouts.append(execute(figure)))
    assert save([("main", figure)], tmp_path, "h1", ("svg", "pdf", "png")) == {
        "main": tmp_path / "h1.svg"
    }
    assert len(layouts) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["h1.pdf", "h1.png", "h1.svg"]


def test_the_page_holds_two_quality_pages_at_most(tmp_path, monkeypatch):
    row = {"dyad": "d", "session": "1", "lies": 2, "truths": 2, "lies_kept": 2, "truths_kept": 2}
    row |= dict.fromkeys(["frequencies", "spectrum_before", "spectrum_after"], (1.0, 2.0, 3.0))
    table = pd.DataFrame([row | {"person": str(number)} for number in range(5)])
    alive, counts, cards = weakref.WeakSet(), [], quality._cards

    def counted(rows):
        alive.add(figure := cards(rows))
        counts.append(len(alive))
        return figure

    monkeypatch.setattr(quality, "_CARDS_PER_PAGE", 1)
    monkeypatch.setattr(quality, "_cards", counted)
    save_pictures({"quality": table}, tmp_path)
    assert (len(counts), max(counts)) == (5, 2)
    assert (tmp_path / "figures" / "quality-recordings-5-to-5.pdf").is_file()


def test_figures_are_drawn_again_when_their_result_or_files_change(tmp_path, monkeypatch):
    drawn, draw = [], drawing.draw
    monkeypatch.setattr(drawing, "draw", lambda own: drawn.append(own.value) or draw(own))
    result = dyadecode.Result(analysis="h2", statistic="auroc_gain", value=0.1, ci=(0.0, 0.3))
    first = save_pictures({"h2": result}, tmp_path)
    assert (save_pictures({"h2": result}, tmp_path), drawn) == (first, [0.1])
    (tmp_path / "figures" / "h2.png").write_bytes(b"an exploratory rerun's")
    save_pictures({"h2": result}, tmp_path)
    (tmp_path / "figures" / "h2.pdf").unlink()
    save_pictures({"h2": result}, tmp_path)
    save_pictures({"h2": replace(result, value=0.2)}, tmp_path)
    assert drawn == [0.1, 0.1, 0.1, 0.2]
