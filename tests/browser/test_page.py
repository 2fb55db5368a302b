import pandas as pd
import pytest
from support.reports import outputs, saved, write_table

import dyadecode
from dyadecode.datasets.cardgame.published import published_table

NAMES = {
    "d01": "<script>",
    "d02": "=1+1",
    "d03": '</script><img src=x onerror="alert(1)">',
    "d04": "Zoë & 李 " + "long" * 20,
}
VIEWS = {
    "Stranger": ("h2", "stranger"),
    "Person-specific": ("h2", "own"),
    "Dyad-specific": ("h3", "partner"),
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = write_table(tmp_path_factory.mktemp("page"), dyad_names=NAMES, windows=2)
    dyadecode.freeze(study, hypotheses=["h1", "h2"], permutations=50)
    dyadecode.run(study, skip="importance", jobs=1)
    return study


@pytest.fixture
def page(study, visit):
    return visit(outputs(study) / "report.html")


def model(study, view):
    analysis, part = VIEWS[view]
    return saved(study, analysis)["parts"][part]


def numbers(locator):
    return [float(text.replace("−", "-")) for text in locator.all_text_contents()]


def shown(values):
    return pytest.approx(list(values), abs=5.01e-4)


def dots(page):
    return page.locator("#dyads .mark").evaluate_all(
        "marks => marks.map(mark => mark.getBoundingClientRect().x)"
    )


def choose(page, dyad):
    page.get_by_title(dyad, exact=True).locator("input").check()


def test_the_page_opens_with_the_saved_answers(study, page):
    verdicts = page.locator("main > :first-child .verdict").all_text_contents()
    assert verdicts == ["No evidence", "Evidence found", "Evidence found"]
    badges = page.locator(".answer .badge").all_text_contents()
    assert badges == ["confirmatory", "confirmatory", "exploratory"]
    for name in "h1", "h2", "h3":
        result, card = saved(study, name), page.locator(f"#{name}")
        for field in "value", "p":
            assert numbers(card.locator(f"[data-field={field}]")) == shown([result[field]])
        assert result["conclusion"] in card.inner_text()


def test_null_results_get_the_same_room(page):
    boxes = [page.locator(f"#{name}").bounding_box() for name in ("h1", "h2")]
    assert len({(round(box["width"]), round(box["height"])) for box in boxes}) == 1


def test_the_switch_redraws_the_saved_scores_of_the_same_trials(study, page):
    drawn, sizes = set(), set()
    for view in VIEWS:
        page.get_by_label(view, exact=True).check()
        result = model(study, view)
        values = [*(unit["value"] for unit in result["units"]), result["value"]]
        assert numbers(page.locator("#dyads .value")) == shown(values)
        assert pd.Series(dots(page)).corr(pd.Series(values)) > 0.9999
        drawn.add(tuple(dots(page)))
        sizes.add(tuple(unit["n_trials"] for unit in result["units"]))
    assert (len(drawn), len(sizes)) == (3, 1)


def test_choosing_a_dyad_shows_its_rounds_and_history(study, page):
    page.get_by_label("Person-specific", exact=True).check()
    rounds = pd.DataFrame(model(study, "Person-specific")["tables"]["rounds"])
    history = pd.DataFrame(saved(study, "h3")["parts"]["history"]["tables"]["curve"])
    charts = set()
    for dyad in "d05", "d07":
        choose(page, dyad)
        own = rounds[rounds["dyad"] == dyad]["auroc"]
        assert numbers(page.locator("#rounds td:nth-child(5)")) == shown(own)
        assert page.locator("#rounds circle").count() == len(own) == 4
        own = history[history["dyad"] == dyad]["own"]
        assert numbers(page.locator("#history td:nth-child(3)")) == shown(own)
        charts |= {page.locator(f"#{name} svg").inner_html() for name in ("rounds", "history")}
    assert len(charts) == 4


def test_the_keyboard_alone_works_the_explorer(study, page):
    for key in ["Tab"] * (page.locator("nav a").count() + 1) + ["ArrowRight", "Tab", "ArrowDown"]:
        page.keyboard.press(key)
    assert page.inner_text("#view-title") == "Person-specific"
    second = model(study, "Stranger")["units"][1]["dyad"]
    assert page.inner_text("#dyad-title") == f"Dyad {second}"


def test_users_names_stay_text_in_the_page_and_its_spreadsheets(study, page):
    for name in NAMES.values():
        choose(page, name)
        assert page.text_content("#dyad-title") == f"Dyad {name}"
    assert page.locator("script").count() == 2
    assert page.locator("img[onerror]").count() == 0
    tables = [pd.read_csv(path) for path in (outputs(study) / "tables").glob("*.csv")]
    ids = {dyad for table in tables for dyad in table.get("dyad", [])}
    assert {"<script>", "'=1+1"} <= ids
    assert "=1+1" not in ids


@pytest.mark.parametrize("width", [320, 390, 900])
def test_nothing_sticks_out_of_a_narrow_screen(study, visit, width):
    page = visit(outputs(study) / "report.html", width)
    choose(page, NAMES["d04"])
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_figures_are_inside_the_page_and_save_as_svg(study, page):
    assert min(page.locator("figure img").evaluate_all("all => all.map(i => i.naturalWidth)")) > 0
    with page.expect_download() as started:
        page.get_by_text("Save as SVG").first.click()
    beside = outputs(study) / "figures" / started.value.suggested_filename
    assert started.value.path().read_bytes() == beside.read_bytes()


def test_the_published_values_get_the_same_explorer(cli, visit, tmp_path):
    cli("reproduce", "--published-only", "--out", tmp_path / "published.html")
    page, scores = visit(tmp_path / "published.html"), published_table("exp4_dyads")
    for view, column in ("Stranger", "universal"), ("Dyad-specific", "dyad_specific"):
        page.get_by_label(view, exact=True).check()
        assert numbers(page.locator("#dyads label .value")) == shown(scores[column])
    assert page.locator("#history circle").count() > 0
