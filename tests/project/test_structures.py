"""Changing the structure of a project."""

import numpy as np
import pytest

from etascope import EtascopeError, parse_model
from etascope.formats.library.bundled import first_example
from etascope.language.builder.menus import structure_of
from etascope.language.builder.structures import Absorption, Response, Structure, TargetBinding
from etascope.language.edits.residuals import set_residual
from etascope.language.meaning.parameters import set_parameter
from etascope.observation.registry import ERROR_FORMS
from etascope.project.checks import study_of
from etascope.project.document import DoseRow
from etascope.project.edits.model import Route, edit_model, set_structure
from etascope.project.study import SubjectSample
from support import assert_within_peak


def rewritten(project, old, new):
    assert old in project.model
    return project.having(("model",), project.model.replace(old, new))


def typical(project, times):
    study = study_of(project)
    return study.run(study.reference, times, SubjectSample(1, typical=True), output=0)["IPRED"][0]


@pytest.mark.parametrize("absorption", Absorption)
def test_every_absorption_delivers_the_share_f_of_overlapping_doses(absorption):
    project = set_structure(first_example(), Structure(absorption=absorption, lag=True, bioavailability=True))
    row = project.regimens[0].doses[0].model_copy(update={"amount": "100", "interval": "1", "count": "3"})
    times = np.linspace(0, 900, 9001)
    area = np.trapezoid(typical(project.having(("regimens", 0, "doses"), (row,)), times), times)
    assert area == pytest.approx(0.8 * 300 / 0.135, rel=1e-3)


def test_a_response_comes_back_with_its_values_and_its_error():
    turnover = Structure(response=Response.LESS_LOSS)
    project = edit_model(
        set_structure(first_example(), turnover), lambda model: set_parameter(model, "lkout", 0.3)
    )
    project = edit_model(project, lambda model: set_residual(model, 1, ERROR_FORMS["Log-normal"]))
    plain = set_structure(project, Structure())
    assert (project.view.output, plain.view.output, plain.model) == ("response", "", first_example().model)
    assert set_structure(plain, turnover).model == project.model


def test_the_absorption_comes_back_after_an_iv_route():
    project = set_structure(first_example(), Structure(absorption=Absorption.ZERO_ORDER, lag=True))
    infused = set_structure(project, Structure(oral=False), Route.INFUSION)
    assert (infused.regimens[0].doses[0].infusion, "Tk0" in infused.model) == ("1", False)
    back = set_structure(infused, Structure(), Route.ORAL)
    assert (back.model, back.regimens) == (project.model, project.regimens)


def test_a_concentration_without_an_error_stays_an_output_beside_a_response():
    project = edit_model(first_example(), lambda model: set_residual(model, 0, ERROR_FORMS["None"]))
    study = study_of(set_structure(project, Structure(response=Response.DIRECT)))
    run = study.run(study.reference, np.ones(1), SubjectSample(3), output=0)
    assert study.model.unit("cp") == "mg/L" and (run["DV"] == run["cp"]).all()


def test_a_dose_by_number_keeps_its_compartment():
    doses = (DoseRow(time="0", amount="1", route="2", infusion="1"),)
    project = set_structure(first_example(), Structure(2)).having(("regimens", 0, "doses"), doses)
    assert (
        set_structure(project, Structure(2, oral=False), Route.BOLUS).regimens[0].doses[0].route == "central"
    )


def test_a_dose_that_skips_zero_order_absorption_is_pointed_out():
    project = set_structure(
        first_example(), Structure(absorption=Absorption.ZERO_ORDER, bioavailability=True)
    )
    (note,) = study_of(project.having(("regimens", 0, "doses", 0, "infusion"), "")).notes()
    assert "skips the zero-order absorption" in note and "F act on it" in note


def test_a_response_that_the_user_has_changed_is_kept_and_not_written_over():
    project = rewritten(
        set_structure(first_example(), Structure(response=Response.DIRECT)), "E0 + Emax", "E0 - Emax"
    )
    assert structure_of(parse_model(project.model)) == Structure()
    assert "E0 - Emax" in set_structure(project, Structure(3)).model
    with pytest.raises(EtascopeError, match="defines response, as your own lines do"):
        set_structure(project, Structure(response=Response.MORE_LOSS))


def test_fast_binding_tends_to_the_quasi_steady_model():
    full = set_structure(first_example(), Structure(binding=TargetBinding.FULL))
    for name, value in (("lkon", 1000), ("lkoff", 100)):
        full = edit_model(full, lambda model, name=name, value=value: set_parameter(model, name, value))
    times = np.array([2.0, 24, 96, 150])
    steady = set_structure(full, Structure(binding=TargetBinding.QUASI_STEADY))
    assert_within_peak(typical(full, times), typical(steady, times))
