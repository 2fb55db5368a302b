import re

import pytest
from support.reports import page_text, saved


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    outcome = cli("demo", "--out", folder)
    assert outcome.exit_code == 0, outcome.stderr
    return folder, outcome.stdout


def test_the_demo_finds_what_it_planted_and_says_that_it_is_simulated(demo):
    folder, printed = demo
    rows = re.findall(r"H(\d) · \S+ +(yes|no) +(No evidence|Evidence found)", printed)
    assert rows == [
        ("1", "no", "No evidence"),
        ("2", "yes", "Evidence found"),
        ("3", "yes", "Evidence found"),
    ]
    assert "These data are simulated" in printed
    assert "These data are simulated" in page_text(folder)
    assert printed.rstrip().endswith("report.html")


def test_its_report_has_every_section_and_exclusion_of_an_eeg_study(demo):
    page = page_text(demo[0])
    sections = re.findall(r'<section id="(\w+)"', page)
    assert " ".join(sections) == (
        "answers explorer nulls baselines timecourse importance synchrony compare recordings "
        "exclusions methods"
    )
    excluded = saved(demo[0], "h1")["excluded"]
    assert excluded
    assert all(entry["what"] in page for entry in excluded)
    assert '"d01a, session 1"' in page
    assert "Picard ICA" in page


def test_the_demo_overwrites_nothing(demo, cli, tmp_path):
    assert "holds another simulation" in cli("demo", "--out", demo[0], "--seed", 1).stderr
    (tmp_path / "thesis.txt").write_text("mine")
    assert "not an empty folder" in cli("demo", "--out", tmp_path).stderr
