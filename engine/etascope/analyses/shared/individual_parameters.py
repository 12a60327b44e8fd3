"""Each subject's own clearance, volume and the like."""

from etascope.core.arrays import Array
from etascope.expressions.graph import INPUTS
from etascope.language.meaning.parameters import describe_effects, describe_parameters
from etascope.simulation.run import Run


def individual_parameters(run: Run) -> dict[str, Array]:
    """The variables that vary by subject and not with the amounts, at each subject's first row."""
    named = [view.variable for view in describe_parameters(run.model).values()]
    named += [view.variable for view in describe_effects(run.model).values()]
    nodes = {
        name: run.model.variables[name]
        for name in named
        if name and not run.model.variables[name].uses(~INPUTS)
    }
    return dict(zip(nodes, run.at_start(list(nodes.values())), strict=True))
