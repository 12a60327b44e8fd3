"""Columns that nothing uses may name real people, so they reach an export only when they are asked for."""

import base64
import re

import pandas as pd
import pytest
from click.testing import CliRunner

from etascope.formats.project_file import save_project
from etascope.project.document import (
    CovariateRow,
    DoseRow,
    PopulationEntry,
    Project,
    RegimenEntry,
    StoredTable,
)
from etascope_app.cli import main

WARD = StoredTable(
    source="ward.csv",
    lines=(
        "ID\tNAME\tMRN\tDOB\tWT\tHT\tCRCL\tDIET",
        *(
            f"{90 + n}\tPatient-{n}\t770010{n}\t1950-01-0{n}\t{60 + n}\t{160 + n}\t{70 + n}\tfed"
            for n in range(1, 6)
        ),
    ),
)
MODEL = """function() {
  units <- list(time = "h", dosing = "mg", concentration = "mg/L")
  ini({eta ~ 0.1})
  model({
    k <- CRCL / 700 * exp(eta)
    d/dt(central) <- -k * central
    cp <- central / 30
  })
}"""
PROJECT = Project(
    model=MODEL,
    regimens=(RegimenEntry(doses=(DoseRow(time="0", amount="5 mg/kg", interval="12", count="2"),)),),
    population=PopulationEntry(table=WARD, covariates=(CovariateRow(name="BMI", distribution="BMI"),)),
    sampling="1, 8",
    subjects=12,
)
IDENTIFIER = re.compile(r"Patient-|\b770010\d\b|1950-01")


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Runs a command, and gives the text of all that it wrote, pictures included."""

    def run(line, project=PROJECT):
        save_project(project, "p.etascope")
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        text = "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("out.*"))
        return text + "".join(base64.b64decode(each).decode() for each in re.findall(r'base64,([^"]+)', text))

    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize(
    "line",
    [
        "simulate p.etascope -o out.csv",
        "simulate p.etascope --nonmem -o out.csv",
        "simulate p.etascope --nonmem --events events.csv -o out.csv",
        "metrics p.etascope --from 0 --to 12 -o out.csv",
        *(f"export {what} p.etascope -o out.csv" for what in ("parameters", "exposure", "bands")),
        "report p.etascope -o out.html",
    ],
)
def test_no_export_holds_a_column_that_nothing_uses(export, tmp_path, line):
    (tmp_path / "events.csv").write_text("ID,TIME,AMT,NAME\n1,0,100,Patient-1\n1,1,0,Patient-1\n")
    assert not IDENTIFIER.search(export(line, PROJECT.having(("view", "subject"), 2)))


def test_the_columns_that_are_used_stay_and_the_tables_id_is_not_the_subjects(export):
    for what in ("simulate", "export parameters", "export exposure"):
        export(f"{what} p.etascope -o out.csv")
        frame = pd.read_csv("out.csv")
        assert {"WT", "HT", "BMI", "CRCL"} <= set(frame) and "DIET" not in frame
        assert set(frame.ID) == set(range(1, 13))


@pytest.mark.parametrize(
    ("line", "project"),
    [
        ("simulate p.etascope --keep DIET", PROJECT),
        ("simulate p.etascope --set DIET=fed", PROJECT),
        ("metrics p.etascope --from 0 --to 12 --keep DIET", PROJECT),
        ("simulate p.etascope", PROJECT.having(("export", "keep"), ("DIET",))),
        ("export exposure p.etascope", PROJECT.having(("view", "split"), "DIET")),
    ],
)
def test_a_column_that_is_named_is_written(export, line, project):
    assert not IDENTIFIER.search(export(f"{line} -o out.csv", project))
    assert set(pd.read_csv("out.csv").DIET) == {"fed"}


def test_a_column_that_is_left_out_is_not_in_the_key(export):
    project = PROJECT.having(("export", "keep"), ("NAME", "DIET")).having(("export", "omit"), ("NAME",))
    written = export("simulate p.etascope --nonmem -o out.csv", project)
    assert "DIET,1,fed" in written and not IDENTIFIER.search(written)
