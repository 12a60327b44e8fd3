"""Projects that a released version saved open whole, and give the same answers."""

import json
from pathlib import Path

import numpy as np
import pytest

from asking import question
from etascope import EtascopeError
from etascope.analyses.registry import check
from etascope.analyses.shared.measuring import Measurer
from etascope.formats.project_file import content_of, read_project, save_project
from etascope.project.checks import study_of
from etascope.project.study import SubjectSample

RELEASED = Path(__file__).parents[1] / "released"
VERSION_1 = RELEASED / "version-1"
SAVED = sorted(RELEASED.glob("*/*.etascope"))


def leaves(value, place=()):
    if isinstance(value, dict | list) and value:
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, (*place, key))
    else:
        yield place, value


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_every_saved_value_is_still_there(path, tmp_path):
    project, saved = read_project(path), dict(leaves(json.loads(path.read_text("utf-8"))))
    now = dict(leaves(content_of(project)))
    switches = [place for place in saved if place[-1] in ("reml", "laplace")]  # They became `method`.
    assert not any(map(saved.pop, switches))
    changed = {str(value).casefold() for place, value in saved.items() if now.get(place, "gone") != value}
    assert changed <= {"1", "", "0.7", "0.01", "whole plot", "time until back in range"}
    assert not check(project).problems
    save_project(project, tmp_path / path.name)
    assert read_project(tmp_path / path.name) == project


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_targets_have_the_values_that_the_release_gave(path):
    expected = json.loads((path.parent / "target-values.json").read_text("utf-8"))[path.stem]
    study = study_of(read_project(path))
    values = [
        Measurer(study, SubjectSample()).judged(arm, question("attainment", study.project).targets)[0]
        for arm in study.arms
    ]
    np.testing.assert_allclose(values, expected, rtol=1e-5)


def test_the_whole_plot_becomes_its_times_and_the_unbound_fraction_goes_to_concentrations():
    project = read_project(VERSION_1 / "meropenem.etascope")
    assert project.exposure.window == project.targets.rows[0].window == "0 to 30"
    assert [row.unbound for row in (project.exposure, *project.targets.rows)] == ["0.7", "0.7", "", "0.7"]
    assert not any(row.unbound for row in read_project(VERSION_1 / "warfarin.etascope").targets.rows)


def test_regimens_and_fits_get_ids_and_a_late_dose_its_own_measure():
    late, fitted = (read_project(VERSION_1 / f"{name}.etascope") for name in ("tacrolimus", "theophylline"))
    assert [each.id for each in late.regimens] == [1, 2, 3, 4, 5, 6]
    assert [each.id for each in fitted.fitting.fits] == [1, 2]
    assert late.exposure.measure == "Time to recover"


def test_a_project_with_a_fault_still_opens_and_asks_for_the_plots_times(tmp_path):
    text = (VERSION_1 / "meropenem.etascope").read_text("utf-8").replace('"1 g"', '"one gram"')
    (tmp_path / "a.etascope").write_text(text, "utf-8")
    problems = check(read_project(tmp_path / "a.etascope")).problems
    assert "is not a window" in problems["exposure", "window"].cause


@pytest.mark.parametrize("damage", [{"regimens": 3}, {"regimens": ["a"]}, {"targets": []}, {"version": 0}])
def test_a_damaged_older_project_is_refused_with_a_message(tmp_path, damage):
    content = json.loads((VERSION_1 / "meropenem.etascope").read_text("utf-8")) | damage
    (tmp_path / "a.etascope").write_text(json.dumps(content), "utf-8")
    with pytest.raises(EtascopeError, match="is damaged"):
        read_project(tmp_path / "a.etascope")


@pytest.mark.parametrize(("switch", "method"), [("reml", "REML"), ("laplace", "Laplace")])
def test_a_switch_for_a_method_becomes_its_name(switch, method, tmp_path):
    text = (VERSION_1 / "theophylline.etascope").read_text("utf-8")
    (tmp_path / "a.etascope").write_text(text.replace(f'"{switch}": false', f'"{switch}": true'), "utf-8")
    fitting = read_project(tmp_path / "a.etascope").fitting
    assert fitting.method == fitting.fits[0].result.options.method == method


def test_a_kept_fit_by_an_unknown_method_is_refused(tmp_path):
    text = (VERSION_1 / "theophylline.etascope").read_text("utf-8")
    (tmp_path / "a.etascope").write_text(text.replace('"FOCEI"', '"ITS"'), "utf-8")
    with pytest.raises(EtascopeError, match="ITS is not an estimation method"):
        read_project(tmp_path / "a.etascope")
