"""Error lines: `cp ~ add(a) + prop(b)` and their kin."""

from collections.abc import Callable

from etascope.core.errors import ModelError
from etascope.expressions.functions import sqrt
from etascope.expressions.graph import ZERO, Node, apply
from etascope.language.model import Family, Output
from etascope.language.reading.expressions import bind_arguments
from etascope.language.syntax.tree import Binary, Call, Name, Syntax, summands

NORMAL_TERMS = {
    "add": ("sd",),
    "prop": ("sd",),
    "pow": ("sd", "power"),
    "combined1": (),
    "combined2": (),
    "dnorm": (),
}
DISTRIBUTIONS = {
    "lnorm": (Family.LOG_NORMAL, ("sd",)),
    "dbeta": (Family.BETA, ("shape1", "shape2")),
    "dpois": (Family.POISSON, ("lambda",)),
    "dzipois": (Family.POISSON, ("lambda", "zero")),
    "dbinom": (Family.BINOMIAL, ("size", "prob")),
    "dweibull": (Family.WEIBULL, ("shape", "scale")),
}
# nlmixr2's other terms, so that they are refused as such and not as unknown functions.
_UNSUPPORTED = {"propF", "powF", "logitNorm", "probitNorm", "boxCox", "yeoJohnson", "dt", "dcauchy"}
SYNONYMS = {
    "propT": "prop",
    "powT": "pow",
    "logn": "lnorm",
    "dlnorm": "lnorm",
    "pois": "dpois",
    "binom": "dbinom",
    "weibull": "dweibull",
}
_TERMS = {*NORMAL_TERMS, *DISTRIBUTIONS, *SYNONYMS}


def _without_label(right: Syntax) -> tuple[Syntax, str]:
    if isinstance(right, Binary) and right.operator == "|" and isinstance(right.right, Name):
        return right.left, right.right.name
    return right, ""


def is_error_line(statement: Syntax, is_defined: Callable[[str], bool]) -> bool:
    """`~` also assigns, so an error line is told by what stands on either side of it."""
    if not isinstance(statement, Binary) or statement.operator != "~":
        return False
    if isinstance(statement.left, Call):
        return statement.left.function in ("linCmt", "ll")
    terms = summands(_without_label(statement.right)[0])
    functions = {term.function for term in terms if isinstance(term, Call)}
    if isinstance(statement.left, Name) and is_defined(statement.left.name):
        # As an assignment, `cp ~ beta(a, b)` would overwrite the prediction.
        return bool(functions & (_TERMS | _UNSUPPORTED | {"beta"}))
    return bool(functions & (_TERMS - {"pow", "dnorm"}))


def read_output(
    statement: Binary, read: Callable[[Syntax], Node], is_defined: Callable[[str], bool]
) -> Output:
    left, (right, label) = statement.left, _without_label(statement.right)
    match left:
        case Call(function="ll", arguments=(Name(name=name),)):
            likelihood = read(right)
            return Output(name, likelihood, Family.LIKELIHOOD, (likelihood,), label, (), statement.span)
        case Call(function="linCmt"):
            name = "linCmt"
        case Name(name=name):
            pass
        case _:
            raise ModelError("An error line starts with the name of an output.", left.span)
    terms = _read_terms(right)
    family, parameters = next(
        (DISTRIBUTIONS[key] for key in terms if key in DISTRIBUTIONS), (Family.NORMAL, ())
    )
    if family in (Family.NORMAL, Family.LOG_NORMAL) and isinstance(left, Name) and not is_defined(name):
        raise ModelError(f"{name} has a residual error, but is never calculated.", left.span)
    if family is Family.NORMAL:
        prediction = read(left)
        arguments: tuple[Node, ...] = (_normal_sd(prediction, terms, read, statement),)
    else:
        term, *others = (term for key, term in terms.items() if key != "dnorm")
        if others:
            raise ModelError(f"{term.function}() cannot be combined with {others[0].function}().", right.span)
        bound = bind_arguments(term, parameters, len(parameters))
        arguments = tuple(read(bound[parameter]) for parameter in parameters)
        if family is Family.POISSON and len(arguments) == 1:
            arguments += (ZERO,)
        prediction = read(left) if family is Family.LOG_NORMAL else _mean(family, *arguments)
    return Output(name, prediction, family, arguments, label, tuple(terms.values()), statement.span)


def _read_terms(right: Syntax) -> dict[str, Call]:
    terms: dict[str, Call] = {}
    for term in summands(right):
        if not isinstance(term, Call) or term.function not in _TERMS:
            what = f"{term.function}()" if isinstance(term, Call) else "This"
            known = ", ".join([*NORMAL_TERMS, *DISTRIBUTIONS])
            raise ModelError(f"{what} is not supported on an error line, which takes {known}.", term.span)
        key = SYNONYMS.get(term.function, term.function)
        if key in terms:
            raise ModelError(f"{key}() appears twice.", term.span)
        terms[key] = term
    return terms


def _normal_sd(
    prediction: Node, terms: dict[str, Call], read: Callable[[Syntax], Node], line: Binary
) -> Node:
    if terms.keys() >= {"combined1", "combined2"}:
        raise ModelError("Choose one of combined1() and combined2().", line.span)
    size = apply("abs", prediction)
    parts = []
    for key, term in terms.items():
        bound = bind_arguments(term, NORMAL_TERMS[key], len(NORMAL_TERMS[key]))
        if bound:
            scale = size ** read(bound["power"]) if key == "pow" else size if key == "prop" else 1.0
            parts.append(apply("abs", read(bound["sd"])) * scale)
    if not parts:
        raise ModelError("This error line needs add(), prop() or pow().", line.span)
    if "combined1" in terms or len(parts) == 1:
        return sum(parts, ZERO)
    return sqrt(sum((part**2 for part in parts), ZERO))


def _mean(family: Family, first: Node, second: Node) -> Node:
    match family:
        case Family.BETA:
            return first / (first + second)
        case Family.POISSON:
            return first * (1 - second)
        case Family.BINOMIAL:
            return first * second
    return second * apply("gamma", 1 + 1 / first)
