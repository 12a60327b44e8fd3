"""Changes between random pairs of model structures."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from etascope.formats.library.bundled import first_example
from etascope.language.builder.menus import structure_of
from etascope.language.builder.structures import Structure
from etascope.language.meaning.parameters import describe_parameters
from etascope.project.checks import study_of
from etascope.project.edits.model import set_structure

flags = dict.fromkeys(["oral", "lag", "bioavailability", "metabolite"], st.booleans())
choices = dict.fromkeys(["elimination", "absorption", "binding", "response"], ...)
structures = st.builds(Structure, st.integers(1, 3), **flags, **choices)


@settings(max_examples=12, phases=[Phase.generate])  # Shrinking would take minutes.
@given(structures, structures)
def test_any_structure_becomes_any_other_and_keeps_what_the_user_wrote(first, second):
    project = set_structure(first_example(), first)
    text = project.model.replace("log(8);", "log(12);")
    project = project.having(("model",), text.replace("    cp ~", "    # mine\n    mine <- 2 * cp\n    cp ~"))
    study = study_of(set_structure(project, second))
    model = study.model
    assert structure_of(model) == second and not model.covariates
    assert model.outputs[0].name == "cp"
    assert {each.name for each in model.outputs[1:]} == set(second.outputs())
    views = describe_parameters(model)
    assert [view.title for view in views.values() if not view.output] == second.variables()
    assert (views["lV"].value, model.variance("eta.V")) == pytest.approx((12, 0.25))
    assert "# mine\n    mine <- 2 * cp" in model.text
    (dose,) = study.reference.regimen.series
    assert (
        model.compartment_names[dose.compartment] == second.entry and bool(dose.rate) == second.has_duration
    )
    assert not list(study.notes())
