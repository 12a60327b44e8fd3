"""From Y, as a function of the EPS, to a prediction and the terms of its error line."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

from etascope.formats.models.nonmem.stream import ControlStreamError
from etascope.formats.models.nonmem.terms import ONE, VARIABLE, ZERO, Leaf, Term, constant, make, walk

_Linear = dict[str, Term]  # The factor of each EPS, and under "" the rest.
_TWO = constant(2)


@dataclass(frozen=True)
class ResidualTerms:
    prediction: Term
    terms: Mapping[str, Term]  # The SD of add, prop or lnorm.
    sds_add: bool = False


def read_residual(y: Term, sds: Mapping[str, Term], positive: set[str], line: int) -> ResidualTerms:
    """`sds` holds each EPS's SD, and `positive` the parameters that are above zero."""
    if Leaf.EPS not in y.leaves:
        raise ControlStreamError(line, "Y has no EPS. Likelihoods and single-subject data are not supported.")
    if linear := _linear(y):
        prediction = linear.pop("", ZERO)
        return _normal(prediction, [make("*", sds[name], each) for name, each in linear.items()], positive)
    factors = _factors(y, ZERO)
    noisy = [each.bare for each in factors if Leaf.EPS in each.leaves]
    exponents = [_linear(each.arguments[0]) if each.kind == "exp" else None for each in noisy]
    if len(exponents) != 1 or not exponents[0]:
        raise ControlStreamError(
            line,
            "Y must be linear in the EPS, or a product with EXP of such a sum. "
            "To estimation, F*EXP(EPS(1))+EPS(2) is the same as F+F*EPS(1)+EPS(2), which is supported.",
        )
    rest = [each for each in factors if Leaf.EPS not in each.leaves]
    shift = exponents[0].pop("", ZERO)
    prediction = _product(rest if shift.value == 0 else [*rest, make("exp", shift)])
    return ResidualTerms(
        prediction, {"lnorm": _pooled([make("*", sds[n], f) for n, f in exponents[0].items()])}
    )


def _linear(term: Term) -> _Linear | None:
    if Leaf.EPS not in term.leaves:
        return {"": term}
    term = term.bare
    if term.kind is Leaf.EPS:
        return {term.text: ONE}
    parts = [part for part in map(_linear, term.arguments) if part is not None]
    if len(parts) < len(term.arguments):
        return None
    kind, plain = str(term.kind), [set(part) == {""} for part in parts]
    names = dict.fromkeys(name for part in parts for name in part)
    if kind in ("+", "-", "negative"):
        return {name: make(kind, *(part.get(name, ZERO) for part in parts)) for name in names}
    if kind == "ifelse" and plain[0]:
        return {
            name: make(kind, parts[0][""], *(part.get(name, ZERO) for part in parts[1:])) for name in names
        }
    if kind in ("*", "/") and plain[1]:
        return {name: make(kind, each, parts[1][""]) for name, each in parts[0].items()}
    if kind == "*" and plain[0]:
        return {name: make(kind, parts[0][""], each) for name, each in parts[1].items()}
    return None


def _factors(term: Term, whole: Term) -> list[Term]:
    """`whole` is not taken apart."""
    bare = term.bare
    if term.key != whole.key and (whole is not ZERO or Leaf.EPS in term.leaves):
        if bare.kind == "*":
            return [factor for each in bare.arguments for factor in _factors(each, whole)]
        if bare.kind == "^" and bare.arguments[1].value == 2:
            return 2 * _factors(bare.arguments[0], whole)
    return [term]


def _summands(term: Term, whole: Term) -> list[Term]:
    if term.bare.kind == "+" and term.key != whole.key:
        return [summand for each in term.bare.arguments for summand in _summands(each, whole)]
    return [term]


def _product(factors: list[Term]) -> Term:
    return reduce(lambda left, right: make("*", left, right), factors, ONE)


def _pooled(sds: list[Term]) -> Term:
    if len(sds) == 1:
        return sds[0]
    return make("sqrt", reduce(lambda total, sd: make("+", total, make("^", sd, _TWO)), sds, ZERO))


def _root(square: Term, prediction: Term) -> list[Term] | None:
    """The factors whose product, squared, is this."""
    factors, half = _factors(square, prediction), []
    while factors:
        first = factors.pop(0)
        if twin := next((each for each in factors if each.key == first.key), None):
            factors.remove(twin)
            half.append(first)
        elif Leaf.STATE in first.leaves or first.key == prediction.key:
            return None
        else:
            half.append(make("sqrt", first))
    return half


def _normal(prediction: Term, sds: list[Term], positive: set[str]) -> ResidualTerms:
    """add() and prop() where they say the same; otherwise add() of the whole SD."""
    general = ResidualTerms(prediction, {"add": _pooled(sds)})
    parts: list[list[Term]] = []
    sds_add = False
    for sd in sds:
        factors = _factors(sd, prediction)
        varying = [each for each in factors if Leaf.STATE in each.leaves or each.key == prediction.key]
        fixed = [each for each in factors if each not in varying]
        inner = varying[0].bare if len(varying) == 1 and varying[0].key != prediction.key else ONE
        if inner.kind == "sqrt":
            roots = [_root(each, prediction) for each in _summands(inner.arguments[0], prediction)]
            if None in roots:
                return general
            parts += [fixed + root for root in roots if root]
        elif inner.kind == "+" and len(sds) == 1 and _never_negative(make("+", inner, prediction), positive):
            parts = [fixed + _factors(each, prediction) for each in _summands(inner, prediction)]
            sds_add = True
        else:
            parts.append(factors)
    terms: dict[str, Term] = {}
    for part in parts:
        rest = [each for each in part if each.key != prediction.key]
        name = {0: "add", 1: "prop"}.get(len(part) - len(rest))
        if name is None or name in terms or any(Leaf.STATE in each.leaves for each in rest):
            return general
        terms[name] = _product([each.bare if each.bare.kind is Leaf.PARAMETER else each for each in rest])
    return ResidualTerms(prediction, dict(sorted(terms.items())), sds_add)


def _never_negative(term: Term, positive: set[str]) -> bool:
    """Amounts are taken to be so."""
    known: dict[Term, bool] = {}
    for each in walk([term]):
        if each.kind in ("+", "*", "/", VARIABLE):
            known[each] = all(known[argument] for argument in each.arguments)
        elif each.kind is Leaf.PARAMETER:
            known[each] = each.text in positive
        else:
            known[each] = each.kind in (Leaf.STATE, "exp", "sqrt", "abs") or (each.value or 0) > 0
    return known[term]
