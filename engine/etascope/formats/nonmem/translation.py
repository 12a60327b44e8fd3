"""What a control stream's code means: equations, dose properties and outputs, as terms."""

import re
from dataclasses import dataclass, field

import numpy as np

from etascope.arrays import Array
from etascope.dosing import events
from etascope.formats.nonmem.checks import refuse_leaves, refuse_unset
from etascope.formats.nonmem.code import Scope, statements
from etascope.formats.nonmem.compartments import DIFFERENTIAL, Layout, linear_derivatives, rests_when_empty
from etascope.formats.nonmem.data import ITEMS, Column, Data
from etascope.formats.nonmem.estimates import Estimates
from etascope.formats.nonmem.names import Names, choose_names, parameter_terms
from etascope.formats.nonmem.residual import Residual, read_residual
from etascope.formats.nonmem.stream import ControlStreamError, Stream
from etascope.formats.nonmem.terms import ONE, ZERO, Leaf, Term, constant, make, walk

_PROPERTIES = {"F{}": "f({})", "ALAG{}": "alag({})", "R{}": "rate({})", "D{}": "dur({})", "A_0({})": "{}(0)"}
RESERVED = (*events.ITEMS, "TINF", "IPRED", "PRED", "NA", "TRUE", "FALSE", "NEWIND")


@dataclass(frozen=True)
class Output:
    compartment: int
    dvid: int | None
    y: Term
    residual: Residual


@dataclass
class Translation:
    layout: Layout
    names: Names
    variables: list[Term] = field(default_factory=list)
    equations: dict[str, Term] = field(default_factory=dict)  # By their left side.
    outputs: list[Output] = field(default_factory=list)
    at_first_row: set[str] = field(default_factory=set)  # Columns that are read once for each subject.
    rests: bool = True  # Whether nothing happens before the first dose.


def column_name(name: str, layout: Layout) -> str:
    """A covariate is renamed where Etascope would take it for an event item."""
    is_item = name in (ITEMS if layout.advan else ("ID", "TIME", "DV", "MDV"))
    return f"{name}_" if not is_item and (name in RESERVED or name.startswith("M_")) else name


def event_ids(data: Data, layout: Layout) -> Array:
    """EVID, as NM-TRAN supplies it where the data have none."""
    if not layout.advan:
        return np.zeros(len(data.lines))
    if "EVID" in data.columns:
        return data["EVID"]
    doses = np.any([data[item] != 0 for item in events.DOSE_ITEMS if item in ITEMS], axis=0)
    return np.where(doses, 1.0, 2.0 * (data["MDV"] != 0))


def translate(
    stream: Stream, layout: Layout, columns: list[Column], data: Data | None, estimates: Estimates
) -> Translation:
    _check_methods(stream, estimates)
    code = {name: statements(stream, name) for name in ("PK", "DES", "ERROR", "PRED")}
    names = choose_names(estimates, [line for lines in code.values() for line in lines])
    result = Translation(layout, names)
    inputs = parameter_terms(estimates, names) | _column_terms(columns, layout)
    table = {column_name(name, layout): data[name] for name in data.columns} if data else {}
    every = np.ones(len(data.lines) if data else 1, dtype=bool)
    states = {f"A({number})": layout.state(number) for number in range(1, len(layout.names) + 1)}
    pk = Scope(inputs, assigned=result.variables)
    if layout.advan:
        stream.joined("PK")
        pk.run(code["PK"])
        _equations(result, stream, pk, states, has_addl=bool(data and data["ADDL"].any()))
        refuse_unset(list(result.equations.values()), table, every)
    record = stream.joined("ERROR" if layout.advan else "PRED")
    positive = {names.thetas[n] for n, theta in enumerate(estimates.thetas, 1) if theta.value >= 0}
    sds = {str(number): names.sd(number) for block in estimates.sigma for number in block.numbers}
    uses_dvid = layout.advan and any(re.search(r"\bDVID\b", line.code) for line in code["ERROR"])
    kinds = _observation_kinds(data, layout, by_dvid=bool(uses_dvid))
    for (compartment, dvid), rows in kinds.items():
        own = inputs | states | _spelled(columns, TIME=Term(Leaf.TIME, text="t"))
        if layout.advan:
            scales = [pk.values[name] for name in layout.scales(compartment) if name in pk.values]
            if len(scales) > 1:
                raise ControlStreamError(scales[1].line, "the central compartment has two scales.")
            own["F"] = make("/", layout.state(compartment), scales[0] if scales else ONE)
            own |= _spelled(columns, EVID=ZERO, AMT=ZERO) | {"EVID": ZERO}
            if data is not None and len(written := np.unique(data["CMT"][rows])) == 1:
                own |= _spelled(columns, CMT=constant(written[0]))
            elif data is None:
                cause = "CMT chooses the output here, so the data file is needed. It was not found."
                own |= _spelled(columns, CMT=Term(Leaf.REFUSED, text=cause))
            if dvid is not None:
                own |= _spelled(columns, DVID=constant(dvid))
        suffix = f".{dvid or compartment}" * (len(kinds) > 1)
        scope = Scope(own, dict(pk.values), result.variables, folds=bool(layout.advan), suffix=suffix)
        scope.run(code[record.name])
        if (flag := scope.values.get("F_FLAG", ZERO)).bare.value != 0:
            raise ControlStreamError(flag.line or record.line, "F_FLAG makes Y a likelihood: not supported.")
        if "Y" not in scope.values:
            raise ControlStreamError(
                record.line, f"Y is not assigned{f' for CMT {compartment}' * bool(suffix)}."
            )
        y = scope.values["Y"]
        refuse_leaves([y], Leaf.AMOUNT)
        refuse_unset([y], table, rows)
        residual = read_residual(y, sds, positive | set(names.sds.values()), y.line or record.line)
        result.outputs.append(Output(compartment, dvid, y, residual))
    _read_calls(result, pk)
    return result


def _check_methods(stream: Stream, estimates: Estimates) -> None:
    for line in stream.lines("ESTIMATION"):
        if re.search(r"(?i)(?<![\w=./])(LIK[A-Z]*|-2LL|-2LOG[A-Z]*)(?![\w.])", line.code):
            raise ControlStreamError(line.number, "Y is a likelihood here, which is not supported.")
    for block in estimates.sigma:
        if np.tril(block.matrix, -1).any():
            raise ControlStreamError(block.line, "correlated residual errors are not supported.")


def _spelled(columns: list[Column], **terms: Term) -> dict[str, Term]:
    """Data items under both of their names."""
    return {
        label: terms[each.name]
        for each in columns
        if each.name in terms and not each.dropped
        for label in (each.name, each.synonym)
    }


def _column_terms(columns: list[Column], layout: Layout) -> dict[str, Term]:
    terms = {}
    for name in (column.name for column in columns if not column.dropped):
        own = column_name(name, layout)
        if own in ITEMS:
            terms[name] = Term(
                Leaf.REFUSED, text=f"a prediction that depends on {name} here is not supported."
            )
        else:
            terms[name] = Term(Leaf.COLUMN, text=own)
    if layout.advan:
        terms |= {"TIME": Term(Leaf.ROW_TIME, text="t"), "AMT": Term(Leaf.AMOUNT, text="AMT")}
    return _spelled(columns, **terms)


def _equations(
    result: Translation, stream: Stream, pk: Scope, states: dict[str, Term], *, has_addl: bool
) -> None:
    layout = result.layout
    numbered = dict(enumerate(layout.names, 1))
    known = {f"{array}({number})" for number in numbered for array in ("A_0", "DADT")}
    des = Scope({**pk.inputs, **states, "T": Term(Leaf.TIME, text="t")}, dict(pk.values), pk.assigned)
    if layout.advan in DIFFERENTIAL:
        stream.joined("DES")
        des.run(statements(stream, "DES"))
        derivatives = [des.values.get(f"DADT({number})", ZERO) for number in numbered]
    else:
        derivatives = linear_derivatives(layout, pk)
    for name, term in des.values.items():
        if name in ("F", "T", "Y"):
            raise ControlStreamError(term.line, f"{name} cannot be assigned here.")
        if "(" in name and (name not in known or name.startswith("A_0") != (name in pk.values)):
            raise ControlStreamError(term.line, f"{name} cannot be assigned here.")
        if Leaf.EPS in term.leaves:
            raise ControlStreamError(term.line, "an EPS can be used only in $ERROR or $PRED.")
    refuse_leaves(derivatives, Leaf.ROW_TIME, Leaf.AMOUNT)
    result.equations |= {f"d/dt({name})": derivatives[number - 1] for number, name in numbered.items()}
    result.rests = rests_when_empty(derivatives) and not known.intersection(pk.values)
    for number, name in numbered.items():
        for theirs, ours in _PROPERTIES.items():
            if value := pk.values.get(theirs.format(number)):
                refuse_leaves([value], Leaf.ROW_TIME, *[Leaf.AMOUNT] * bool(has_addl or "A_0" in theirs))
                result.equations[ours.format(name)] = value


def _observation_kinds(
    data: Data | None, layout: Layout, *, by_dvid: bool
) -> dict[tuple[int, int | None], Array]:
    """The rows of each output, by compartment and DVID."""
    if data is None or not layout.advan or not (observes := event_ids(data, layout) == 0).any():
        return {(layout.observed, None): np.ones(len(data.lines) if data else 1, dtype=bool)}
    compartments = np.where(data["CMT"] == 0, layout.observed, data["CMT"])
    data.refuse(
        observes & ~np.isin(compartments, range(1, len(layout.names) + 1)),
        "only the model's own compartments can be observed; not the output compartment, or a negative CMT.",
    )
    if not by_dvid or "DVID" not in data.columns:
        found = sorted(np.unique(compartments[observes]).tolist(), key=lambda each: each != layout.observed)
        return {(int(each), None): observes & (compartments == each) for each in found}
    kinds: dict[tuple[int, int | None], Array] = {}
    count = len(np.unique(data["DVID"][observes]))
    data.refuse(observes & ~np.isin(data["DVID"], range(1, count + 1)), "DVID must count the outputs from 1.")
    for dvid in range(1, count + 1):
        rows = observes & (data["DVID"] == dvid)
        data.refuse(rows & (compartments != compartments[rows][0]), f"DVID {dvid} has a second CMT.")
        kinds[int(compartments[rows][0]), dvid] = rows
    return kinds


def _read_calls(result: Translation, pk: Scope) -> None:
    """With CALLFL=1, $PK runs on a subject's first row only."""
    if (flag := pk.values.get("CALLFL")) is None or flag.bare.value in (-1, -2):
        return
    if flag.bare.value != 1:
        raise ControlStreamError(flag.line, "in $PK, only CALLFL=1, -1 or -2 is supported.")
    in_pk = walk(pk.values.values())
    result.at_first_row = {term.text for term in in_pk if term.kind is Leaf.COLUMN}
    own = set(in_pk)
    for term in walk([*result.equations.values(), *(output.y for output in result.outputs)]):
        clash = term not in own and any(
            each.kind is Leaf.COLUMN and each.text in result.at_first_row for each in term.arguments
        )
        if clash or term.kind in (Leaf.ROW_TIME, Leaf.AMOUNT):
            cause = "with CALLFL=1, $PK cannot use TIME, AMT or an item that other code uses."
            raise ControlStreamError(flag.line, cause)
