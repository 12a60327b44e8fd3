"""A measure is one definition and its entry in `METRICS`. This one then appears everywhere."""

import pandas as pd
import pytest
from click.testing import CliRunner

import etascope
from etascope.formats.project_file import save_project
from etascope.project.document import Project
from etascope_app.cli import main

# For boluses in one compartment, (Cmax - Cmin) / Cavg is the rate constant times the interval.
PROJECT = Project.model_validate(
    {
        "model": "d/dt(central) = -0.05 * central\ncp = central / 10",
        "subjects": 2,
        "regimens": [{"doses": [{"time": 0, "amount": 100, "interval": 12, "count": 2}]}],
        "exposure": {"measure": "% fluctuation", "window": "Steady state"},
        "targets": {"rows": [{"measure": "% fluctuation", "window": "Steady state", "high": "61%"}]},
    }
)


def test_it_has_its_closed_form_in_python_the_commands_and_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_project(PROJECT, "a.etascope")
    first = etascope.ask(etascope.read_project("a.etascope"), "exposure").tables[0].to_frame().iloc[0]
    assert (first.Measure, first.Median) == ("% fluctuation", 60)
    assert etascope.ask(PROJECT, "attainment").tables[0].to_frame()["Within %"].item() == 100
    said = [
        CliRunner().invoke(main, command.split(), catch_exceptions=False).output
        for command in (
            "ask exposure a.etascope",
            "export exposure a.etascope -o a.csv",
            "report a.etascope -o a.html",
        )
    ]
    sentence = "% fluctuation of true cp, 12 at steady state; 2 simulated subjects; on 100 every 12."
    assert sentence in said[0] and sentence in (tmp_path / "a.html").read_text("utf-8")
    assert pd.read_csv("a.csv")["% fluctuation"].tolist() == pytest.approx([60, 60])
