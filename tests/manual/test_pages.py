"""Run the ``bash`` and ``python`` blocks of the README and the docs, and check their links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import dyadecode
from dyadecode.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Installing, downloading and benchmarks take too long, and the demo has a test of its own.
NOT_RUN = re.compile(r"\b(pip|uv|git|venv|pytest|benchmarks|\.ci/run|dyadecode (demo|fetch))\b")
COMMANDS = typer.main.get_command(app).commands
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page, *languages):
    return [block for block in BLOCK.findall(read(page)) if block[0] in languages]


def lines(code):
    return [line for line in code.replace("\\\n", " ").splitlines() if line.strip()]


def options(command):
    return {word for option in command.params for word in option.opts if word.startswith("--")}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    dyadecode.simulate(folder, dyads=6, trials=64, channels=8, sfreq=128)
    dyadecode.features(folder)
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "bash", "python")], ids=lambda page: page.stem
)
def test_examples_run(page, study, cli, tmp_path, monkeypatch):
    shutil.copytree(study, tmp_path / "study")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in blocks(page, "bash", "python"):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in (line for line in lines(code) if not NOT_RUN.search(line)):
            words = shlex.split(line, comments=True)
            # A process for each command would spend most of the test on imports.
            if words[:1] == ["dyadecode"] and not {"|", ">", "&&"} & set(words):
                outcome = cli(*words[1:])
                assert outcome.exit_code == 0, f"{line}\n{outcome.stderr}"
            else:
                subprocess.run(["bash", "-eo", "pipefail", "-c", line], check=True)


@each_page
def test_even_commands_that_are_not_run_exist_with_their_options(page):
    for _, code in blocks(page, "bash", "sh", "console"):
        for name, rest in re.findall(r"(?m)(?:^|\$ |bin/|&& )dyadecode (\w+)([^&|#\n]*)", code):
            assert set(re.findall(r"(?<= )--[\w-]+", rest)) <= {"--help", *options(COMMANDS[name])}


@each_page
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", read(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_reference_lists_every_command_with_exactly_its_options():
    common, rest = read(ROOT / "docs" / "commands.md").split("## Set up a study")
    shared = set(re.findall(r"(?m)^\| `(--[\w-]+)", common))
    entries = dict(re.findall(r"(?ms)^### `(\w+)(.*?)(?=^#|\Z)", rest))
    assert entries.keys() == COMMANDS.keys()
    for name, command in COMMANDS.items():
        assert set(re.findall(r"--\w[\w-]*", entries[name])) - shared == options(command) - shared


def test_the_citation_file_is_for_this_version():
    assert f"\nversion: {dyadecode.__version__}\n" in read(ROOT / "CITATION.cff")
