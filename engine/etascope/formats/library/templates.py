"""The library's generic models: the builder's structures, each with illustrative values and a regimen."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from etascope.language.builder.menus import new_model
from etascope.language.builder.structures import Absorption, Elimination, Response, Structure, TargetBinding
from etascope.language.edits.variability import add_effect, set_variance
from etascope.language.meaning.parameters import describe_parameters, set_parameter
from etascope.language.reading.reader import parse_model
from etascope.project.document import DoseRow, Project, RegimenEntry, ViewSettings
from etascope.project.edits.model import Route, dose_cells

_VARIANCE = 0.09
_DAY = "0.5, 1, 2, 3, 4, 6, 8, 12, 24"
_IV = Structure(oral=False)
_SMALL_MOLECULE = {"ka": 1.0, "CL": 5.0, "V": 40.0, "Q": 12.0, "Vp": 80.0, "Q2": 2.0, "Vp2": 200.0}
_SMALL_MOLECULE |= {"Vmax": 30.0, "Km": 2.0, "CLm": 3.0, "Vm": 30.0, "EC50": 3.0, "IC50": 2.0, "SC50": 3.0}
_ANTIBODY = {"CL": 0.01, "V": 3.0, "R0": 1.0, "kdeg": 0.05, "kint": 0.03, "kon": 0.5, "koff": 0.02}


@dataclass(frozen=True)
class Template:
    """A generic model of the library, from which `project` builds a project."""

    title: str
    description: str
    keywords: str
    structure: Structure
    varied: tuple[str, ...] = ("CL",)  # The parameters with a random effect, in addition to V.
    values: Mapping[str, float] = field(default_factory=dict)
    dose: Mapping[str, str] = field(default_factory=dict)
    sampling: str = _DAY
    log_axis: bool = False

    def project(self) -> Project:
        structure, values = self.structure, {**_SMALL_MOLECULE, **self.values}
        model = parse_model(set_variance(parse_model(new_model(structure)), "eta.V", _VARIANCE))
        for name, view in describe_parameters(model).items():
            if view.variable in values:
                model = parse_model(set_parameter(model, name, values[view.variable]))
            if view.variable in self.varied:
                model = parse_model(add_effect(model, name))
                model = parse_model(set_variance(model, f"eta.{view.variable}", _VARIANCE))
        cells = dose_cells(structure, Route.ORAL if structure.oral else Route.BOLUS)
        return Project(
            about="The values are illustrative, and of no real drug.",
            model=model.text,
            regimens=(
                RegimenEntry(doses=(DoseRow(**{"time": "0", "amount": "500", **cells, **self.dose}),)),
            ),
            sampling=self.sampling,
            view=ViewSettings(output=model.outputs[-1].name, log_axis=self.log_axis),
        )


def _turnover(title: str, number: str, course: str, response: Response, potency: str) -> Template:
    return Template(
        f"Turnover, {title}",
        f"The response is made and lost all the time. {course}",
        f"indirect response model {number}, IDR, Dayneka, Jusko, kin, kout, PK/PD, pharmacodynamic",
        Structure(response=response),
        ("CL", "kout", potency),
        sampling="1, 2, 4, 8, 12, 18, 24, 36, 48, 72, 96",
    )


_TARGET = Template(
    "Target binding, full",
    "An antibody binds a target that turns over, and the complex is cleared. "
    "The free drug falls fast once it no longer saturates the target.",
    "TMDD, target-mediated drug disposition, Mager, Jusko, receptor, monoclonal, mAb, nonlinear",
    replace(_IV, binding=TargetBinding.FULL),
    ("CL", "R0"),
    _ANTIBODY,
    {"amount": "150", "infusion": "1"},
    "1, 6, 24, 72, 168 to 672 by 84",
    log_axis=True,
)
_THREE_DAYS = "0.5, 1, 2, 4, 8, 12, 24, 36, 48, 72"

TEMPLATES = {
    "Disposition": (
        Template(
            "One compartment, IV bolus",
            "The dose spreads at once through one volume, and falls with one half-life.",
            "1-compartment, intravenous, monoexponential, linear elimination, ADVAN1",
            _IV,
        ),
        Template(
            "One compartment, IV infusion",
            "Repeated infusions of two hours build up to a steady state.",
            "1-compartment, intravenous, multiple doses, accumulation, linear elimination, ADVAN1",
            _IV,
            dose={"infusion": "2", "interval": "8", "count": "6"},
            sampling="1, 2, 4, 7.9, 41, 42, 44, 48",
        ),
        Template(
            "Two compartments, IV bolus",
            "A fast fall while the drug spreads to the periphery, then a slow one.",
            "2-compartment, intravenous, biexponential, distribution, ADVAN3",
            replace(_IV, compartments=2),
            sampling=_THREE_DAYS,
            log_axis=True,
        ),
        Template(
            "Two compartments, oral",
            "First-order absorption, then a fast and a slow fall.",
            "2-compartment, extravascular, distribution, ADVAN4",
            Structure(2),
            ("ka", "CL"),
            sampling=_THREE_DAYS,
            log_axis=True,
        ),
        Template(
            "Three compartments, IV infusion",
            "A shallow and a deep periphery give three phases, the last one long.",
            "3-compartment, intravenous, triexponential, mammillary, ADVAN11",
            replace(_IV, compartments=3),
            dose={"infusion": "0.5"},
            sampling=f"{_THREE_DAYS}, 120, 168, 240",
            log_axis=True,
        ),
    ),
    "Absorption": (
        Template(
            "First-order absorption",
            "One compartment. The drug leaves the gut at a rate in step with what is left.",
            "1-compartment, oral, extravascular, subcutaneous, Bateman, ADVAN2",
            Structure(),
            ("ka", "CL"),
        ),
        Template(
            "First-order absorption with lag and F",
            "Absorption starts late, and only a share of the dose arrives.",
            "oral, bioavailability, delay, Tlag, ALAG",
            Structure(lag=True, bioavailability=True),
            ("ka", "Tlag", "CL"),
        ),
        Template(
            "Zero-order absorption",
            "The dose enters the central compartment at a constant rate, for the time Tk0. So its row "
            "reads IV, with a modelled duration.",
            "oral, controlled release, extended release, patch, D1",
            Structure(absorption=Absorption.ZERO_ORDER),
            ("Tk0", "CL"),
        ),
        Template(
            "Mixed absorption",
            "The dose dissolves at a constant rate for the time Tk0, and is absorbed from there at a "
            "first-order rate.",
            "oral, sequential zero-order and first-order, combined, D1",
            Structure(absorption=Absorption.MIXED),
            ("ka", "Tk0", "CL"),
        ),
        Template(
            "Transit absorption",
            "The dose passes a chain of compartments, so absorption starts smoothly and late.",
            "oral, Savic, delay, gamma, Erlang, MTT",
            Structure(absorption=Absorption.TRANSIT),
            ("MTT", "CL"),
        ),
    ),
    "Elimination": (
        Template(
            "Saturable elimination",
            "Above Km the drug is removed at a nearly constant rate, so twice the dose gives more than "
            "twice the exposure.",
            "Michaelis-Menten, MM, nonlinear, capacity-limited, Vmax, ADVAN10",
            replace(_IV, elimination=Elimination.SATURABLE),
            ("Vmax",),
            sampling=f"{_DAY}, 36",
        ),
        Template(
            "Mixed elimination",
            "A linear and a saturable path, side by side. The half-life shortens as the concentration falls.",
            "parallel linear and Michaelis-Menten, MM, nonlinear, Vmax",
            replace(_IV, elimination=Elimination.MIXED),
            ("CL", "Vmax"),
            {"CL": 2, "Vmax": 12, "Km": 1},
            sampling=f"{_DAY}, 36, 48",
            log_axis=True,
        ),
        Template(
            "Parent and metabolite",
            "The share fm of the eliminated drug becomes a metabolite, counted as the mass of its parent.",
            "metabolism, prodrug, formation, two analytes",
            Structure(metabolite=True),
            ("CL", "CLm"),
            sampling=_THREE_DAYS,
        ),
        _TARGET,
        replace(
            _TARGET,
            title="Target binding, quasi-steady",
            description="Binding is taken to be fast, so one constant, Kss, replaces kon and koff. The "
            "compartments hold the total drug and the total target; cp is the free drug.",
            keywords="TMDD, QSS, target-mediated drug disposition, quasi-equilibrium, Gibiansky, "
            "antibody, mAb, nonlinear",
            structure=replace(_IV, binding=TargetBinding.QUASI_STEADY),
        ),
    ),
    "Response": (
        Template(
            "Direct Emax",
            "The response follows the concentration at once, and levels off at Emax.",
            "PK/PD, pharmacodynamic, immediate effect, EC50, exposure-response",
            Structure(response=Response.DIRECT),
            ("CL", "EC50"),
            sampling=f"{_DAY}, 36, 48",
        ),
        Template(
            "Effect compartment",
            "The response follows the concentration at an effect site, which trails the plasma.",
            "PK/PD, pharmacodynamic, biophase, link model, Sheiner, hysteresis, ke0, delay",
            replace(_IV, response=Response.DELAYED),
            ("CL", "EC50", "ke0"),
            sampling=f"{_DAY}, 36, 48",
        ),
        _turnover(
            "input inhibited", "I 1", "The drug slows its making, so it falls.", Response.LESS_INPUT, "IC50"
        ),
        _turnover(
            "loss inhibited", "II 2", "The drug slows its loss, so it rises.", Response.LESS_LOSS, "IC50"
        ),
        _turnover(
            "input stimulated",
            "III 3",
            "The drug speeds its making, so it rises.",
            Response.MORE_INPUT,
            "SC50",
        ),
        _turnover(
            "loss stimulated", "IV 4", "The drug speeds its loss, so it falls.", Response.MORE_LOSS, "SC50"
        ),
        Template(
            "Neutropenia",
            "The drug stops cells dividing in the marrow. Neutrophils reach their low point over a week "
            "later, and then overshoot.",
            "Friberg, myelosuppression, chemotherapy, oncology, ANC, nadir, PK/PD, pharmacodynamic",
            replace(_IV, response=Response.NEUTROPENIA),
            ("CL", "ANC0", "slope"),
            {"slope": 0.4},
            {"infusion": "1"},
            "1, 4, 24, 96 to 1008 by 48",
        ),
        Template(
            "Bounded response",
            "A score between 0 and 1. The drug shifts its logit, and the observations have a beta "
            "distribution.",
            "beta regression, proportion, scale, logistic, PK/PD, pharmacodynamic",
            Structure(response=Response.BOUNDED),
            ("CL", "EC50"),
            sampling=f"{_DAY}, 36, 48",
        ),
    ),
}
