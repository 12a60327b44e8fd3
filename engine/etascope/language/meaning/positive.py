"""The population parameters that must be positive, whether or not the text gives them a lower bound."""

from functools import lru_cache

from etascope.expressions.graph import Kind, Node, ordered, symbols
from etascope.language.meaning.parameters import describe_parameters
from etascope.language.meaning.roles import roles
from etascope.language.model import Model


@lru_cache(maxsize=4)
def positive_parameters(model: Model) -> frozenset[str]:
    """Volumes, flows, dosing parameters such as F and lag, and scales with a unit. Not a slope or an Emax."""
    dosed = [model.compartment_names[model.default_compartment]] if model.compartments else []
    factors = {node for role in roles(model, dosed) for _, node in role.factors}
    for each in model.compartments:
        factors.update(node for node in (each.bioavailability, each.lag, each.rate, each.duration) if node)
    for transit in model.transits:
        factors.update((transit.count, transit.mean_time, transit.bioavailability))
    sizes = {node.name for node in symbols(_sizes(model), Kind.PARAMETER)}
    return frozenset(
        name
        for name, view in describe_parameters(model).items()
        if model.variables[name] in factors
        or (view.variable and model.variables[view.variable] in factors)
        or (view.unit and name in sizes)
    )


def _sizes(model: Model) -> list[Node]:
    """Initial values, divisors, and the arguments of powers, roots and logarithms."""
    nodes = ordered([*model.kinetics, *(output.prediction for output in model.outputs)])
    return [
        *(each.initial for each in model.compartments),
        *(node.arguments[1] for node in nodes if node.operation == "divide"),
        *(node.arguments[0] for node in nodes if node.operation in ("power", "sqrt", "log")),
    ]
