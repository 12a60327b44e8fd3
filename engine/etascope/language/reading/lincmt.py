"""linCmt(): the compartments that a model's parameter names imply, as ordinary equations."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from etascope.core.errors import ModelError, Span
from etascope.expressions.functions import sqrt
from etascope.expressions.graph import ZERO, Kind, Node, symbol

_CENTRAL_VOLUMES = ("vc", "v", "v1", "v2")
_PERIPHERAL_VOLUMES = ("vp", "vp1", "vp2", "vp3", "vt", "vt1", "vt2", "vt3", "v1", "v2", "v3", "v4")
_FLOWS = ("q", "q1", "q2", "q3", "q4", "qp", "qp1", "qp2", "cld", "cld1", "cld2", "cld3")
_ELIMINATION = ("kel", "ke", "k", "k10", "k20")
_EXCHANGES = (("k12", "k21"), ("k13", "k31"), ("k23", "k32"), ("k24", "k42"), ("kcp", "kpc"))

Read = Callable[[str], Node]
# The central volume, the elimination rate constant, and the rate constants to and from each peripheral
# compartment.
_Rates = tuple[Node, Node, list[tuple[Node, Node]]]


@dataclass(frozen=True)
class LinearLayout:
    """The compartments of a linCmt() model, and how its rate constants follow from its parameters."""

    has_depot: bool
    peripheries: int
    rates: Callable[[Read], _Rates]
    spelled: dict[str, list[str]]
    span: Span

    @property
    def dosed(self) -> list[str]:
        return ["depot", "central"] if self.has_depot else ["central"]

    @property
    def peripheral(self) -> list[str]:
        return [f"peripheral{number + 1}" for number in range(self.peripheries)]

    def equations(self, value_of: Read) -> tuple[Node, dict[str, Node]]:
        """The concentration, and each compartment's derivative."""

        def read(name: str) -> Node:
            if len(self.spelled[name]) > 1:
                raise ModelError(
                    f"linCmt() cannot choose between {' and '.join(self.spelled[name])}.", self.span
                )
            return value_of(self.spelled[name][0])

        volume, elimination, exchanges = self.rates(read)
        central = symbol(Kind.STATE, "central")
        absorbed = read("ka") * symbol(Kind.STATE, "depot") if self.has_depot else ZERO
        derivatives = {"depot": -absorbed} if self.has_depot else {}
        derivatives["central"] = absorbed - elimination * central
        for name, (out, back) in zip(self.peripheral, exchanges, strict=True):
            derivatives[name] = out * central - back * symbol(Kind.STATE, name)
            derivatives["central"] -= derivatives[name]
        return central / volume, derivatives


def find_layout(names: Iterable[str], span: Span) -> LinearLayout:
    spelled: dict[str, list[str]] = {}
    for name in names:
        spelled.setdefault(name.casefold(), []).append(name)

    def present(options: Iterable[str]) -> list[str]:
        return [option for option in options if option in spelled]

    def at_most_one(options: Iterable[str]) -> str:
        found = present(options)
        if len(found) > 1:
            cause = (
                f"linCmt() cannot choose between {' and '.join(found)}. Name its parameters: linCmt(cl, v)."
            )
            raise ModelError(cause, span)
        return found[0] if found else ""

    volume = at_most_one(("vc", "v")) or next(iter(present(_CENTRAL_VOLUMES)), "")
    elimination = "cl" if "cl" in spelled else at_most_one(_ELIMINATION)
    if not elimination and "alpha" in spelled:
        peripheries, rates = _from_exponents(set(spelled), volume, span)
        return LinearLayout("ka" in spelled, peripheries, rates, spelled, span)
    if not volume or not elimination:
        raise ModelError(
            "linCmt() needs a volume (v, vc or v1) and a clearance (cl) or rate constant (kel).", span
        )
    flows = present(_FLOWS)
    volumes = [name for name in present(_PERIPHERAL_VOLUMES) if name != volume]
    if len(flows) == 1 and not volumes:
        volumes = present(["vss"])
    pairs = [] if flows else [pair for pair in _EXCHANGES if present(pair)]
    if len(flows) != len(volumes) or len(flows or pairs) > 2 or any(len(present(pair)) < 2 for pair in pairs):
        found = ", ".join(flows + volumes + present(name for pair in pairs for name in pair))
        cause = "linCmt() needs a flow and a volume, or two rate constants, for each of up to two peripheries"
        raise ModelError(f"{cause}, but found {found}.", span)

    def from_flows(read: Read) -> _Rates:
        central = read(volume)
        exchanges = [(read(out), read(back)) for out, back in pairs]
        for flow, name in zip(flows, volumes, strict=True):
            peripheral = read(name) - central if name == "vss" else read(name)
            exchanges.append((read(flow) / central, read(flow) / peripheral))
        return central, read("cl") / central if elimination == "cl" else read(elimination), exchanges

    return LinearLayout("ka" in spelled, len(flows or pairs), from_flows, spelled, span)


def _from_exponents(names: set[str], volume: str, span: Span) -> tuple[int, Callable[[Read], _Rates]]:
    """Rate constants from the macro-constants of A exp(-alpha t) + B exp(-beta t) + C exp(-gamma t).

    That curve is the concentration after a unit bolus. The number of peripheral compartments is returned too.
    """
    count = 1 if "beta" not in names else 2 if "gamma" not in names else 3
    exponents, coefficients = ("alpha", "beta", "gamma")[:count], ("a", "b", "c")[:count]
    by_coefficients = names >= set(coefficients) and not volume
    if not by_coefficients and not (volume and (count == 1 or (count == 2 and names & {"k21", "aob"}))):
        raise ModelError("With alpha, linCmt() needs A, B and C; or a volume with beta and k21 or aob.", span)

    def rates(read: Read) -> _Rates:
        lambdas = [read(name) for name in exponents]
        intercepts = [read(name) for name in coefficients] if by_coefficients else []
        central = 1 / sum(intercepts, ZERO) if by_coefficients else read(volume)
        if count == 1:
            return central, lambdas[0], []
        if count == 3:
            return central, *_three_exponents(lambdas, [intercept * central for intercept in intercepts])
        alpha, beta = lambdas
        if not by_coefficients and "k21" in names:
            back = read("k21")
        else:
            ratio = intercepts[0] / intercepts[1] if by_coefficients else read("aob")
            back = (ratio * beta + alpha) / (ratio + 1)
        elimination = alpha * beta / back
        return central, elimination, [(alpha + beta - back - elimination, back)]

    return count - 1, rates


def _three_exponents(lambdas: list[Node], shares: list[Node]) -> tuple[Node, list[tuple[Node, Node]]]:
    # k21 and k31 are the roots of the numerator of the curve's Laplace transform.
    (alpha, beta, gamma), (a, b, c) = lambdas, shares
    total = a * (beta + gamma) + b * (alpha + gamma) + c * (alpha + beta)
    product = a * beta * gamma + b * alpha * gamma + c * alpha * beta
    gap = sqrt(total**2 - 4 * product)
    fast, slow = (total + gap) / 2, (total - gap) / 2

    def outward(back: Node, other: Node) -> Node:
        return -(alpha - back) * (beta - back) * (gamma - back) / (back * (other - back))

    return alpha * beta * gamma / product, [(outward(fast, slow), fast), (outward(slow, fast), slow)]
