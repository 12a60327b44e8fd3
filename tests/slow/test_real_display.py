"""The program starts on an X display, and Ctrl+Q ends it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(
    not os.environ.get("CI") and not all(map(shutil.which, ["xvfb-run", "xdotool"])),
    reason="Needs xvfb and xdotool",
)
def test_the_window_starts_and_closes_on_a_real_display(tmp_path):
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    script = Path(__file__).with_name("start_and_close.sh")
    command = ["xvfb-run", "-a", "bash", script, sys.executable, "-m", "etascope_app"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "Traceback" not in result.stdout + result.stderr, result
