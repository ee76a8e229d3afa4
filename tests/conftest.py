import os

import pytest
from hypothesis import HealthCheck, settings

import arrowtok.resources
from arrowtok.io.readers import READERS, reader_class
from arrowtok.io.writers import WRITERS, writer_class
from tests.jobs.folders import data

__all__ = ["data"]

# A format that was first imported while a test had made batches small would keep that size.
for names, load in ((READERS, reader_class), (WRITERS, writer_class)):
    list(map(load, names))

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


def pytest_configure(config):
    # Many tests cut rows very short, or pack bare ids, on purpose. test_losses.py and test_pack.py
    # test these warnings.
    for start in ("The job lost", "Pack joins documents with no", "Pack pads with the id 0"):
        config.addinivalue_line("filterwarnings", f"ignore:{start}:arrowtok.ArrowtokWarning")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("heavy"):
        for module in marker.args:
            pytest.importorskip(module)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refusing_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    """A module that skips as it is imported has no tests to report."""
    return refusing_skips((yield))


def refusing_skips(report):
    if (
        report.skipped
        and not hasattr(report, "wasxfail")
        and os.environ.get("ARROWTOK_TEST_NO_SKIPS")
    ):
        report.outcome = "failed"
        report.longrepr = f"Skipped, though ARROWTOK_TEST_NO_SKIPS is set: {report.longrepr}"
    return report
