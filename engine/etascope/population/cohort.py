"""The subjects of one simulation, with a value for every name that the model reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from etascope.arrays import Array
from etascope.dosing.events import Events
from etascope.dosing.inputs import Inputs, Stepwise
from etascope.errors import EtascopeError, ModelError
from etascope.language.graph import Kind, Node, symbol
from etascope.language.model import Covariate, Model
from etascope.numbers import parse_number
from etascope.population.columns import Column, matches, table_column
from etascope.population.correlation import check_correlations
from etascope.population.draws import label_keys
from etascope.population.effects import Reading, draw_block, readings


@dataclass(frozen=True, eq=False)
class Cohort:
    keys: Array  # Whose draws each subject has.
    designs: Array  # Whose rows in the table each subject follows.
    covariates: dict[str, Column]  # Also the columns of levels.
    parameters: dict[str, Column]
    effects: dict[str, Column]
    backward: frozenset[str]  # The columns that are carried backward.
    notes: tuple[str, ...] = field(default=())

    def inputs(self, model: Model) -> Inputs:
        fixed: dict[Node, Array] = {}
        stepwise: dict[Node, Stepwise] = {}

        def bind(node: Node, column: Column, values: Array) -> None:
            if column.level is None:
                fixed[node] = values[0]
            else:
                stepwise[node] = Stepwise(values, column.level, node.name in self.backward)

        for kind, columns in ((Kind.PARAMETER, self.parameters), (Kind.EFFECT, self.effects)):
            for name, column in columns.items():
                bind(symbol(kind, name), column, column.values)
        for name, covariate in model.covariates.items():
            column = self.covariates[name]
            if not covariate.categories:
                bind(symbol(Kind.COVARIATE, name), column, column.values)
            for category in covariate.categories:
                bind(symbol(Kind.COVARIATE, name, category), column, matches(column, category))
        return Inputs(fixed, stepwise)


def subject_keys(events: Events, count: int) -> Array:
    return (
        np.arange(1, count + 1, dtype=np.uint64)
        if events.is_design and (count > 1 or not events.ids)
        else label_keys(events.ids)
    )


def gather_cohort(
    model: Model,
    events: Events,
    keys: Array,
    *,
    seed: int,
    given: Mapping[str, Column],
    otherwise: Mapping[str, Column],
    levels: Mapping[str, Reading],
    backward: bool,
    typical: bool,
) -> Cohort:
    """A value comes from `given`, or else from the table's column, or else from `otherwise` or the text."""
    check_correlations(model)
    in_force = readings(model, levels)
    notes = [reading.describe(level) for level, reading in in_force.items()]
    carried_back: set[str] = set()

    def find(name: str, *, any_case: bool) -> Column | None:
        if name in given:
            return given[name]
        heading = events.find(name) if any_case else name if name in events.columns else None
        if heading is None:
            return otherwise.get(name)
        if not any_case:
            notes.append(f"{name} is taken from the table's column of that name.")
        steps_back = backward and in_force.get(name) is not Reading.OCCASION
        carried_back.update([name] if steps_back else [])
        return table_column(events, heading, backward=steps_back)

    covariates = dict(otherwise)
    for name, covariate in model.covariates.items():
        column = find(name, any_case=True)
        if column is None:
            cause = f"{name} is not defined.{covariate.hint} If it is a covariate, give it a value."
            raise ModelError(cause, covariate.first_use)
        covariates[name] = column if covariate.categories else _numeric(name, column, events)
        notes += _check_categories(covariate, column)
    parameters = {
        name: _numeric(name, find(name, any_case=False) or Column.constant(parameter.value), events)
        for name, parameter in model.parameters.items()
    }
    effects: dict[str, Column] = {}
    for block in model.blocks:
        column = find(block.level, any_case=True) if block.level else None
        if column:
            covariates[block.level] = column
        if typical:
            effects |= dict.fromkeys(block.names, Column.constant(0.0))
            continue
        if block.level and column is None:
            cause = f"{block.names[0]} varies by {block.level}, but nothing gives {block.level} a value."
            raise ModelError(cause, block.statements[0])
        drawn = draw_block(block, seed, keys, events, (column, in_force[block.level]) if column else None)
        carried_back.update(block.names if block.level in carried_back else [])
        effects |= {
            name: _numeric(name, find(name, any_case=False) or drawn[name], events) for name in block.names
        }
    designs = np.zeros(len(keys), dtype=np.intp) if events.is_design else np.arange(len(keys))
    return Cohort(keys, designs, covariates, parameters, effects, frozenset(carried_back), tuple(notes))


def _numeric(name: str, column: Column, events: Events) -> Column:
    if not column.is_text:
        return column
    labels, codes = column.labels()
    numbers = []
    for code, label in enumerate(labels):
        try:
            numbers.append(parse_number(label))
        except EtascopeError as error:
            cause = f"the model uses {name} as a number. {error}"
            if column.level is not None:
                events.refuse(codes[column.level, 0] == code, cause)
            raise EtascopeError(cause[0].upper() + cause[1:]) from None
    return Column(np.array(numbers)[codes], column.level)


def _check_categories(covariate: Covariate, column: Column) -> list[str]:
    if not covariate.categories or any(matches(column, text).any() for text in covariate.categories):
        return []
    compared = " and ".join(f'"{text}"' for text in covariate.categories)
    if not column.is_text and not all(text.isdecimal() for text in covariate.categories):
        raise ModelError(
            f"{covariate.name} is compared with {compared}, but its values are numbers.", covariate.first_use
        )
    return [
        f"{covariate.name} is compared with {compared}, which no subject has (found: "
        f"{', '.join(column.labels()[0][:5])})."
    ]
