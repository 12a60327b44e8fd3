"""The kept fits as an analysis: one page about one fit, or a summary of them all."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from etascope.analyses.answer import Analysis, Answer, ExportedTable, Finish, TextTable, Work
from etascope.analyses.fit.context import Control, PageContext
from etascope.analyses.fit.fits import kept_fit
from etascope.analyses.fit.pages import FIT_PAGES, FitPage, page_named
from etascope.analyses.fit.tables import comparison
from etascope.core.errors import EtascopeError
from etascope.core.notes import as_notes
from etascope.core.progress import part_of
from etascope.estimation.summary import cautions
from etascope.project.document import KeptFit, Project
from etascope.project.reading.problems import CellReader
from etascope.project.study import Study

_NO_FITS = "The project keeps no fit. Make one in the Fit view."


@dataclass(frozen=True)
class FitQuestion:
    """Fits are named by their ids."""

    reference: int | None  # The fit with which the others are compared. None where the project has no fit.
    fit: int | None = None  # Without one, a page is about the newest fit and a summary about every fit.
    page: str = ""  # Without one, the answer is a summary.
    choices: Mapping[str, str] = field(default_factory=dict)  # By the names of the page's controls.


@dataclass(frozen=True, eq=False, kw_only=True)
class FitPageAnswer(Answer):
    """One page, with what the Fit view shows around it."""

    question: FitQuestion
    comparison: TextTable  # Of all kept fits.
    verdict: str  # The test of this fit against the reference.
    controls: tuple[Control, ...] = ()
    is_whole: bool = False  # An early answer has only the comparison and the notes.


def read_question(cells: CellReader, study: Study) -> FitQuestion:
    fits = study.project.fitting.fits
    return FitQuestion(reference=fits[0].id if fits else None)


def answer_fit(project: Project, question: FitQuestion, work: Work) -> Iterator[Answer]:
    """A kept fit has its own model and data, so this needs no study and no other cell of the project."""
    if question.reference is None:
        yield Answer(sentence=_NO_FITS)
        return
    reference = kept_fit(project, question.reference)
    fits = project.fitting.fits if question.fit is None else (kept_fit(project, question.fit),)
    table, verdicts = comparison(project, reference)
    if not question.page:
        yield _summary(project, fits, reference, table, verdicts, work)
        return
    page, kept = page_named(question.page), fits[-1]
    early = FitPageAnswer(
        sentence=f"{page.name} of {kept.name}.",
        notes=as_notes(cautions(kept.result) if page.shows_uncertainty else kept.result.warnings),
        question=question,
        comparison=table,
        verdict=verdicts[kept.id],
    )
    yield early
    context = PageContext(project, kept, work, question.choices)
    shown = _page_or_reason(page, context)
    yield replace(
        early,
        sentence=shown.sentence,
        conclusion=shown.conclusion,
        tables=shown.tables,
        figures=shown.figures,
        notes=as_notes([*early.notes, *shown.notes]),
        controls=tuple(context.controls),
        is_whole=True,
    )


def _page_or_reason(page: FitPage, context: PageContext) -> Answer:
    """A page that does not apply says why. Its controls stay, so that the user can choose again."""
    try:
        shown = page.answer(context)
        return replace(shown, figures=tuple(replace(each, title=page.name) for each in shown.figures))
    except EtascopeError as error:
        output = "".join(f" for {each.value}" for each in context.controls if each.name == "Output")
        return Answer(sentence=f"{page.name} of {context.name}{output}: none.", conclusion=str(error))


def _summary_pages(context: PageContext) -> Iterator[tuple[FitPage, Answer]]:
    """A page that offers a choice of output comes once for each output."""
    for page in (each for each in FIT_PAGES if each.in_summary(context.result)):
        for output in context.model.outputs:
            context.chosen, context.controls = {"Output": output.name}, []
            yield page, _page_or_reason(page, context)
            if not any(control.name == "Output" for control in context.controls):
                break


def _summary(
    project: Project,
    fits: tuple[KeptFit, ...],
    reference: KeptFit,
    compared: TextTable,
    verdicts: Mapping[int, str],
    work: Work,
) -> Answer:
    tables, figures, notes = [replace(compared, title="Fits")], [], []
    findings = [verdicts[kept.id] for kept in fits if verdicts[kept.id]]
    for index, kept in enumerate(fits):
        context = PageContext(project, kept, replace(work, progress=part_of(work.progress, index, len(fits))))
        notes += [f"{kept.name}: {each}" for each in cautions(kept.result)]
        for page, shown in _summary_pages(context):
            text = f"{shown.sentence} {shown.conclusion}"
            tables += [replace(each, title=f"{kept.name}: {page.name}") for each in shown.tables]
            figures += [replace(each, caption=text) for each in shown.figures]
            notes += [f"{kept.name}: {each}" for each in shown.notes]
            if not shown.figures:
                findings.append(text)
        for kind, sample in (("Bootstrap", kept.result.bootstrap), ("Posterior", kept.result.posterior)):
            if sample:
                findings.append(f"{kind} of {kept.name}: {sample.method}")
    sentence = f"Estimates and checks of {', '.join(kept.name for kept in fits)}"
    if len(project.fitting.fits) > 1:
        sentence += f", with {reference.name} as the reference"
    return Answer(
        sentence=f"{sentence}.",
        conclusion="\n".join(findings),
        tables=tuple(tables),
        figures=tuple(figures),
        notes=as_notes(notes),
    )


def _export(study: Study, question: FitQuestion, work: Work, finish: Finish) -> ExportedTable:
    """The list of fits. One fit's own numbers are exported as a folder, by `write_fit`."""
    if question.reference is None:
        raise EtascopeError(_NO_FITS)
    project = study.project
    reference = kept_fit(project, question.reference)
    table, _ = comparison(project, reference)
    notes = [f"{kept.name}: {each}" for kept in project.fitting.fits for each in kept.result.warnings]
    parts = (finish(each.to_frame()) for each in [table])
    sentence = f"The kept fits, with {reference.name} as the reference."
    return ExportedTable(sentence, parts, len(table.rows), lambda: notes)


FIT: Analysis[FitQuestion, Answer] = Analysis(
    "fit",
    "Fits",
    "The fits that the project keeps, with their estimates, intervals and checks.",
    read_question,
    lambda study, question, work: answer_fit(study.project, question, work),
    is_asked=lambda question: question.reference is not None,
    export=_export,
)
