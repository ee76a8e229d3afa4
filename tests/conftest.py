import os

import pytest
from hypothesis import HealthCheck, settings

import arrowtok.resources
from tests.jobs.folders import data

__all__ = ["data"]

# Seeded, and patient with the first example, which may have to wait for a kernel to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def default_resources(monkeypatch):
    """Undo whatever a test passes to `arrowtok.configure`."""
    for name, value in vars(arrowtok.resources.Resources()).items():
        monkeypatch.setattr(arrowtok.resources.current, name, value)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if (
        report.skipped
        and not hasattr(report, "wasxfail")
        and os.environ.get("ARROWTOK_TEST_NO_SKIPS")
    ):
        report.outcome = "failed"
        report.longrepr = f"Skipped, though ARROWTOK_TEST_NO_SKIPS is set: {report.longrepr}"
    return report
