"""A command that runs out of room, or is told to stop, changes no file."""

import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest

from estimation.studies import THEOPHYLLINE
from project_folder import command, contents, enter_with_project
from support import wait_for

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Limits and signals differ elsewhere")
ETASCOPE = [sys.executable, "-B", "-m", "etascope_app"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    return enter_with_project(tmp_path, monkeypatch)


def limit_files_to(size):
    import resource

    return partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))


@on_linux
@pytest.mark.parametrize(
    ("line", "size"),
    [
        *(
            (f"simulate p.etascope -o out{suffix}", 10_240)
            for suffix in (".csv", ".xlsx", ".parquet", ".xpt")
        ),
        ("simulate p.etascope -n 1 --nonmem -o out.csv", 3000),  # Only the record is too large.
        ("export parameters p.etascope -o out.xpt", 400),
        ("export rxode2 p.etascope -o out.R", 100),
        ("fit model.R data.csv --cores 1 -o .", 5000),  # The model and the estimates are not too large.
    ],
)
def test_a_write_that_fails_is_an_error_and_changes_no_file(folder, line, size):
    shutil.copytree(THEOPHYLLINE, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    assert command(line).exit_code == 0
    before, inodes = contents(folder), [path.stat().st_ino for path in contents(folder)]
    run = subprocess.run(
        [*ETASCOPE, *line.split()],
        preexec_fn=limit_files_to(size),
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 1 and "cannot be written" in run.stderr and "Traceback" not in run.stderr
    assert contents(folder) == before and [path.stat().st_ino for path in before] == inodes


@on_linux
@pytest.mark.parametrize(
    ("name", "out", "cores", "begun"),
    [("SIGTERM", "out.csv", 2, ".*.csv"), ("SIGHUP", "out.xlsx", 1, "openpyxl.*")],
)
def test_a_signal_to_stop_leaves_no_draft(folder, name, out, cores, begun):
    (folder / out).write_text("old")
    before, number = contents(folder), signal.Signals[name]
    line = f"simulate p.etascope -n 20000 --cores {cores} -o {out}"
    not_ignored = partial(signal.signal, number, signal.SIG_DFL)
    with subprocess.Popen([*ETASCOPE, *line.split()], preexec_fn=not_ignored) as process:
        wait_for(lambda: any(path.stat().st_size for path in folder.glob(begun)), process)
        process.send_signal(number)
    assert process.returncode == -number
    assert contents(folder) == before
