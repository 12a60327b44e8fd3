"""The statement that turns a population parameter into a subject's own, where effects are attached."""

from etascope.errors import Span
from etascope.language.model import Model
from etascope.language.parameters import Scale, describe_parameters, scale_at
from etascope.language.text import assignment_of, changed, lines_before, unused_name, uses, with_ini


def individual(model: Model, parameter: str, *, in_place: bool = False) -> tuple[Model, str]:
    """A model in which one statement gives this parameter's natural value, and the parameter's name there.

    An effect that goes `in_place`, beside the name itself, can use any statement on a log or logit scale.
    """
    model = with_ini(model)
    view, found = describe_parameters(model)[parameter], list(uses(model, parameter))
    if len(found) == 1 and assignment_of(found[0]):
        gives_natural_value = view.variable and scale_at(found[0]) is view.scale
        if gives_natural_value or (in_place and view.scale is not Scale.LINEAR):
            return model, parameter
    return _with_statement(model, parameter, view.scale)


def _with_statement(model: Model, parameter: str, scale: Scale) -> tuple[Model, str]:
    """The parameter gets a new name, and the equations work out the old one from it."""
    output = model.outputs[0]
    # Without an error line, the last name that `<-` assigns would take a compartment's place as the output.
    assign = "~" if output.statement is None and output.name in model.compartment_names else "<-"
    if scale is Scale.LINEAR:
        typical = unused_name(model, f"tv{parameter}")
        lines = [f"{parameter} {assign} {typical}"]
    else:
        natural = unused_name(model, f"{parameter}.natural")
        typical = unused_name(model, f"{scale}.{natural}")
        inverse = "exp" if scale is Scale.LOG else "expit"
        lines = [f"{natural} {assign} {inverse}({typical})", f"{parameter} {assign} {scale}({natural})"]
    declaration, first = model.parameters[parameter].statement, model.equations.statements[0].span
    rename = Span(declaration.start, declaration.start + len(parameter), declaration.line), typical
    return changed(model, rename, lines_before(model.text, first, lines)), typical
