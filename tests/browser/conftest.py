import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        candidates = ["chromium", "chromium-browser", playwright.chromium.executable_path]
        found = next(filter(None, map(shutil.which, candidates)), None)
        if found is None:
            pytest.skip("Chromium is not installed; get it with: playwright install chromium")
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a copy of a page, alone in a folder. Any request, error or dialog fails the test."""
    context = browser.new_context(offline=True, reduced_motion="reduce")
    context.set_default_timeout(120_000)
    page, faults, requests = context.new_page(), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    alone = tmp_path / "alone.html"

    def open_page(path: Path, width=1280):
        shutil.copy(path, alone)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(alone.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []
    assert {url for url in requests if not url.startswith("data:")} == {alone.as_uri()}
