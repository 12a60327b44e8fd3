import os

import pytest
from hypothesis import HealthCheck, settings

from etascope_app.cli.display import install_advice, missing_libraries

os.environ["QT_QPA_PLATFORM"] = "offscreen"
settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# Even offscreen, Qt needs a few system libraries. Without them the engine's tests can still run.
MISSING = missing_libraries("offscreen")
collect_ignore = ["app/window"] if MISSING else []


def pytest_addoption(pluginmanager):
    if MISSING and os.environ.get("CI"):
        raise pytest.UsageError(install_advice(MISSING))
    if MISSING:
        pluginmanager.set_blocked("pytest-qt")


def pytest_terminal_summary(terminalreporter):
    if MISSING:
        terminalreporter.write_line(f"The window's tests did not run. {install_advice(MISSING)}", yellow=True)
