"""Parts of a question's sentence that several views share."""

from collections.abc import Callable, Sequence
from functools import partial

from etascope.analyses.exposure.analysis import EXPOSURE
from etascope.analyses.shared.questions import WINDOWS
from etascope.language.meaning.concentrations import is_drug_concentration
from etascope.metrics.measures import METRICS
from etascope.population.distributions import Categorical
from etascope.project.arm import Arm
from etascope.project.reading.population_rows import covariate_names
from etascope_app.session import Session
from etascope_app.widgets.fields import CellChoice, CellField, suggestions
from etascope_app.widgets.sentence import Only, Part

WINDOW_TIP = (
    "Steady state, Last interval, First dose, Whole course, Day 3, Week 2, or from and to: 0 to 24, 0 to inf."
)
LEVEL_TIP = "For times above, below or within: a level (4), a range (2 to 3), or MIC."
UNBOUND_TIP = "The share of a drug's concentration that is not bound to protein. It multiplies the output."
_CUTS_TIP = "Where ranges meet, such as 50, 80. Empty: by category, or into thirds."


def output_choice(session: Session) -> CellChoice:
    return CellChoice(session, ("view", "output"), "Output", "The model's output.", session.output_names)


def _all_arms(session: Session) -> Sequence[Arm]:
    return session.checked.study.arms if session.checked.study else ()


def on_regimens(session: Session) -> Part:
    def words() -> str:
        arms = _all_arms(session)
        return f"on {len(arms)} regimens" if len(arms) > 1 else f"on {arms[0].name}" if arms else ""

    return words


def on_reference(session: Session) -> Part:
    return lambda: f"on {study.reference.name}" if (study := session.checked.study) else ""


def in_subjects(session: Session) -> Part:
    return lambda: f"in {session.project.subjects:,} subject{'s' if session.project.subjects > 1 else ''}"


def split_parts(session: Session) -> Part:
    """The covariate that splits every view, and its cut points. Without covariates there is nothing."""

    def covariates() -> list[str]:
        return covariate_names(session.project, session.model)

    def has_ranges() -> bool:
        view, study = session.project.view, session.checked.study
        spread = study.reference.population.covariates.get(view.split) if study else None
        return view.split in covariates() and (bool(view.cuts) or not isinstance(spread, Categorical))

    tip = "Split every view and table by a covariate. Covariates are added under Population."
    split = CellChoice(session, ("view", "split"), "Split by", tip, covariates, "nothing", ("view", "cuts"))
    cuts = CellField(session, ("view", "cuts"), "Split at", _CUTS_TIP, hint="auto")
    return Only(covariates, [", split by", split, Only(has_ranges, ["at", cuts])])


def measure_parts(session: Session, arms: Callable[[], Sequence[Arm]] | None = None) -> list[Part]:
    """The measure, the output and the window. Its times are those of `arms`, or else of all."""
    measure = CellChoice(
        session,
        ("exposure", "measure"),
        "Measure",
        "What to measure in each subject. In the list, point at one for its definition.",
        lambda: [each.name for each in METRICS],
    )
    output = output_choice(session)
    window = CellField(session, ("exposure", "window"), "Window", WINDOW_TIP)
    level = CellField(session, ("exposure", "level"), "Level", LEVEL_TIP, hint="level")
    unbound = CellField(session, ("exposure", "unbound"), "Unbound fraction", UNBOUND_TIP, hint="1")

    def needs_level() -> bool:
        return any(each.levels for each in METRICS if each.name == measure.currentText())

    def has_unbound() -> bool:
        is_drug = session.model and is_drug_concentration(session.model, max(output.currentIndex(), 0))
        return bool(session.project.exposure.unbound.strip() or (needs_level() and is_drug))

    def level_unit() -> str:
        return session.unit(output.currentText()) if level.text()[-1:].isdigit() else ""

    def has_other_level() -> bool:
        return bool(session.project.exposure.level.strip()) and not needs_level()

    return [
        measure,
        Only(has_other_level, ["(and in the table, times against"]),
        Only(lambda: needs_level() or has_other_level(), [level, level_unit]),
        Only(has_other_level, [")"]),
        "of true",
        output,
        Only(has_unbound, ["× unbound fraction", unbound]),
        "over",
        window,
        suggestions(window, lambda: WINDOWS),
        partial(_window_times, session, arms or partial(_all_arms, session)),
    ]


def _window_times(session: Session, arms: Callable[[], Sequence[Arm]]) -> str:
    question, model = session.checked.question(EXPOSURE), session.checked.model
    if not question or not model:
        return ""
    times = list(dict.fromkeys(filter(None, question.chosen.times(model, arms(), question.display))))
    times = [each.removesuffix(" at steady state") for each in times]
    return f"({'; '.join(times)})" if 0 < len(times) <= 3 else "(each regimen's own)" if times else ""
