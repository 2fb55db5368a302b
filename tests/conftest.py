import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# The `test` extra leaves PyTorch out. CI installs it, and there these tests must run.
if not find_spec("mambapy") and not os.environ.get("DYADECODE_NO_SKIPS"):
    collect_ignore = ["deep"]


@pytest.fixture(scope="session")
def shared():
    """The folder of public reference data that lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run the command line in this process. The outcome has exit_code, stdout and stderr."""
    from typer.testing import CliRunner

    from dyadecode.cli import app

    def run(*arguments):
        return CliRunner().invoke(app, [str(word) for word in arguments], catch_exceptions=False)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    # Set by .ci/run, which installs every optional part.
    if report.skipped and os.environ.get("DYADECODE_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"A skipped test is a failure in CI: {report.longrepr}"
    return report
