"""Reads the model block. Its statements are run on symbols, so each variable becomes one expression."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from etascope.core.errors import ModelError, Span, suggest
from etascope.expressions.functions import CONSTANTS
from etascope.expressions.graph import (
    ONE,
    TIME,
    UNDEFINED,
    ZERO,
    Kind,
    Node,
    apply,
    as_number,
    ordered,
    substitute,
    symbol,
    symbols,
    where,
)
from etascope.expressions.operations import TRUTH_VALUED
from etascope.language.model import (
    DOSE_AMOUNT,
    Compartment,
    ConditionalVariable,
    Covariate,
    Output,
    Transit,
    history,
)
from etascope.language.reading.expressions import ExpressionReader, bind_arguments
from etascope.language.reading.kept_values import can_lapse
from etascope.language.reading.lincmt import LinearLayout, find_layout
from etascope.language.reading.outputs import is_error_line, read_output
from etascope.language.syntax.tree import Binary, Block, Call, If, Name, Number, Syntax, ungroup, walk

MAX_COMPARTMENTS = 100

TIME_NAMES = ("t", "time", "TIME", "Time")
_PROPERTIES = {
    "d/dt": "derivative",
    "f": "bioavailability",
    "F": "bioavailability",
    "alag": "lag",
    "lag": "lag",
    "rate": "rate",
    "dur": "duration",
}
_UNSET = {"derivative": ZERO, "initial": ZERO, "bioavailability": ONE, "lag": ZERO, "assigned": ZERO}
_DOSE_PROPERTIES = ("bioavailability", "lag", "rate", "duration")
_HISTORY = {
    "tad": "last_time",
    "tad0": "last_time",
    "tlast": "last_time",
    "tlast0": "last_time",
    "tfirst0": "first_time",
    "tafd": "first_time",
    "tafd0": "first_time",
    "tfirst": "first_time",
    "podo": "last_amount",
    "podo0": "last_amount",
    "dose": "last_amount",
    "dose0": "last_amount",
    "dosenum": "count",
}
# Stands for linCmt() until the end, since its parameters may be assigned after it is used.
_LINEAR_CONCENTRATION = symbol(Kind.STATE, "linCmt()")

# ("variable", name); ("assigned", name) for the condition under which that variable has a value; or a field
# of Compartment and the compartment's name.
_Target = tuple[str, str]


@dataclass(frozen=True)
class Equations:
    compartments: tuple[Compartment, ...]
    transits: tuple[Transit, ...]
    variables: dict[str, Node]
    outputs: tuple[Output, ...]
    covariates: dict[str, Covariate]
    tested_variables: tuple[ConditionalVariable, ...]


def read_equations(block: Block, declared: dict[str, Node], skipped: Iterable[Syntax] = ()) -> Equations:
    """`declared` holds the parameters and random effects; `skipped`, the statements that declared them."""
    return _Reader(block, declared).run({id(statement) for statement in skipped})


def _for_this_dose(nodes: list[Node], compartment: str) -> list[Node]:
    """In f(), alag(), rate(), dur() and transit(), podo() is the amount of the dose being given."""
    return substitute(nodes, {history("last_amount", place): DOSE_AMOUNT for place in ("", compartment)})


def _is_amount(name: str) -> bool:
    return name.casefold() == "amt"


def _depends_on_the_past(nodes: list[Node]) -> bool:
    return any(each is not DOSE_AMOUNT for each in symbols(nodes, Kind.STATE | Kind.HISTORY | Kind.PULSE))


class _Reader(ExpressionReader):
    def __init__(self, block: Block, declared: dict[str, Node]) -> None:
        self._block, self._declared = block, declared
        self._values: dict[_Target, Node] = {}
        self._places: dict[_Target, Span] = {}
        self._covariates: dict[str, Covariate] = {}
        self._transits: list[Transit] = []
        self._error_lines: list[tuple[Binary, dict[_Target, Node]]] = []  # With the values above them.
        # The values read so far that rxode2 may keep from an earlier row: each one's name, and the
        # condition under which it is assigned.
        self._conditional: dict[Node, tuple[str, Node]] = {}
        self._tested: dict[Node, ConditionalVariable] = {}
        self._compartment = self._last_assigned = ""
        self._assigned: dict[str, Span] = {}
        self._layout: LinearLayout | None = None
        self._at_linear: dict[_Target, Node] = {}
        self._states = self._find_compartments()

    def _find_compartments(self) -> list[str]:
        """Find the compartments first: an equation may use one that is declared further down."""
        states: dict[str, Span] = {}
        solved: set[str] = set()
        linear: list[Call] = []
        for node, _ in walk(self._block):
            match node:
                case Binary(operator="<-" | "~", left=Call(function="d/dt", arguments=(Name(name=name),))):
                    states.setdefault(name, node.span)
                    solved.add(name)
                case Call(function="cmt", arguments=(Name(name=name),)):
                    states.setdefault(name, node.span)
                case Binary(operator="<-" | "~", left=Name(name=name)):
                    self._assigned.setdefault(name, node.span)
                case Call(function="linCmt"):
                    linear.append(node)
        # cmt() may also just give an output a number.
        names = [name for name in states if name in solved or name not in self._assigned]
        if linear:
            self._layout = find_layout(self._linear_names(linear), linear[0].span)
            implied = self._layout.dosed + self._layout.peripheral
            for name in solved.intersection(implied):
                raise ModelError(f"linCmt() already defines the compartment {name}.", states[name])
            names = (
                self._layout.dosed + [name for name in names if name not in implied] + self._layout.peripheral
            )
        for name in names:
            if name in self._declared or name in TIME_NAMES:
                span = states.get(name) or linear[0].span
                cause = (
                    f"{name} cannot be a compartment: the name is in use. For a start value, write {name}(0)."
                )
                raise ModelError(cause, span)
        if len(names) > MAX_COMPARTMENTS:
            raise ModelError(f"A model may have at most {MAX_COMPARTMENTS} compartments.", self._block.span)
        return names

    def _linear_names(self, calls: list[Call]) -> list[str]:
        named: dict[str, None] = {}
        for argument in (argument for call in calls for argument in call.arguments):
            if not isinstance(argument, Name):
                raise ModelError("linCmt() takes only the names of its parameters.", argument.span)
            named[argument.name] = None
        # `CL <- cl * exp(eta)` means the individual's CL, not the parameter cl.
        assigned = {name.casefold() for name in self._assigned}
        parameters = [name for name in self._declared if name.casefold() not in assigned]
        return list(named) or [*self._assigned, *parameters]

    def run(self, skipped: set[int]) -> Equations:
        for statement in self._block.statements:
            if is_error_line(statement, self._is_defined):
                assert isinstance(statement, Binary)
                self._error_lines.append((statement, dict(self._values)))
            elif id(statement) not in skipped:
                self._execute(statement)
                if self._layout and any(
                    isinstance(node, Call) and node.function == "linCmt" for node, _ in walk(statement)
                ):
                    self._at_linear = dict(self._values)
        outputs = self._outputs()
        if self._layout:
            outputs = self._resolve_linear(self._layout, outputs)
        variables = {
            name: symbol(Kind.COVARIATE, name) for name, c in self._covariates.items() if not c.categories
        }
        variables |= self._declared | {name: symbol(Kind.STATE, name) for name in self._states}
        variables |= {name: value for (role, name), value in self._values.items() if role == "variable"}
        variables |= {output.name: output.prediction for output in outputs if output.name not in variables}
        compartments = tuple(self._finished(name) for name in self._states)
        self._check_amounts(compartments, outputs)
        tested = tuple(self._tested.values())
        return Equations(compartments, tuple(self._transits), variables, outputs, self._covariates, tested)

    def _check_amounts(self, compartments: tuple[Compartment, ...], outputs: tuple[Output, ...]) -> None:
        """In rxode2, amt has a value only on a dose's row, so only that dose's properties may use it."""
        written = [value for (role, _), value in self._values.items() if role in _DOSE_PROPERTIES]
        passing = [
            node for each in self._transits for node in (each.count, each.mean_time, each.bioavailability)
        ]
        shaping = set(ordered([*written, *passing]))
        others = [
            value for (role, _), value in self._values.items() if role == "variable" and value not in shaping
        ]
        others += [each.derivative for each in compartments]
        others += [node for each in outputs for node in (each.prediction, *each.arguments)]
        if DOSE_AMOUNT in symbols(others, Kind.HISTORY):
            cause = (
                "amt has a value only on a dose's own row, so it can stand only in f(), alag(), rate(), "
                "dur() and transit(). Write tad() for the time since the last dose, tlast() for its time, "
                "and podo() for its amount."
            )
            uses = (node for node, _ in walk(self._block) if isinstance(node, Name) and _is_amount(node.name))
            raise ModelError(cause, next(uses, self._block).span)

    def _outputs(self) -> tuple[Output, ...]:
        outputs: dict[str, Output] = {}
        final = self._values
        for line, above in self._error_lines:
            # A later assignment does not change what an error line has read.
            self._values = final | above
            output = read_output(line, self.read, self._is_defined)
            self._values = final
            for node in (output.prediction, *output.arguments):
                self._check_tests(node, line.span)
            if output.name in outputs:
                raise ModelError(f"{output.name} already has an error line.", line.span)
            outputs[output.name] = output
        if outputs:
            return tuple(outputs.values())
        if not self._last_assigned and not self._states:
            raise ModelError("The model calculates nothing.", self._block.span)
        name = self._last_assigned or ("central" if "central" in self._states else self._states[-1])
        return (Output(name, self.name(Name(self._block.span, name))),)

    def _resolve_linear(self, layout: LinearLayout, outputs: tuple[Output, ...]) -> tuple[Output, ...]:
        concentration, derivatives = layout.equations(
            lambda name: self._at_linear.get(("variable", name)) or self.name(Name(layout.span, name))
        )
        if _LINEAR_CONCENTRATION in symbols([concentration], Kind.STATE):
            raise ModelError("The volume of linCmt() cannot depend on linCmt().", layout.span)
        self._values |= {("derivative", name): value for name, value in derivatives.items()}
        meaning = {_LINEAR_CONCENTRATION: concentration}
        self._values = dict(zip(self._values, substitute(list(self._values.values()), meaning), strict=True))
        resolved = []
        for output in outputs:
            prediction, *arguments = substitute([output.prediction, *output.arguments], meaning)
            resolved.append(replace(output, prediction=prediction, arguments=tuple(arguments)))
        return tuple(resolved)

    def _finished(self, name: str) -> Compartment:
        fields = {role: value for (role, owner), value in self._values.items() if owner == name}
        for role in fields.keys() - {"derivative"}:
            if role != "initial":
                (fields[role],) = _for_this_dose([fields[role]], name)
            if _depends_on_the_past([fields[role]]):
                what = "initial value" if role == "initial" else role
                cause = f"The {what} of {name} cannot depend on a compartment or on earlier doses."
                raise ModelError(cause, self._places[role, name])
        return Compartment(name, **fields)

    def _is_defined(self, name: str) -> bool:
        return ("variable", name) in self._values or name in self._states or name in self._declared

    def _execute(self, statement: Syntax) -> None:
        match statement:
            case Block():
                for inner in statement.statements:
                    self._execute(inner)
            case If():
                self._branch(statement)
            case Binary() if is_error_line(statement, self._is_defined):
                raise ModelError("An error line cannot stand inside if or else.", statement.span)
            case Binary(operator="<-" | "~"):
                self._assign(statement)
            case Call(function="cmt", arguments=(Name(),)):
                pass  # It only fixes the order, which _find_compartments has read.
            case Call(function="param" | "params") if all(isinstance(a, Name) for a in statement.arguments):
                for argument in statement.arguments:
                    self.read(argument)
            case Call():
                raise ModelError(f"The statement {statement.function}() is not supported.", statement.span)
            case _:
                cause = (
                    "This line assigns nothing. If it continues the line above, "
                    "end that one with the operator."
                )
                raise ModelError(cause, statement.span)

    def _branch(self, statement: If) -> None:
        test, before = self.read(statement.test), self._values
        self._check_tests(apply("not", test), statement.test.span)
        self._values = dict(before)
        self._execute(statement.then)
        then, self._values = self._values, dict(before)
        if statement.otherwise:
            self._execute(statement.otherwise)
        otherwise, self._values = self._values, {}
        for target in then | otherwise:
            role, name = target
            unset = self._declared.get(name, UNDEFINED) if role == "variable" else _UNSET.get(role, UNDEFINED)
            first, second = then.get(target, unset), otherwise.get(target, unset)
            self._values[target] = first if first is second else where(test, first, second)

    def _check_tests(self, value: Node, span: Span) -> None:
        """A variable without a value is NaN. That shows in a result, but a test would hide it.

        If time alone can leave it without one, the model is refused. If that takes a changing covariate, the
        test is recorded, and a run in which it happens is refused.
        """
        if not self._conditional:
            return
        nodes = ordered([value])
        tests = [node for node in nodes if node.operation in TRUTH_VALUED]
        tests += [node.arguments[0] for node in nodes if node.operation == "where"]
        for node in ordered(tests):
            if node not in self._conditional or node in self._tested:
                continue
            name, is_assigned = self._conditional[node]
            if can_lapse(is_assigned):
                cause = (
                    f"This tests {name}, which no branch assigns at some times. rxode2 would keep its value "
                    f"from an earlier row, which is not supported. Give {name} a value above its if."
                )
                raise ModelError(cause, span)
            self._tested[node] = ConditionalVariable(name, is_assigned, span)

    def _assign(self, statement: Binary) -> None:
        role, name = target = self._target(statement.left)
        self._compartment = name if role == "derivative" else ""
        self._values[target] = as_number(self.read(statement.right))
        self._places[target] = statement.span
        self._compartment = ""
        self._check_tests(self._values[target], statement.span)
        if role == "variable":
            self._values["assigned", name] = ONE
        if role == "variable" and statement.operator == "<-":
            self._last_assigned = name

    def _target(self, left: Syntax) -> _Target:
        match left:
            case Name(name=name) | Call(function="mtime", arguments=(Name(name=name),)):
                if name in self._states:
                    cause = (
                        f"{name} is a compartment. Write d/dt({name}) for its change, "
                        f"{name}(0) for its start."
                    )
                    raise ModelError(cause, left.span)
                if name in TIME_NAMES or name in CONSTANTS:
                    raise ModelError(f"The name {name} is reserved.", left.span)
                return "variable", name
            case Call(arguments=(Number(value=0),)):
                return "initial", self._state(Name(left.span, left.function))
            case Call(arguments=(argument,)) if left.function in _PROPERTIES:
                return _PROPERTIES[left.function], self._state(argument)
            case Call():
                raise ModelError(f"Assigning to {left.function}() is not supported.", left.span)
        raise ModelError(
            "Only a name, d/dt(), f(), alag(), rate(), dur() or name(0) can be assigned.", left.span
        )

    def _state(self, syntax: Syntax) -> str:
        if not isinstance(syntax, Name):
            raise ModelError("The name of a compartment is needed here.", syntax.span)
        if syntax.name not in self._states:
            raise ModelError(
                f"{syntax.name} is not a compartment.{suggest(syntax.name, self._states)}", syntax.span
            )
        return syntax.name

    def name(self, syntax: Name) -> Node:
        name = syntax.name
        is_assigned = self._values.get(("assigned", name), ONE)
        if name not in self._declared and can_lapse(is_assigned, inputs_change=True):
            self._conditional[self._values["variable", name]] = name, is_assigned
        if known := self._values.get(("variable", name)) or self._declared.get(name) or CONSTANTS.get(name):
            return known
        if name in self._states:
            return symbol(Kind.STATE, name)
        if name in TIME_NAMES:
            return TIME
        if name in ("tad", "tafd", "tlast", "podo"):
            return self.call(Call(syntax.span, name, ()))
        if name in ("NEWIND", "newind"):
            raise ModelError(f"{name} is not supported.", syntax.span)
        if _is_amount(name):
            return DOSE_AMOUNT
        self._note_covariate(syntax, None)
        return symbol(Kind.COVARIATE, name)

    def has_text(self, subject: Syntax, text: str) -> Node:
        subject = ungroup(subject)
        if not isinstance(subject, Name) or self._is_defined(subject.name) or not text.strip():
            return super().has_text(subject, text)
        self._note_covariate(subject, text)
        return symbol(Kind.COVARIATE, subject.name, text)

    def _note_covariate(self, use: Name, category: str | None) -> None:
        known = self._covariates.get(use.name)
        if known is None:
            hint = suggest(use.name, [*self._declared, *self._assigned, *self._states])
            if use.name in self._assigned:
                hint = f" It is not assigned until line {self._assigned[use.name].line}."
            known = Covariate(use.name, use.span, (), hint)
        elif bool(known.categories) != (category is not None):
            raise ModelError(f"{use.name} is used both as a number and as text.", use.span)
        if category is not None and category not in known.categories:
            known = replace(known, categories=(*known.categories, category))
        self._covariates[use.name] = known

    def call(self, syntax: Call) -> Node:
        match syntax:
            case Call(function="linCmt"):
                return _LINEAR_CONCENTRATION
            case Call(function="transit"):
                return self._transit(syntax)
            case Call(function="d/dt", arguments=(argument,)):
                target = ("derivative", self._state(argument))
                if target not in self._values:
                    raise ModelError(f"d/dt({target[1]}) is used before it is given.", syntax.span)
                return self._values[target]
            case Call(function=function) if function in _HISTORY:
                where_given = bind_arguments(syntax, ("compartment",), 0).get("compartment")
                fact = history(_HISTORY[function], self._state(where_given) if where_given else "")
                value = TIME - fact if function.startswith("ta") else fact
                return where(apply("is_nan", fact), 0, value) if function.endswith("0") else value
        return super().call(syntax)

    def _transit(self, syntax: Call) -> Node:
        bound = bind_arguments(syntax, ("n", "mtt", "bio"), 2)
        count, mean_time = self.read(bound["n"]), self.read(bound["mtt"])
        share = self.read(bound["bio"]) if "bio" in bound else ONE
        arguments = _for_this_dose([count, mean_time, share], self._compartment)
        if _depends_on_the_past(arguments):
            raise ModelError("transit() cannot depend on a compartment or on earlier doses.", syntax.span)
        fields = ("entered", "amount", "shape", "rate", "log_gamma")
        pulses = tuple(symbol(Kind.PULSE, field, str(len(self._transits))) for field in fields)
        self._transits.append(Transit(self._compartment, arguments[0], arguments[1], arguments[2], pulses))
        return apply("transit_input", TIME, *pulses)
