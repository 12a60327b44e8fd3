"""The columns of a regimen's tables, with their units, tooltips and choices."""

from functools import partial

from etascope.dosing.regimen import Start
from etascope.project.reading.dose_rows import BY_BANDS, MODELLED, routes
from etascope.project.reading.overrides import override_names
from etascope.project.reading.population_rows import covariate_names
from etascope.project.reading.regimen_rows import SKIP
from etascope_app.session import Session
from etascope_app.widgets.sheet import SheetColumn

_AMOUNT_TIP = f"Of each dose: 500, 1 g, 15 mg/kg, 100 mg/m2, or {BY_BANDS} for the regimen's dose bands."
_OVERRIDE_TIP = (
    "A value, or a factor: ×0.5. Either holds throughout. A parameter's value is the typical one for all, "
    "with no covariate effect on top; their random effects stay."
)
_INFUSION_TIP = (
    "Empty for a bolus. Type a length (0.5, or 30 min) or a rate (50 mg/h), or take either from the model."
)
_START_TIP = (
    "Steady state: as if the dose had always been given at this interval. Reset: empty the body first."
)


def route_names(session: Session) -> list[str]:
    return list(routes(session.model)) if session.model else []


def _override_names(session: Session) -> list[str]:
    model = session.model
    return override_names(model, covariate_names(session.project, model)) if model else []


def _time_and_amount(session: Session) -> list[SheetColumn]:
    time = partial(session.unit, "time")
    amount = partial(session.unit, "dosing")
    return [
        SheetColumn(
            "time", "Time", "When the first dose is given. A unit may follow: 2 days.", time, width=5
        ),
        SheetColumn("amount", "Amount", _AMOUNT_TIP, amount, aliases=("dose", "amt")),
    ]


def dose_columns(session: Session) -> list[SheetColumn]:
    time = partial(session.unit, "time")
    return [
        *_time_and_amount(session),
        SheetColumn(
            "route",
            "Route",
            "Where the dose goes.",
            options=partial(route_names, session),
            aliases=("cmt",),
            width=5,
        ),
        SheetColumn(
            "infusion",
            "Infusion",
            _INFUSION_TIP,
            time,
            lambda: ["", *MODELLED],
            ("duration", "dur", "infusion length"),
        ),
        SheetColumn(
            "interval",
            "Every",
            "The time from one dose to the next.",
            time,
            aliases=("ii", "tau"),
            width=5,
        ),
        SheetColumn(
            "count",
            "Doses",
            "The number of doses, with the first.",
            aliases=("number of doses", "n"),
            width=5,
        ),
        SheetColumn("start", "Start", _START_TIP, options=lambda: list(Start), width=6),
    ]


def cycle_columns(session: Session) -> list[SheetColumn]:
    time = partial(session.unit, "time")
    amount = partial(session.unit, "dosing")
    return [
        *_time_and_amount(session),
        SheetColumn(
            "cycle",
            "Cycle",
            "From the start of one cycle to the next, with the rest days: 28 days.",
            time,
        ),
        SheetColumn("cycles", "Cycles", "How often the row's doses are repeated."),
        SheetColumn(
            "rounding", "Round to", "One number: its multiples. Several: the nearest of them.", amount
        ),
        SheetColumn("cap", "Max", "No dose is larger.", amount),
    ]


def change_columns(session: Session) -> list[SheetColumn]:
    time = partial(session.unit, "time")
    amount = partial(session.unit, "dosing")
    return [
        SheetColumn(
            "planned",
            "Dose at",
            "The time at which it is planned. You can also drag its mark on the plot.",
            time,
        ),
        SheetColumn("time", "Move to", "Empty leaves it.", time),
        SheetColumn(
            "amount",
            "New amount",
            f"An amount, a factor (×2), or {SKIP}. Empty leaves it.",
            amount,
            lambda: ["", SKIP, "×2"],
        ),
    ]


def band_columns(session: Session) -> list[SheetColumn]:
    amount = partial(session.unit, "dosing")
    return [
        SheetColumn("start", "From", "The band goes from this value up to the next band's. Or a category."),
        SheetColumn("amount", "Amount", f"For doses whose amount is written as {BY_BANDS}.", amount),
    ]


def rule_columns(session: Session) -> list[SheetColumn]:
    time = partial(session.unit, "time")
    return [
        SheetColumn(
            "visits",
            "Visits",
            "When the output is measured, with its error. Empty: as in the row above.",
            time,
        ),
        SheetColumn(
            "above",
            "If above",
            "With both limits, the rule applies between them. The first rule that applies is followed.",
            width=5,
        ),
        SheetColumn("below", "If below", "The rule applies below this value.", width=5),
        SheetColumn(
            "action",
            "Then",
            "For later doses: +25%, -1 mg, = 5 mg; Hold gives none until the next visit.",
            options=lambda: ["+25%", "-25%", "Hold", "Hold, -25%"],
        ),
        SheetColumn("least", "Min dose", "A change never goes below this.", width=5),
        SheetColumn("most", "Max dose", "A change never goes above this.", width=5),
        SheetColumn(
            "output",
            "Output",
            "Empty for the model's first.",
            options=session.output_names,
            width=5,
        ),
    ]


def override_columns(session: Session) -> list[SheetColumn]:
    return [
        SheetColumn(
            "name",
            "Parameter or covariate",
            "What differs in this scenario.",
            options=partial(_override_names, session),
        ),
        SheetColumn("value", "Becomes", _OVERRIDE_TIP),
    ]
