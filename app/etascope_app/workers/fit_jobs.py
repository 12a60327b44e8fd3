"""The worker's jobs that fit, and that show a fit. scipy is loaded only there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from etascope import EtascopeError
from etascope.analyses.answer import TextTable
from etascope.analyses.fit.fits import fit_of, fit_simulation, fit_study, saved_priors
from etascope.analyses.fit.page import Control, FitPage, Inquiry
from etascope.core.cache import Cache
from etascope.core.numbers import parse_number
from etascope.core.parallel import workers
from etascope.core.progress import Progress
from etascope.estimation.results import Result
from etascope.project.document import KeptFit, Project, StoredTable
from etascope_app.workers.answer_jobs import Answered
from etascope_app.workers.export_jobs import ExportOutcome
from etascope_app.workers.service import JobProgress

_WITH_INTERVALS = ("Intervals", "Profile", "Bootstrap", "Posterior", "Bands", "New observations")


@dataclass(frozen=True)
class NewFit:
    result: Result
    table: StoredTable
    is_simulated: bool


@dataclass(frozen=True)
class LaterResult:
    before: KeptFit
    after: Result


@dataclass(frozen=True)
class FitPageRequest:
    kept: KeptFit
    reference: KeptFit
    page: str
    chosen: Mapping[str, str]


@dataclass(frozen=True)
class FitPageAnswer:
    question: FitPageRequest
    fits: TextTable
    verdict: str
    notice: str
    page: FitPage | None = None  # It follows in a second answer.
    controls: Sequence[Control] = ()


def fit(cache: Cache, project: Project, is_simulated: bool, *, progress: JobProgress) -> Iterator[NewFit]:
    """On the way it sends each step's objective."""
    result, table = (fit_simulation if is_simulated else fit_study)(project, progress, progress.send)
    yield NewFit(result, table, is_simulated)


def _count(text: str, what: str) -> int:
    if not text.strip() or not (value := parse_number(text)).is_integer():
        raise EtascopeError(f"The number of {what} must be a whole number.")
    return int(value)


def follow_up(
    cache: Cache, project: Project, kept: KeptFit, page: str, chosen: Mapping[str, str], *, progress: Progress
) -> Iterator[LaterResult]:
    """What the page of that name shows."""
    from etascope import fitting

    found, settings = fit_of(project, kept), project.fitting
    with workers() as pool:
        match page:
            case "Profile":
                found = fitting.profile(found, pool=pool, progress=progress)
            case "Contour":
                found = fitting.contour(
                    found, chosen["First"], chosen["Second"], pool=pool, progress=progress
                )
            case "Bootstrap":
                count = _count(settings.refits, "refits")
                found = fitting.bootstrap(found, count, project.seed, pool=pool, progress=progress)
            case "Posterior":
                count = _count(settings.samples, "samples")
                found = fitting.posterior(
                    found, saved_priors(project), count, project.seed, pool=pool, progress=progress
                )
            case _:
                found = fitting.by_group(found, chosen["Column"], pool=pool, progress=progress)
    yield LaterResult(kept, found.result)


def answer(
    cache: Cache, project: Project, question: FitPageRequest, *, progress: Progress
) -> Iterator[Answered]:
    from etascope.analyses.fit import checks as fit_checks
    from etascope.analyses.fit import intervals as fit_intervals
    from etascope.analyses.fit import tables as fit_tables
    from etascope.estimation.summary import cautions

    pages = {
        "Estimates": fit_tables.estimates,
        "Correlations": fit_tables.correlations,
        "Individuals": fit_tables.individuals,
        "Groups": fit_tables.groups,
        "Intervals": fit_intervals.intervals,
        "Profile": fit_intervals.profiles,
        "Contour": fit_intervals.contour,
        "Bootstrap": fit_intervals.bootstrap,
        "Posterior": fit_intervals.posterior,
        "Predictions": fit_checks.predictions,
        "Residuals": fit_checks.residuals,
        "Subjects": fit_checks.subjects,
        "Random effects": fit_checks.effects,
        "VPC": fit_checks.check,
        "Bands": fit_checks.bands,
        "New observations": fit_checks.new_observations,
    }
    fits = project.fitting.fits
    table, verdicts = fit_tables.comparison(project, fits[fits.index(question.reference)])
    result = question.kept.result
    warnings = cautions(result) if question.page in _WITH_INTERVALS else result.warnings
    first = FitPageAnswer(question, table, verdicts[fits.index(question.kept)], " ".join(warnings))
    yield Answered(project, first)
    inquiry = Inquiry(cache, project, question.kept, progress, question.chosen)
    try:
        page = pages[question.page](inquiry)
    except EtascopeError as error:
        page = FitPage(str(error))
    yield Answered(project, replace(first, page=page, controls=inquiry.controls))


def export_fit(
    cache: Cache, project: Project, kept: KeptFit, folder: Path, *, progress: Progress
) -> Iterator[ExportOutcome]:
    from etascope.estimation.summary import cautions
    from etascope.formats.exports.fit_files import write_fit

    write_fit(fit_of(project, kept), folder, progress)
    yield ExportOutcome(f"Wrote {kept.name} to the folder {folder.name}.", cautions(kept.result))
