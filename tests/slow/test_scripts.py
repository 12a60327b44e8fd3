"""Scripts that are run by hand must not fall behind the code that they import."""

import runpy
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
SCRIPTS = [
    *(path for path in sorted(TESTS.glob("benchmarks/*.py")) if path.stem != "workloads"),
    TESTS / "slow/soak.py",
    TESTS / "peers/rxode2.py",
]


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_each_script_can_be_imported(path, monkeypatch):
    monkeypatch.syspath_prepend(path.parent)
    assert callable(runpy.run_path(str(path))["main"])
