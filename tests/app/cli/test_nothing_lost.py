"""The commands replace only what the user named, and only with a whole result."""

import json
import os
import sys

import pytest

from etascope.formats.project_file import read_project, save_project
from etascope.project.edits.regimens import rename_regimen
from project_folder import command, contents, enter_with_project

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Limits and signals differ elsewhere")
CONTROL_STREAM = """$PROBLEM A line
$INPUT ID TIME DV
$DATA data.csv IGNORE=@
$PRED
Y = THETA(1) + ETA(1) + EPS(1)
$THETA 1
$OMEGA 1
$SIGMA 1
$TABLE ID TIME FILE=table.txt
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    return enter_with_project(tmp_path, monkeypatch)


def assert_refused(folder, line, cause):
    before, result = contents(folder), command(line)
    assert result.exit_code == 1 and cause in result.stderr
    assert contents(folder) == before


def with_another_name():
    save_project(rename_regimen(read_project("p.etascope"), 1, "Other"), "p.etascope")


@pytest.mark.parametrize(
    ("line", "own"),
    [
        ("simulate p.etascope --nonmem -o out.csv", "out.key.csv"),
        ("simulate p.etascope -o out.csv", "out.csv.record.json"),
        ("metrics p.etascope --from 0 --to 12 -o out.csv", "out.csv.record.json"),
        ("export parameters p.etascope -o out.csv", "out.csv.record.json"),
    ],
)
def test_a_side_file_never_replaces_the_users_own(folder, line, own):
    (folder / own).write_text('{"mine": true}')
    assert_refused(folder, line, own)


def test_a_data_sets_own_key_is_replaced_or_removed_with_it(folder):
    command("simulate p.etascope --nonmem -o out.csv")
    with_another_name()
    command("simulate p.etascope --nonmem -o out.csv")
    assert "REGIMEN,2,Other" in (folder / "out.key.csv").read_text()
    command("simulate p.etascope -o out.csv")
    assert not (folder / "out.key.csv").exists()


def test_a_key_that_was_edited_is_the_users(folder):
    command("simulate p.etascope --nonmem -o out.csv")
    (folder / "out.key.csv").write_text("COLUMN,CODE,MEANING\nREGIMEN,1,my words\n")
    assert_refused(folder, "simulate p.etascope --nonmem -o out.csv", "out.key.csv")
    assert "does not describe out.csv" in command("simulate p.etascope -o out.csv").stderr
    assert "my words" in (folder / "out.key.csv").read_text()


def test_a_key_that_serves_another_file_too_is_not_changed(folder):
    for name in ("out.csv", "out.tsv"):
        assert command(f"simulate p.etascope --nonmem -o {name}").exit_code == 0
    with_another_name()
    assert_refused(folder, "simulate p.etascope --nonmem -o out.csv", "out.key.csv")


@pytest.mark.parametrize(
    "line",
    [
        "export rxode2 p.etascope -o link.R",
        "export rxode2 vancomycin -o p.etascope",
        *(f"export rxode2 run.ctl -o {name}" for name in ("run.ctl", "data.csv", "run.lst")),
        "export parameters run.ctl -o data.csv",
        "simulate run.ctl -o table.txt",
        "metrics run.ctl --from 0 --to 1 -o data.csv",
    ],
)
def test_no_output_replaces_an_input_or_a_project(folder, line):
    os.link("p.etascope", "link.R")
    files = {"run.ctl": CONTROL_STREAM, "data.csv": "ID,TIME,DV\n1,0,2\n", "run.lst": "", "table.txt": ""}
    for name, text in files.items():
        (folder / name).write_text(text)
    assert_refused(folder, line, "Choose another name for the result")


@on_linux
def test_only_a_file_is_replaced(folder):
    os.mkfifo("pipe.R")
    assert_refused(folder, "export rxode2 p.etascope -o pipe.R", "not a file")
    assert (folder / "pipe.R").is_fifo()


@pytest.mark.parametrize("seed", [-1, 2**31, 10**30])
def test_a_seed_that_the_record_cannot_hold_is_refused(folder, seed):
    assert_refused(folder, f"simulate p.etascope --seed {seed} -o out.csv", "--seed must be")


def test_the_record_of_the_largest_seed_makes_the_same_data_set(folder):
    command(f"simulate p.etascope --seed {2**31 - 1} -o out.csv")
    record = json.loads((folder / "out.csv.record.json").read_bytes())
    (folder / "again.etascope").write_text(json.dumps(record["project"]))
    command("simulate again.etascope -o again.csv")
    assert (folder / "again.csv").read_bytes() == (folder / "out.csv").read_bytes()
