"""The usual structures: their equations, and the values with which their parameters start."""

import re
from dataclasses import dataclass
from enum import StrEnum

from etascope.language.meaning.parameters import Scale


class Absorption(StrEnum):
    FIRST_ORDER = "First-order"
    ZERO_ORDER = "Zero-order"
    MIXED = "Zero- then first-order"
    TRANSIT = "Transit chain"


class Elimination(StrEnum):
    LINEAR = "Linear"
    SATURABLE = "Michaelis–Menten"
    MIXED = "Linear and Michaelis–Menten"


class TargetBinding(StrEnum):
    NONE = "None"
    FULL = "Full"
    QUASI_STEADY = "Quasi-steady"


class Response(StrEnum):
    NONE = "None"
    DIRECT = "Direct Emax"
    DELAYED = "Effect compartment"
    LESS_INPUT = "Turnover: input inhibited"
    LESS_LOSS = "Turnover: loss inhibited"
    MORE_INPUT = "Turnover: input stimulated"
    MORE_LOSS = "Turnover: loss stimulated"
    NEUTROPENIA = "Neutropenia"
    BOUNDED = "Bounded (beta)"


_INHIBITED, _STIMULATED = " * (1 - Imax * cp / (IC50 + cp))", " * (1 + Smax * cp / (SC50 + cp))"


def _turnover(on_input: str = "", on_loss: str = "") -> list[str]:
    return [f"d/dt(response) <- kout * E0{on_input} - kout * response{on_loss}", "response(0) <- E0"]


RESPONSES = {
    Response.NONE: [],
    Response.DIRECT: ["response <- E0 + Emax * cp / (EC50 + cp)"],
    Response.DELAYED: ["d/dt(ce) <- ke0 * (cp - ce)", "response <- E0 + Emax * ce / (EC50 + ce)"],
    Response.LESS_INPUT: _turnover(on_input=_INHIBITED),
    Response.LESS_LOSS: _turnover(on_loss=_INHIBITED),
    Response.MORE_INPUT: _turnover(on_input=_STIMULATED),
    Response.MORE_LOSS: _turnover(on_loss=_STIMULATED),
    Response.NEUTROPENIA: [
        "ktr <- 4 / MMT",
        "d/dt(dividing) <- ktr * dividing * (1 - slope * cp) * (ANC0 / ANC)^feedback - ktr * dividing",
        "d/dt(maturing1) <- ktr * (dividing - maturing1)",
        "d/dt(maturing2) <- ktr * (maturing1 - maturing2)",
        "d/dt(maturing3) <- ktr * (maturing2 - maturing3)",
        "d/dt(ANC) <- ktr * (maturing3 - ANC)",
        *(f"{name}(0) <- ANC0" for name in ("dividing", "maturing1", "maturing2", "maturing3", "ANC")),
    ],
    Response.BOUNDED: [
        "score <- expit(logit(S0) + Lmax * cp / (EC50 + cp))",
        "shape1 <- score * precision",
        "shape2 <- (1 - score) * precision",
    ],
}
METABOLITE = "cm <- metabolite / Vm"
# The target and the complex are amounts, expressed as the amount of drug that they bind.
_BINDING, _INTERNALISED = "(kon * cp * target - koff * bound)", "kint * target * cp / (Kss + cp)"
BINDINGS = {
    TargetBinding.NONE: [],
    TargetBinding.FULL: [
        f"d/dt(target) <- kdeg * (R0 * V - target) - {_BINDING}",
        f"d/dt(bound) <- {_BINDING} - kint * bound",
        "target(0) <- R0 * V",
    ],
    TargetBinding.QUASI_STEADY: [
        f"d/dt(target) <- kdeg * (R0 * V - target * Kss / (Kss + cp)) - {_INTERNALISED}",
        "target(0) <- R0 * V",
    ],
}
# The free concentration is the root of the binding quadratic, written so that it stays accurate at low
# concentrations.
_FREE_DRUG = [
    "spare <- Kss + target / V - ctotal",
    "cp <- 2 * Kss * ctotal / (spare + sqrt(spare^2 + 4 * Kss * ctotal))",
]


@dataclass(frozen=True)
class ExtraOutput:
    """An output besides cp, with the residual error that it starts with."""

    error: str
    parameter: str = ""
    declaration: str = ""
    unit: str = ""


EXTRA_OUTPUTS = {
    "cm": ExtraOutput("prop({0})", "prop.sd.cm", 'c(0, 0.2); label("Proportional error")', "{concentration}"),
    "response": ExtraOutput("add({0})", "add.sd.response", 'c(0, 5); label("Additive error, SD")', "%"),
    "ANC": ExtraOutput("prop({0})", "prop.sd.ANC", 'c(0, 0.2); label("Proportional error")', "10^9/L"),
    "score": ExtraOutput("dbeta(shape1, shape2)"),  # rxode2 takes only names here.
}


@dataclass(frozen=True)
class Structure:
    """The choices that define a standard PK or PK/PD model, and the equations that follow from them."""

    compartments: int = 1
    oral: bool = True
    lag: bool = False
    bioavailability: bool = False
    elimination: Elimination = Elimination.LINEAR
    absorption: Absorption = Absorption.FIRST_ORDER
    metabolite: bool = False
    binding: TargetBinding = TargetBinding.NONE
    response: Response = Response.NONE

    def __post_init__(self) -> None:
        """Reset choices that do not apply, so that two structures with the same equations are equal."""
        if not self.oral:
            object.__setattr__(self, "absorption", Absorption.FIRST_ORDER)
            object.__setattr__(self, "bioavailability", False)
        if not self.can_lag:
            object.__setattr__(self, "lag", False)

    @property
    def can_lag(self) -> bool:
        return self.oral and self.absorption is not Absorption.TRANSIT

    @property
    def entry(self) -> str:
        """The compartment that takes the doses."""
        return "depot" if self.oral and self.absorption is not Absorption.ZERO_ORDER else "central"

    @property
    def has_duration(self) -> bool:
        return self.absorption in (Absorption.ZERO_ORDER, Absorption.MIXED)

    @property
    def total(self) -> str:
        """The name of the total concentration: the central amount divided by its volume."""
        return "ctotal" if self.binding is TargetBinding.QUASI_STEADY else "cp"

    def equations(self) -> list[str]:
        eliminated = [] if self.elimination is Elimination.SATURABLE else ["CL * cp"]
        if self.elimination is not Elimination.LINEAR:
            eliminated.append("Vmax * cp / (Km + cp)")
        exchanges = ["Q * (cp - peripheral1 / Vp)", "Q2 * (cp - peripheral2 / Vp2)"][: self.compartments - 1]
        bound = {
            TargetBinding.NONE: [],
            TargetBinding.FULL: [_BINDING],
            TargetBinding.QUASI_STEADY: [_INTERNALISED],
        }
        losses = " - ".join(eliminated + exchanges + bound[self.binding])
        lines = list(_FREE_DRUG) if self.binding is TargetBinding.QUASI_STEADY else []
        if self.entry == "central":
            lines += [f"d/dt(central) <- -{losses}"]
        else:
            chain = "transit(Ntr, MTT, Foral) - " if self.bioavailability else "transit(Ntr, MTT) - "
            lines += [f"d/dt(depot) <- {chain if self.absorption is Absorption.TRANSIT else '-'}ka * depot"]
            lines += [f"d/dt(central) <- ka * depot - {losses}"]
        lines += [f"d/dt(peripheral{number}) <- {each}" for number, each in enumerate(exchanges, start=1)]
        lines += self._dosing()
        if self.metabolite:
            formed = eliminated[0] if len(eliminated) == 1 else f"({' + '.join(eliminated)})"
            lines += [METABOLITE, f"d/dt(metabolite) <- fm * {formed} - CLm * cm"]
        return lines + BINDINGS[self.binding] + RESPONSES[self.response]

    def _dosing(self) -> list[str]:
        if self.absorption is Absorption.TRANSIT:
            return ["f(depot) <- 0"]
        wanted = {"dur({}) <- Tk0": self.has_duration, "alag({}) <- Tlag": self.lag}
        wanted["f({}) <- Foral"] = self.bioavailability
        return [line.format(self.entry) for line, is_wanted in wanted.items() if is_wanted]

    def _named(self) -> set[str]:
        return {"V", *re.findall(r"\w+", " ".join(self.equations()))}

    def variables(self) -> list[str]:
        named = self._named()
        return [name for name in PARAMETERS if name in named]

    def outputs(self) -> list[str]:
        """The outputs other than cp."""
        named = self._named()
        return [name for name in EXTRA_OUTPUTS if name in named]


@dataclass(frozen=True)
class ParameterDefault:
    """The initial value, label, unit and scale of a parameter in a new model."""

    value: float
    description: str
    unit: str = ""
    scale: Scale = Scale.LOG


PARAMETERS = {
    "ka": ParameterDefault(1.39, "Absorption rate constant", "1/{time}"),
    "Tk0": ParameterDefault(3, "Length of the zero-order input", "{time}"),
    "MTT": ParameterDefault(2, "Mean transit time", "{time}"),
    "Ntr": ParameterDefault(4, "Number of transit compartments"),
    "Tlag": ParameterDefault(0.5, "Absorption lag", "{time}"),
    "Foral": ParameterDefault(0.8, "Bioavailability", "fraction", Scale.LINEAR),
    "CL": ParameterDefault(0.135, "Clearance", "L/{time}"),
    "Vmax": ParameterDefault(7, "Greatest rate of elimination", "{amount}/{time}"),
    "Km": ParameterDefault(10, "Concentration at half of Vmax", "{amount}/L"),
    "V": ParameterDefault(8, "Central volume", "L"),
    "Q": ParameterDefault(1, "Flow to the periphery", "L/{time}"),
    "Vp": ParameterDefault(10, "Peripheral volume", "L"),
    "Q2": ParameterDefault(0.2, "Flow to the second periphery", "L/{time}"),
    "Vp2": ParameterDefault(20, "Second peripheral volume", "L"),
    "fm": ParameterDefault(
        0.6, "Share of the eliminated drug that becomes metabolite", "fraction", Scale.LOGIT
    ),
    "CLm": ParameterDefault(0.5, "Clearance of the metabolite", "L/{time}"),
    "Vm": ParameterDefault(10, "Volume of the metabolite", "L"),
    "R0": ParameterDefault(2, "Target at baseline, as the drug that it can bind", "{amount}/L"),
    "kdeg": ParameterDefault(0.1, "Turnover of the free target", "1/{time}"),
    "kon": ParameterDefault(1, "Association rate constant", "L/{amount}/{time}"),
    "koff": ParameterDefault(0.05, "Dissociation rate constant", "1/{time}"),
    "Kss": ParameterDefault(0.1, "Quasi-steady constant: koff plus kint, over kon", "{amount}/L"),
    "kint": ParameterDefault(0.05, "Elimination of the complex", "1/{time}"),
    "E0": ParameterDefault(100, "Response at baseline", "%"),
    "S0": ParameterDefault(0.7, "Score at baseline", "fraction", Scale.LOGIT),
    "Emax": ParameterDefault(80, "Greatest change in the response", "%", Scale.LINEAR),
    "Lmax": ParameterDefault(-3, "Greatest change in the logit of the score", "", Scale.LINEAR),
    "EC50": ParameterDefault(10, "Concentration at half of the greatest change", "{amount}/L"),
    "ke0": ParameterDefault(0.2, "Equilibration with the effect site", "1/{time}"),
    "kout": ParameterDefault(0.1, "Turnover of the response", "1/{time}"),
    "Imax": ParameterDefault(0.8, "Greatest inhibition", "fraction", Scale.LOGIT),
    "IC50": ParameterDefault(10, "Concentration at half of Imax", "{amount}/L"),
    "Smax": ParameterDefault(3, "Greatest stimulation, as a multiple of the rate at baseline"),
    "SC50": ParameterDefault(10, "Concentration at half of Smax", "{amount}/L"),
    "precision": ParameterDefault(
        50, "Precision of an observed score: the higher, the closer to the prediction"
    ),
    "ANC0": ParameterDefault(5, "Neutrophils at baseline", "10^9/L"),
    "MMT": ParameterDefault(125, "Mean maturation time", "{time}"),
    "feedback": ParameterDefault(0.17, "Exponent of the feedback on cell division"),
    "slope": ParameterDefault(
        0.01, "Inhibition of cell division for each unit of concentration", "L/{amount}"
    ),
}
