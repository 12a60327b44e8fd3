"""What a control stream's code means: equations, dose properties and outputs, as expressions."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from etascope.core.arrays import Array
from etascope.dosing import events
from etascope.expressions.as_written import (
    build,
    definition,
    is_variable,
    line_of,
)
from etascope.expressions.graph import ONE, TIME, ZERO, Kind, Node, constant, ordered, symbol, symbols
from etascope.formats.models.nonmem.checks import refuse_leaves, refuse_unset
from etascope.formats.models.nonmem.code import CodeScope, is_protected, statements
from etascope.formats.models.nonmem.compartments import (
    DIFFERENTIAL,
    CompartmentLayout,
    linear_derivatives,
    rests_when_empty,
)
from etascope.formats.models.nonmem.data import ITEMS, InputItem, NonmemData
from etascope.formats.models.nonmem.estimates import Estimates
from etascope.formats.models.nonmem.names import ParameterNames, choose_names, parameter_terms
from etascope.formats.models.nonmem.residual import ResidualTerms, read_residual
from etascope.formats.models.nonmem.stream import ControlStream, ControlStreamError, RecordLine
from etascope.formats.models.row_items import ROW_ID

_PROPERTIES = {"F{}": "f({})", "ALAG{}": "alag({})", "R{}": "rate({})", "D{}": "dur({})", "A_0({})": "{}(0)"}
RESERVED = (*events.ITEMS, "TINF", "IPRED", "PRED", "NA", "TRUE", "FALSE", "NEWIND")
_MAX_OUTPUTS = 8


@dataclass(frozen=True)
class TranslatedOutput:
    compartment: int
    code: int | None  # The value of the item that tells the outputs apart.
    y: Node
    residual: ResidualTerms


@dataclass
class Translation:
    layout: CompartmentLayout
    names: ParameterNames
    variables: list[Node] = field(default_factory=list)
    equations: dict[str, Node] = field(default_factory=dict)  # By their left side.
    outputs: list[TranslatedOutput] = field(default_factory=list)
    at_first_row: set[str] = field(default_factory=set)  # Columns that are read once for each subject.
    rests: bool = True  # Whether nothing happens before the first dose.
    selector: str = ""  # The item besides CMT that tells the outputs apart.
    measured: str = ""  # What $INPUT calls DV.
    row_amount_line: int = 0  # Where the code reads an AMT that may be a later row's than the dose's.
    # Whether Fn or Dn reads AMT, which an ADDL dose would take from a later row.
    reads_own_amount: bool = False

    @property
    def reads_row_time(self) -> bool:
        return any(each.uses(Kind.ROW_TIME) for each in self.equations.values())


def column_name(name: str, layout: CompartmentLayout) -> str:
    """A covariate is renamed where Etascope would take it for an event item."""
    is_item = name in (ITEMS if layout.advan else ("ID", "TIME", "DV", "MDV"))
    return f"{name}_" if not is_item and (name in RESERVED or name.startswith("M_")) else name


def event_ids(data: NonmemData, layout: CompartmentLayout) -> Array:
    """EVID, as NM-TRAN supplies it where the data have none."""
    if not layout.advan:
        return np.zeros(len(data.lines))
    if "EVID" in data.columns:
        return data["EVID"]
    doses = np.any([data[item] != 0 for item in events.DOSE_ITEMS if item in ITEMS], axis=0)
    return np.where(doses, 1.0, 2.0 * (data["MDV"] != 0))


def translate(
    stream: ControlStream,
    layout: CompartmentLayout,
    columns: list[InputItem],
    data: NonmemData | None,
    estimates: Estimates,
    selector: str,
) -> Translation:
    _check_methods(stream, estimates)
    code = {name: statements(stream, name) for name in ("PK", "DES", "ERROR", "PRED")}
    names = choose_names(estimates, [line for lines in code.values() for line in lines])
    if layout.advan and data and "DVID" in data.columns and _reads(code["ERROR"], "DVID"):
        selector = "DVID"
    measured = next((each.synonym for each in columns if each.name == "DV" and each.synonym != "DV"), "")
    result = Translation(layout, names, selector=selector, measured=measured)
    inputs = parameter_terms(estimates, names) | _column_terms(columns, layout)
    table = {column_name(name, layout): data[name] for name in data.columns} if data else {}
    every = np.ones(len(data.lines) if data else 1, dtype=bool)
    states = {f"A({number})": layout.state(number) for number in range(1, len(layout.names) + 1)}
    above_zero = {names.thetas[n] for n, theta in enumerate(estimates.thetas, 1) if theta.value > 0}
    above_zero |= {name for name, cells in table.items() if (cells > 0).all()} | set(names.sds.values())
    pk = CodeScope(inputs, assigned=result.variables, protects=is_protected(stream), positive=above_zero)
    if layout.advan:
        stream.require("PK")
        pk.run(code["PK"])
        _equations(result, stream, pk, states)
        _read_amounts(result, pk, has_addl=bool(data and data["ADDL"].any()))
        refuse_unset(list(result.equations.values()), table, every)
    record = stream.joined("ERROR" if layout.advan else "PRED")
    positive = {names.thetas[n] for n, theta in enumerate(estimates.thetas, 1) if theta.value >= 0}
    sds = {str(number): names.sd(number) for block in estimates.sigma for number in block.numbers}
    kinds: dict[tuple[int, int | None], Array]
    if data is None:
        kinds = {(each, None): every for each in _named_compartments(code["ERROR"], columns, layout)}
    else:
        kinds = _observation_kinds(data, layout, selector)
    for (compartment, value), rows in kinds.items():
        own = inputs | states | _spelled(columns, TIME=TIME)
        if layout.advan:
            own["F"] = _scaled_amount(layout, compartment, pk)
            own |= _spelled(columns, EVID=ZERO, AMT=ZERO) | {"EVID": ZERO}
            written = [compartment] if data is None else np.unique(data["CMT"][rows]).tolist()
            if len(written) == 1:
                own |= _spelled(columns, CMT=constant(written[0]))
        if value is not None:
            own |= _spelled(columns, **{selector: constant(value)})
        suffix = f".{compartment if value is None else value}" if len(kinds) > 1 else ""
        variables: list[Node] = []
        folds = bool(layout.advan or selector)
        scope = CodeScope(
            own, dict(pk.values), variables, folds, suffix, bool(layout.advan), set(), pk.protects, above_zero
        )
        scope.run(code[record.name])
        if (flag := scope.values.get("CALLFL", ZERO)) is not pk.values.get("CALLFL") and definition(
            flag
        ).value == 1:
            raise ControlStreamError(line_of(flag) or record.line, "CALLFL=1 is supported only in $PK.")
        if definition(flag := scope.values.get("F_FLAG", ZERO)).value != 0:
            raise ControlStreamError(
                line_of(flag) or record.line, "F_FLAG makes Y a likelihood: not supported."
            )
        y = scope.values.get("Y", ZERO)
        if data is None and suffix and not y.uses(Kind.RESIDUAL | Kind.UNSUPPORTED):
            continue  # The code gives this compartment no observation.
        if "Y" not in scope.values:
            which = f"CMT {compartment}" if value is None else f"{selector} {value}"
            raise ControlStreamError(
                record.line, f"Y is not assigned for {which}." if suffix else "Y is not assigned."
            )
        refuse_leaves([y])
        refuse_unset([y], table, rows)
        residual = read_residual(y, sds, positive | set(names.sds.values()), line_of(y) or record.line)
        result.outputs.append(TranslatedOutput(compartment, value, y, residual))
        result.variables += variables
    if not result.outputs:
        raise ControlStreamError(
            record.line, "Y has an EPS for none of the compartments that the code names."
        )
    _read_calls(result, pk)
    return result


def _scaled_amount(layout: CompartmentLayout, compartment: int, pk: CodeScope) -> Node:
    scales = [pk.values[name] for name in layout.scales(compartment) if name in pk.values]
    if len(scales) > 1:
        raise ControlStreamError(line_of(scales[1]), "the central compartment has two scales.")
    return build("divide", layout.state(compartment), scales[0] if scales else ONE)


def _reads(lines: list[RecordLine], label: str) -> bool:
    return any(re.search(rf"\b{label}\b", line.code) for line in lines)


def _compared_values(lines: list[RecordLine], column: InputItem) -> set[int]:
    test = rf"\b(?:{column.name}|{column.synonym})\s*(?:\.EQN?\.|\.NEN?\.|==|/=)\s*(\d+)"
    return {int(value) for line in lines for value in re.findall(test, line.code)}


def _named_compartments(
    lines: list[RecordLine], columns: list[InputItem], layout: CompartmentLayout
) -> list[int]:
    """Without data: the default one, and those with which $ERROR compares CMT."""
    named = {layout.observed: None}
    for column in (each for each in columns if each.name == "CMT" and not each.dropped):
        for line in lines:
            for number in sorted(_compared_values([line], column) - {0}):
                if number > len(layout.names):
                    raise ControlStreamError(line.number, "the output compartment is not supported.")
                named[number] = None
    return list(named)


def find_selector(
    stream: ControlStream, layout: CompartmentLayout, columns: list[InputItem], data: NonmemData
) -> str:
    """An item that the code of Y tests, and that tells a subject's observations of one time apart."""
    lines = statements(stream, "ERROR" if layout.advan else "PRED")
    rows = event_ids(data, layout) == 0
    if "TIME" not in data.columns:
        return ""
    together = (np.diff(data["ID"][rows]) == 0) & (np.diff(data["TIME"][rows]) == 0)
    for column in columns:
        if column.dropped or column_name(column.name, layout) in ITEMS or not _compared_values(lines, column):
            continue
        values = data[column.name][rows]
        is_code = len(np.unique(values)) <= _MAX_OUTPUTS and np.isin(values, range(1000)).all()
        if is_code and np.diff(values)[together].any():
            return column.name
    return ""


def _check_methods(stream: ControlStream, estimates: Estimates) -> None:
    for line in stream.lines("ESTIMATION"):
        if re.search(r"(?i)(?<![\w=./])(LIK[A-Z]*|-2LL|-2LOG[A-Z]*)(?![\w.])", line.code):
            raise ControlStreamError(line.number, "Y is a likelihood here, which is not supported.")
    for block in estimates.sigma:
        if np.tril(block.matrix, -1).any():
            raise ControlStreamError(block.line, "correlated residual errors are not supported.")


def _spelled(columns: list[InputItem], **terms: Node) -> dict[str, Node]:
    """Data items under both of their names."""
    return {
        label: terms[each.name]
        for each in columns
        if each.name in terms and not each.dropped
        for label in (each.name, each.synonym)
    }


def _column_terms(columns: list[InputItem], layout: CompartmentLayout) -> dict[str, Node]:
    terms = {}
    for name in (column.name for column in columns if not column.dropped):
        own = column_name(name, layout)
        if name == "ID":
            terms[name] = symbol(Kind.COVARIATE, ROW_ID)
        elif own in ITEMS:
            terms[name] = symbol(
                Kind.UNSUPPORTED, f"a prediction that depends on {name} here is not supported."
            )
        else:
            terms[name] = symbol(Kind.COVARIATE, own)
    if layout.advan:
        terms |= {"TIME": symbol(Kind.ROW_TIME, "t"), "AMT": symbol(Kind.ROW_AMOUNT, "AMT")}
    return _spelled(columns, **terms)


def _equations(result: Translation, stream: ControlStream, pk: CodeScope, states: dict[str, Node]) -> None:
    layout = result.layout
    numbered = dict(enumerate(layout.names, 1))
    known = {f"{array}({number})" for number in numbered for array in ("A_0", "DADT")}
    inputs = {**pk.inputs, **states, "T": TIME}
    des = replace(pk, inputs=inputs, values=dict(pk.values), early=set())
    if layout.advan in DIFFERENTIAL:
        stream.require("DES")
        des.run(statements(stream, "DES"))
        derivatives = [des.values.get(f"DADT({number})", ZERO) for number in numbered]
    else:
        derivatives = linear_derivatives(layout, pk)
    for name, term in des.values.items():
        # A_0(n) belongs in $PK, and DADT(n) in $DES.
        is_misplaced = "(" in name and (name not in known or name.startswith("A_0") != (name in pk.values))
        if is_misplaced or name in ("F", "T", "Y"):
            raise ControlStreamError(line_of(term), f"{name} cannot be assigned here.")
        if term.uses(Kind.RESIDUAL):
            raise ControlStreamError(line_of(term), "an EPS can be used only in $ERROR or $PRED.")
    refuse_leaves(derivatives)
    result.equations |= {f"d/dt({name})": derivatives[number - 1] for number, name in numbered.items()}
    result.rests = rests_when_empty(derivatives) and not known.intersection(pk.values)
    for number, name in numbered.items():
        for theirs, ours in _PROPERTIES.items():
            if value := pk.values.get(theirs.format(number)):
                refuse_leaves([value], allow_amount="A_0" not in theirs)
                result.equations[ours.format(name)] = value


def _read_amounts(result: Translation, pk: CodeScope, *, has_addl: bool) -> None:
    """A lagged or ADDL dose enters between two rows, and $PK is then called with the later one.

    CALLFL=-2 calls it with the dose's own AMT. A rate is always that of the row ahead.
    """

    def amount_line(name: str) -> int:
        uses = ordered([pk.values.get(name, ZERO)])
        return next((line_of(each) for each in uses if each.is_a(Kind.ROW_AMOUNT)), 0)

    has_own_calls = definition(pk.values.get("CALLFL", ZERO)).value == -2
    for number in range(1, len(result.layout.names) + 1):
        at_entry, in_rate = amount_line(f"F{number}") or amount_line(f"D{number}"), amount_line(f"R{number}")
        if has_own_calls and in_rate:
            raise ControlStreamError(in_rate, "with CALLFL=-2, a rate that depends on AMT is not supported.")
        if has_own_calls:
            continue
        is_late = has_addl or definition(pk.values.get(f"ALAG{number}", ZERO)).value != 0
        result.row_amount_line = result.row_amount_line or in_rate or (at_entry if is_late else 0)
        result.reads_own_amount |= bool(at_entry) and not is_late


def _observation_kinds(
    data: NonmemData, layout: CompartmentLayout, selector: str
) -> dict[tuple[int, int | None], Array]:
    """The rows of each output, by compartment and the selector's value."""
    if not (observes := event_ids(data, layout) == 0).any():
        return {(layout.observed, None): np.ones(len(data.lines), dtype=bool)}
    compartments = np.where((data["CMT"] == 0) | (not layout.advan), layout.observed, data["CMT"])
    data.refuse(
        observes & ~np.isin(compartments, range(1, max(len(layout.names), 1) + 1)),
        "only the model's own compartments can be observed; not the output compartment, or a negative CMT.",
    )
    if not selector:
        found = sorted(np.unique(compartments[observes]).tolist(), key=lambda each: each != layout.observed)
        return {(int(each), None): observes & (compartments == each) for each in found}
    kinds: dict[tuple[int, int | None], Array] = {}
    values = np.unique(data[selector][observes])
    if selector == "DVID" and layout.advan:
        numbered = np.isin(data["DVID"], range(1, len(values) + 1))
        data.refuse(
            observes & ~numbered, "DVID must count the outputs from 1, or have another name in $INPUT."
        )
    for value in map(int, values):
        rows = observes & (data[selector] == value)
        data.refuse(rows & (compartments != compartments[rows][0]), f"{selector} {value} has a second CMT.")
        kinds[int(compartments[rows][0]), value] = rows
    return kinds


def _read_calls(result: Translation, pk: CodeScope) -> None:
    """With CALLFL=1, $PK runs on a subject's first row only."""
    if (flag := pk.values.get("CALLFL")) is None or definition(flag).value in (-1, -2):
        return
    if definition(flag).value != 1:
        raise ControlStreamError(line_of(flag), "in $PK, only CALLFL=1, -1 or -2 is supported.")
    result.at_first_row = {each.name for each in symbols(pk.values.values(), Kind.COVARIATE)} - {ROW_ID}
    roots = [*result.equations.values(), *(output.y for output in result.outputs)]
    in_pk = set(filter(is_variable, ordered(pk.values.values())))
    outside_pk = set(roots) - in_pk
    for node in reversed(ordered(roots)):
        if node in outside_pk:
            outside_pk |= set(node.arguments) - in_pk
    shares_item = any(each.is_a(Kind.COVARIATE) and each.name in result.at_first_row for each in outside_pk)
    if shares_item or any(root.uses(Kind.ROW_TIME | Kind.ROW_AMOUNT) for root in roots):
        cause = "with CALLFL=1, $PK cannot use TIME, AMT or an item that other code uses."
        raise ControlStreamError(line_of(flag), cause)
