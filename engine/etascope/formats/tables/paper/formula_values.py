"""A tied formula in the model's names and units, with a starting value for each of its covariates."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

from etascope.core.numbers import format_number
from etascope.core.units import is_convertible
from etascope.expressions.graph import Kind, Node, constant, intern, ordered, symbol
from etascope.expressions.writing import write
from etascope.formats.tables.paper.cells import split_off_size
from etascope.formats.tables.paper.effects import Effects
from etascope.formats.tables.paper.estimates import CellError, Estimate
from etascope.formats.tables.paper.formulas import PrintedFormula
from etascope.formats.tables.paper.model import Coefficient, PaperFormula, PaperModel, title_of
from etascope.formats.tables.paper.names import CATEGORIES, COVARIATES
from etascope.formats.tables.paper.printed_formula import shown
from etascope.formats.tables.paper.structure import unit_factor
from etascope.language.reading.expressions import ExpressionReader
from etascope.language.syntax.parser import parse

_ALIKE = ("add", "subtract", "divide", "min", "max", "less", "less_equal", "greater", "greater_equal")
_CONVERSIONS = (0.06, 24, 60, 1000, 1440)


def coefficient_name(row: str, at: int, taken: list[str], owners: list[str]) -> str:
    """A name for the model text, such as theta.CL.GA for θCL,GA, or CL.theta1 for a θ1 whose owner is CL."""
    own = re.search(r"[θβ][\w,-]+", row)
    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"(?i)theta", "", own[0] if own else row))[:4]
    name = ".".join(("theta", *words))
    name = ".".join((*owners, re.sub(r"^theta\.(?=\d+$)", "theta", name)))
    return name if words and name not in taken else f"{name}.row{at + 1}"


def _with(node: Node, replacements: Mapping[Node, Node]) -> Node:
    """Unlike `substitute`, this simplifies nothing, so that the formula stays as it is printed."""
    new = dict(replacements)
    for each in ordered([node]):
        if each not in new:
            new[each] = (
                intern(each.operation, tuple(map(new.__getitem__, each.arguments)))
                if each.arguments
                else each
            )
    return new[node]


def _times(node: Node, factor: float) -> Node:
    return node if math.isclose(factor, 1) else intern("multiply", (node, constant(float(f"{factor:.12g}"))))


def _factors(node: Node) -> list[Node]:
    """Those that multiply, from the left."""
    if node.operation == "multiply":
        return [each for part in node.arguments for each in _factors(part)]
    return _factors(node.arguments[0]) if node.operation == "divide" else [node]


def _in_own_unit(node: Node) -> list[Node]:
    """The parts that may carry the unit of the whole."""
    parts = {"where": slice(1, 3), "divide": slice(1)}.get(node.operation, slice(None))
    if node.operation in ("add", "subtract", "multiply", "divide", "where", "negative"):
        return [each for part in node.arguments[parts] for each in _in_own_unit(part)]
    return [node]


def _base(node: Node) -> Node:
    return node.arguments[0] if node.operation == "power" else node


def _reference(root: Node, covariate: Node) -> str:
    """The number about which the formula centres or scales a covariate."""
    for operation in ("subtract", "divide"):
        for node in ordered([root]):
            if node.operation != operation:
                continue
            first, second = node.arguments
            # In θ × WT/70 the product is divided. In 140 − AGE nothing is centred.
            if second.is_constant and covariate in (
                _factors(first)[-1:] if operation == "divide" else [first]
            ):
                return format_number(second.value) if second.value not in (365, 365.25, 1000) else ""
            if first.is_constant and first.value != 1 and second is covariate and operation == "divide":
                return format_number(first.value)
            if second.is_constant and first.operation in ("min", "max") and covariate in first.arguments:
                return format_number(second.value)
    return ""


def _is_category(root: Node, covariate: Node, name: str) -> bool:
    is_switch = any(
        (node.operation == "power" and node.arguments[1] is covariate)
        or (node.operation in ("equal", "where") and node.arguments[0] is covariate)
        for node in ordered([root])
    )
    return name in CATEGORIES or (is_switch and name not in COVARIATES)


class FormulaValues:
    """Adds formulas to a model. `coefficients` are by the place of their rows."""

    def __init__(self, model: PaperModel, effects: Effects) -> None:
        self._model, self._effects = model, effects
        self.coefficients: dict[int, Coefficient] = {}

    def add(self, formula: PrintedFormula, variable: str, target: str, typical: int | None) -> str:
        """`target` is the parameter's unit in the model, and `typical` the place of its own row."""
        root, title = formula.expression, title_of(variable)
        assert root
        if variable == "Foral":
            raise CellError("name", "An equation of this form for F needs the model text.")
        if broken := [at for at in formula.rows.values() if at not in self.coefficients]:
            raise CellError("name", f"This needs row {broken[0] + 1}. Correct that first.")
        of_row = {symbol(Kind.PARAMETER, name): self.coefficients[at] for name, at in formula.rows.items()}
        covariates = {symbol(Kind.PARAMETER, name): each for name, each in formula.covariates.items()}
        scales = self._of_covariates(root, of_row, covariates, formula.units)
        carriers = {
            node: of_row[node].unit.partition(" per ")[0]
            for node in _in_own_unit(root)
            if node in of_row and node not in scales and _is_like(of_row[node].unit, target)
        }
        own = self.coefficients[typical] if typical is not None else None
        unit = formula.unit or next(iter(carriers.values()), "")
        if target and not unit:
            raise CellError("name", f"Put its unit in the equation, as in {title} ({target}) = …")
        rest, size, stated, power = split_off_size(unit)
        factor = unit_factor(rest, target) if target else 1.0
        for node, each in carriers.items():
            scales[node] = unit_factor(split_off_size(each)[0], rest)
            is_converted = any(part.is_constant and part.value in _CONVERSIONS for part in ordered([root]))
            is_per_size = split_off_size(each)[1:3] == (size, stated) or (
                not size and split_off_size(each)[1] in covariates.values()
            )
            if not is_per_size or (is_converted and not math.isclose(scales[node], 1)):
                raise CellError(
                    "name", f"{of_row[node].label} is in {each}, but this is in {unit}. Use one unit."
                )
        if size and (stated is None) == (size in covariates.values()) and not (formula.unit and not stated):
            is_multiplied = any(covariates.get(_base(node)) == size for node in _in_own_unit(root))
            if stated or not is_multiplied:
                advice = f"Write the whole equation, with {size}, as {title} ({rest}) = …"
                raise CellError("name", f"It is not clear how {unit} follows {size}. {advice}")
            size = ""
        starts = {
            name: self._effects.start(
                name, _reference(root, node), is_category=_is_category(root, node, name)
            )
            for node, name in covariates.items()
        }
        if size and not stated:
            node, per = symbol(Kind.PARAMETER, size), self._effects.to_unit_of(size, COVARIATES[size][1])
            covariates[node] = size
            starts[size] = starts.get(size) or self._effects.start(size, "", is_category=False)
            node = _times(node, 1 / per)
            root = intern(
                "multiply", (root, node if power == 1 else intern("power", (node, constant(power))))
            )
        root = _with(root, {node: _times(node, scale) for node, scale in scales.items()})
        numbers = {node: constant(each.estimate.value) for node, each in of_row.items()}
        value = factor * _value(
            _with(root, numbers | {n: constant(starts[c]) for n, c in covariates.items()})
        )
        where = ", ".join(
            f"{name} = {start:g} {self._model.covariate_units.get(name, '')}".strip()
            for name, start in starts.items()
        )
        if not 0 < value < math.inf and not self._effects.is_waiting:
            raise CellError(
                "name", f"This makes {title} {value:.4g}{f' at {where}' * bool(where)}. Check it."
            )
        names = dict(covariates)
        read_as = write([root], names | {n: format_number(each.value) for n, each in numbers.items()})[root]
        first = _factors(root)[0]
        count = sum(token == first.name for token in formula.tokens)
        lead = of_row.get(first) if count == 1 and first in of_row else None
        is_factor = lead is not None and lead is own and lead.estimate.value > 0 and (stated or not size)
        is_factor = is_factor and first in carriers and split_off_size(carriers[first])[1] == size
        self._model.values[variable] = Estimate(value if 0 < value < math.inf else 1.0)
        if is_factor and own:
            self._model.values[variable] = replace(own.estimate, value=own.estimate.value * factor)
            del of_row[first]
            names[first] = "{typical}"
        else:
            root = _times(root, factor)
        names |= {node: each.name for node, each in of_row.items()}
        self._model.formulas[variable] = PaperFormula(
            write([root], names)[root], tuple(dict.fromkeys(of_row.values())), starts
        )
        result = f"{format_number(value, 4)} {target}".strip()
        read_as = shown(read_as).replace("+ −", "− ").replace("log(", "ln(")
        return (
            f"{title}{f' ({rest})' * bool(rest)} = {read_as}, which is {result}{f' at {where}' * bool(where)}"
        )

    def _of_covariates(
        self,
        root: Node,
        of_row: Mapping[Node, Coefficient],
        covariates: Mapping[Node, str],
        units: Mapping[str, str],
    ) -> dict[Node, float]:
        """Factors for the numbers, such as TM50, that are values of a covariate in a unit of their own."""
        for node, name in covariates.items():
            self._effects.take_unit(name, units.get(node.name, ""))
        scales = {}
        for node in ordered([root]):
            pair = list(map(_base, node.arguments)) if node.operation in _ALIKE else []
            for first, second in zip(pair, reversed(pair), strict=True):
                unit = of_row[second].unit if first in covariates and second in of_row else ""
                if unit and (node.operation != "divide" or first is pair[0] or is_convertible(unit, "h")):
                    scales[second] = self._effects.to_unit_of(covariates[first], unit)
        return scales


def _is_like(unit: str, target: str) -> bool:
    rest = split_off_size(unit.partition(" per ")[0])[0]
    try:
        return bool(target and unit_factor(rest, target))
    except CellError:
        return False


def _value(node: Node) -> float:
    """Of an expression of numbers alone, as the model language reads it."""
    if not all(math.isfinite(each.value) for each in ordered([node]) if each.is_constant):
        return math.nan
    return ExpressionReader().read(parse(write([node], {})[node])).value
