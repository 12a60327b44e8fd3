"""The flows between a model's compartments, read from its equations for the diagram.

A flow is a term that one compartment loses and another gains. A term that cannot be paired in this way is
shown as an elimination, an input or an influence, which holds whatever the equations are meant to describe.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from etascope.expressions.graph import INPUTS, Kind, Node, symbols
from etascope.expressions.terms import Term, multiplied_out
from etascope.language.model import Model


class ArrowKind(StrEnum):
    """The kinds of arrow in the diagram. Each value is the sentence that describes one."""

    FLOW = "{source} flows to {target}"
    LOSS = "{source} is eliminated"
    INPUT = "{target} has an input"
    TRANSIT = "{target} is fed through a transit chain"
    ON_INPUT = "{source} acts on the input to {target}"
    ON_LOSS = "{source} acts on what leaves {target}"


@dataclass(frozen=True)
class Arrow:
    """A flow, an elimination, an input or an influence."""

    link: ArrowKind
    source: str = ""
    target: str = ""
    rates: tuple[str, ...] = ()  # The parameters that set its rate.

    def __str__(self) -> str:
        rates = f" ({', '.join(self.rates)})" if self.rates else ""
        return self.link.format(source=self.source, target=self.target) + rates


@dataclass(frozen=True)
class Network:
    """A model's compartments, the arrows between them, and its outputs."""

    compartments: tuple[str, ...]
    arrows: tuple[Arrow, ...]
    outputs: tuple[tuple[str, tuple[str, ...]], ...]  # Each with the compartments that it is read from.

    def sentences(self) -> list[str]:
        read = [
            f"{name} is read from {', '.join(sources) or 'no compartment'}" for name, sources in self.outputs
        ]
        return [f"{each}." for each in (*self.arrows, *read)]


@dataclass(frozen=True, eq=False)
class _GainOrLoss:
    """A term of a compartment's derivative: a gain if it is positive, and a loss if it is negative."""

    compartment: str
    term: Term
    states: frozenset[str]  # The compartments that it depends on, also through a factor such as 1 - effect.


def _gains_and_losses(compartment: str, written: list[Term], everywhere: set[Term]) -> list[_GainOrLoss]:
    """The gains and losses of a compartment.

    k·A·(1 - effect) multiplies out to two terms, but is one process: the second term only slows the first.
    """
    terms: list[Term] = []
    for term in written:
        if opposite := next(filter(term.cancels, terms), None):
            terms.remove(opposite)
        else:
            terms.append(term)

    def slows(term: Term, main: Term) -> bool:
        if (term.number > 0) == (main.number > 0) or not main.factors < term.factors:
            return False
        if -main in everywhere and -term not in everywhere:
            return False  # The main term arrives elsewhere unslowed, as with cells that divide and move on.
        extra = Term(1, term.factors - main.factors)
        return bool(extra.states) and compartment not in extra.states

    slowing = [term for term in terms if any(slows(term, main) for main in terms)]
    return [
        _GainOrLoss(
            compartment, main, main.states.union(*(term.states for term in slowing if slows(term, main)))
        )
        for main in terms
        if main not in slowing
    ]


def _receivers(loss: _GainOrLoss, gains: list[_GainOrLoss]) -> list[_GainOrLoss]:
    """The gains in other compartments that equal this loss, or a multiple of it."""
    term, others = loss.term, [each for each in gains if each.compartment != loss.compartment]
    if term.states and loss.compartment not in term.states:
        return []
    if exact := [each for each in others if term.cancels(each.term)]:
        return exact if term.varying or term.rates else []
    if not term.states:
        return []
    if term.rates:
        return [each for each in others if term.rates <= each.term.rates]
    # Without a named rate to match, the gains come from this loss only if their coefficients add up to it.
    alike = [each for each in others if each.term.factors == term.factors]
    return alike if math.isclose(sum(each.term.number for each in alike), -term.number) else []


def _pairs(processes: list[_GainOrLoss]) -> dict[_GainOrLoss, list[_GainOrLoss]]:
    """Each loss with the gains that it feeds."""
    gains = defaultdict(list)
    for each in processes:
        if each.term.number > 0:
            gains[each.term.varying].append(each)
    losses = [each for each in processes if each.term.number < 0]
    paired = {loss: _receivers(loss, gains[loss.term.varying]) for loss in losses}
    # A gain that equals one loss of a compartment is not also a multiple of another.
    settled = {
        (loss.compartment, gain) for loss in losses for gain in paired[loss] if loss.term.cancels(gain.term)
    }
    for loss in losses:
        if not any(loss.term.cancels(gain.term) for gain in paired[loss]):
            paired[loss] = [gain for gain in paired[loss] if (loss.compartment, gain) not in settled]
    return paired


def _is_partly_eliminated(loss: Term, gains: list[Term], volumes: set[Node]) -> bool:
    """Whether only a fraction of a loss arrives elsewhere. A ratio of volumes only converts the unit."""
    whole = [gain for gain in gains if gain.rates - loss.rates <= volumes]
    return sum(gain.number for gain in whole) < -loss.number * (1 - 1e-9)


def _rate_names(term: Term, named: Mapping[str, Term]) -> list[str]:
    names, left = [], term.factors
    for name, each in named.items():
        if each.factors <= left:
            names.append(name)
            left -= each.factors
    return names


def _links(
    processes: list[_GainOrLoss], volumes: set[Node]
) -> Iterator[tuple[ArrowKind, str, str, Term | None]]:
    paired = _pairs(processes)
    givers = defaultdict(set)
    for loss, gains in paired.items():
        for gain in gains:
            givers[gain].add(loss.compartment)
    for loss, gains in paired.items():
        name = loss.compartment
        for gain in gains:
            yield (
                ArrowKind.FLOW,
                name,
                gain.compartment,
                loss.term if loss.term.cancels(gain.term) else gain.term,
            )
        if _is_partly_eliminated(loss.term, [gain.term for gain in gains], volumes):
            yield ArrowKind.LOSS, name, "", loss.term
        partners = {name}.union(*(givers[gain] for gain in gains))
        yield from ((ArrowKind.ON_LOSS, other, name, None) for other in sorted(loss.states - partners))
    for gain in (each for each in processes if each.term.number > 0):
        name = gain.compartment
        if not givers[gain]:
            is_chain = any(node.uses(Kind.PULSE) for node, _ in gain.term.factors)
            yield ArrowKind.TRANSIT if is_chain else ArrowKind.INPUT, "", name, gain.term
            yield from ((ArrowKind.ON_INPUT, other, name, None) for other in sorted(gain.states - {name}))


@lru_cache(maxsize=4)
def network_of(model: Model) -> Network:
    constants = {
        name: node
        for name, node in model.variables.items()
        if node.uses(INPUTS) and not node.uses(Kind.STATE | Kind.PULSE)
    }
    terms = multiplied_out([*(each.derivative for each in model.compartments), *constants.values()])
    single = [(name, terms[node][0]) for name, node in constants.items() if len(terms[node]) == 1]
    # Prefer the name that covers the most factors, and then the later name: CL rather than its typical value.
    named = dict(
        sorted((each for each in reversed(single) if each[1].factors), key=lambda each: -len(each[1].factors))
    )
    everywhere = {term for each in model.compartments for term in terms[each.derivative]}
    processes = [
        process
        for each in model.compartments
        for process in _gains_and_losses(each.name, terms[each.derivative], everywhere)
    ]
    volumes = {node for term in everywhere for node, power in term.factors if power < 0}
    named = {
        name: term
        for name, term in named.items()
        if not (len(term.factors) == 1 and term.rates and term.rates <= volumes)
    }
    rates: dict[tuple[ArrowKind, str, str], list[str]] = defaultdict(list)
    for link, source, target, term in _links(processes, volumes):
        rates[link, source, target] += _rate_names(term, named) if term else []
    order = list(model.variables)
    arrows = (Arrow(*key, tuple(sorted(set(names), key=order.index))) for key, names in rates.items())
    outputs = (
        (each.name, tuple(node.name for node in symbols([each.prediction], Kind.STATE)))
        for each in model.outputs
    )
    return Network(model.compartment_names, tuple(arrows), tuple(outputs))
