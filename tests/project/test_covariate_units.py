"""Covariates in any unit give the same subjects, and edits of their list leave a project that works."""

from itertools import permutations

import numpy as np
import pytest

from etascope.language.edits.covariates import EffectForm
from etascope.language.edits.units import declare_unit
from etascope.language.reading.reader import parse_model
from etascope.project.checks import read_study, study_of
from etascope.project.document import CovariateRow, DoseRow, StepRow, StoredTable
from etascope.project.edits import covariates as edits
from etascope.project.edits.covariate_effects import add_effect_of, possible_forms, usual_reference
from etascope.project.edits.model import project_for
from etascope.project.reading.categories import category_cells
from etascope.project.reading.population_rows import OFFERED_EQUATIONS, covariate_unit, possible_distributions
from etascope.project.study import SubjectSample

POUND = 0.45359237


def project_with(*rows, factor="1", data=""):
    text = (
        f"function() {{\n{data}\nini({{\nlCL <- 1\n}})\n"
        f"model({{\nCL <- exp(lCL) * {factor}\nd/dt(central) <- -CL * central\n}})\n}}"
    )
    return project_for(text).having(edits.ROWS, rows).having(("subjects",), 50)


def drawn(project, name):
    study = study_of(project)
    return study.unsolved_run(study.reference, SubjectSample()).cohort.covariates[name].values.ravel()


def fixed(name, value, unit=""):
    return CovariateRow(name=name, distribution="Fixed", value=str(value), unit=unit)


@pytest.mark.parametrize("kind", ["Fixed", "Normal", "Log-normal (mean)", "Log-normal (median)", "Uniform"])
def test_pounds_and_kilograms_give_the_same_subjects(kind):
    def weights(unit, per_kg):
        cells = {"value": 70 * per_kg, "spread": 12 * per_kg, "low": 55 * per_kg, "high": 90 * per_kg}
        cells |= {"spread": 12} if "median" in kind else {}
        row = CovariateRow(
            name="WT",
            distribution=kind,
            unit=unit,
            **{k: v for k, v in cells.items() if k in edits.cell_titles(kind)},
        )
        project = project_with(row, factor="WT / 70").having(
            ("population", "steps"), (StepRow(name="WT", time="1", value=60 * per_kg),)
        )
        assert covariate_unit(project, parse_model(project.model), "WT") == "kg"
        study = study_of(project)
        return study.sampled(study.reference, SubjectSample()).cohort.covariates["WT"].values

    np.testing.assert_allclose(weights("lb", 1 / POUND), weights("", 1), rtol=1e-12)


def test_an_equation_converts_its_inputs_its_result_and_its_cap():
    inputs = (
        fixed("AGE", 816, "months"),
        fixed("WT", 80 / POUND, "lb"),
        fixed("SCR", 176.8, "umol/L"),
        fixed("SEX", "male"),
    )
    row, in_litres = (
        CovariateRow(name="CRCL", distribution="Cockcroft-Gault"),
        'covariateData <- list(CRCL = "(L/h)")',
    )
    assert drawn(project_with(*inputs, row), "CRCL") == pytest.approx(40)  # (140 - 68) × 80 / (72 × 2)
    assert drawn(project_with(*inputs, row, factor="CRCL", data=in_litres), "CRCL") == pytest.approx(2.4)
    capped = row.model_copy(update={"high": "30", "unit": "mL/min"})
    assert drawn(project_with(*inputs, capped, factor="CRCL", data=in_litres), "CRCL") == pytest.approx(1.8)


def test_an_unusual_unit_waits_until_the_model_states_its_own():
    project = project_with(fixed("SCR", 88.4, "µmol/L"), factor="SCR")
    assert list(read_study(project).problems) == [(*edits.ROWS, 0, "unit")]
    for unit, value in (("mg/dL", 1), ("µmol/L", 88.4), ("mg/L", 10)):
        stated = project.having(("model",), declare_unit(parse_model(project.model), "SCR", unit))
        assert drawn(stated, "SCR") == pytest.approx(value)
    unstated = project_with(fixed("SCR", 88.4), factor="SCR")
    assert drawn(unstated, "SCR") == 88.4 and not covariate_unit(unstated, parse_model(unstated.model), "SCR")


def test_a_new_effect_has_its_reference_in_the_covariates_unit_and_follows_a_change_of_unit():
    project = project_with(fixed("AGE", 6, "months"))
    study = study_of(project)
    reference = usual_reference(study.model, study.reference.population, "AGE", EffectForm.POWER, "months")
    project = add_effect_of(project, "AGE", "CL", EffectForm.POWER, reference)
    assert "(AGE / 480)" in project.model
    assert drawn(project.having(edits.ROWS, (fixed("AGE", 2, "years"),)), "AGE") == 24


def test_every_offered_distribution_and_form_works_after_every_other():
    start = edits.add_usual(project_with(), None, "CRCL")
    model = parse_model(start.model)
    kinds = possible_distributions(start.at((*edits.ROWS, 0)), model)
    for first, second in permutations(kinds, 2):
        project = edits.set_distribution(edits.set_distribution(start, model, 0, first), model, 0, second)
        assert not read_study(project).problems, (first, second)
        if first == "Normal":
            population = study_of(project).reference.population
            for form in possible_forms(population, "CRCL"):
                reference = usual_reference(model, population, "CRCL", form)
                if reference.value:
                    assert study_of(add_effect_of(project, "CRCL", "CL", form, reference))


@pytest.mark.parametrize("equation", OFFERED_EQUATIONS)
def test_an_equation_adds_only_the_inputs_that_are_missing(equation):
    project = edits.add_calculated(project_with(fixed("BW", 61)), None, equation)
    rows = project.population.covariates
    assert rows[0] == fixed("BW", 61) and "WT" not in [row.name for row in rows]
    assert (drawn(project, rows[1].name) > 0).all()


def test_a_table_stands_in_for_a_typed_row_which_is_kept():
    table = StoredTable(source="people", lines=("WT", "50"))
    assert (
        drawn(project_with(fixed("WT", 70), factor="WT").having(("population", "table"), table), "WT") == 50
    ).all()


def test_categories_are_read_back_as_they_were_typed():
    cells = [("ECOG 1", ""), ("", "5"), ("a, b", "1,5"), ("*1/*3", "many"), ("1:1", "-2"), ("x: y", "3")]
    assert category_cells(edits.join_categories(cells)) == cells
    assert category_cells("1:1 50, 0: 39, male 5%") == [("1:1", "50"), ("0", "39"), ("male", "5")]


@pytest.mark.parametrize("model_unit", ["kg", "g", "lb"])
def test_a_dose_per_kg_is_the_same_in_whatever_unit_the_model_reads_weight(model_unit):
    data = f'units <- list(time = "h", dosing = "mg")\ncovariateData <- list(WT = "Weight ({model_unit})")'
    project = project_with(fixed("WT", 3.2, "kg"), factor="WT^0", data=data)
    project = project.having(("regimens", 0, "doses"), (DoseRow(time="0", amount="15 mg/kg"),))
    study = study_of(project)
    amounts = study.run(study.reference, np.zeros(1), SubjectSample())["central"]
    assert amounts[:, -1] == pytest.approx(48)


@pytest.mark.parametrize("kind", ["Fixed", "Normal", "Log-normal (median)"])
def test_a_number_may_bring_its_own_unit(kind):
    def weights(value, spread):
        spread = {"Fixed": "", "Normal": spread}.get(kind, "20")
        return drawn(
            project_with(CovariateRow(name="WT", distribution=kind, value=value, spread=spread)), "WT"
        )

    np.testing.assert_allclose(weights("2170 g", "300 g"), weights("2.17", "0.3"))


def test_another_distribution_keeps_a_value_that_has_its_own_unit():
    changed = edits.set_distribution(project_with(fixed("WT", "2170 g")), None, 0, "Normal")
    assert changed.population.covariates[0].value == "2.17"


def test_a_value_that_no_person_has_is_pointed_out():
    def notes(value, unit):
        return [each for each in study_of(project_with(fixed("WT", value, unit))).notes() if "person" in each]

    assert notes(2170, "kg") == ["WT of 2170 kg is not a person's. Check its unit."]
    assert not notes(2170, "g") and not notes(0.6, "kg") and not notes(500, "lb")


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ("Carbamazepine 25, None 50, Valproate 25", "None"),
        ("2 30, 0 10, 1 60", "0"),
        ("female 50, male 50", ""),
    ],
)
def test_a_reference_category_is_assumed_only_where_its_name_says_so(shares, expected):
    study = study_of(project_with(CovariateRow(name="GROUP", distribution="Categorical", value=shares)))
    found = usual_reference(study.model, study.reference.population, "GROUP", EffectForm.CATEGORICAL)
    assert found.value == expected
