"""A folder with a project in it, for tests of what the commands do to files."""

from click.testing import CliRunner

from etascope.formats.library.bundled import first_example
from etascope.formats.project_file import save_project
from etascope.project.edits.regimens import duplicate_regimen
from etascope_app.cli import main


def enter_with_project(folder, monkeypatch):
    """Work beside a project with two regimens, whose names need a key in a data set for NONMEM."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TMPDIR", str(folder))
    save_project(duplicate_regimen(first_example().having(("subjects",), 30), 0), "p.etascope")
    return folder


def command(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
