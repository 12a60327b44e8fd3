"""A project around a NONMEM run."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from etascope.analyses.profiles.dose_histories import dose_groups
from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError, LimitError
from etascope.dosing.events import ITEMS, Events, Evid, as_text
from etascope.dosing.row_time import ROW_TIME
from etascope.formats.models.nonmem.data import read_input
from etascope.formats.models.nonmem.model_text import quoted
from etascope.formats.models.nonmem.results import read_covariance
from etascope.formats.models.nonmem.run import NonmemRun, read_run
from etascope.formats.models.nonmem.stream import ControlStreamError
from etascope.formats.models.nonmem.translation import find_selector
from etascope.formats.tables.text_table import kept_lines
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.population.uncertainty import draw_parameters
from etascope.project.document import (
    DoseRow,
    PopulationEntry,
    Project,
    RegimenEntry,
    StoredTable,
    UncertaintyEntry,
)
from etascope.project.edits.model import add_missing_covariates, project_for
from etascope.project.edits.study_data import MAX_DATA_CELLS, dose_rows_of, first_course
from etascope.project.reading.dose_rows import routes

_MAX_REGIMENS = 8
_RUNNING_TIME = f"{ROW_TIME} <- t  # In a fit or a data set, the time of the next row, as in NONMEM"


def project_of(run: NonmemRun) -> Project:
    if line := run.translation.row_amount_line:
        raise ControlStreamError(
            line,
            "for a dose that is lagged, additional or still running, NONMEM reads AMT on the next row. "
            "A regimen has no such rows, so this run cannot become a project; `etascope simulate` and "
            "`etascope fit` take it. If the dose's own amount is meant, give it a data item of its own.",
        )
    run, about_outputs = _with_outputs_apart(run)
    model, about_time = _with_running_time(run)
    uncertainty, about_uncertainty = _uncertainty(run)
    try:
        comparison = run.compare().sentence
    except EtascopeError as error:
        comparison = f"PRED could not be compared: {error}"
    sentences = [*run.notes, about_uncertainty, comparison, about_time, about_outputs]
    project = project_for(_with_caution(model.text, run)).model_copy(update={"uncertainty": uncertainty})
    if run.events is None or run.data is None:
        dosed = [name for name, index in routes(model).items() if index == model.default_compartment]
        doses = tuple(DoseRow(time="0", amount="100", route=name) for name in dosed)
        project = add_missing_covariates(project.having(("regimens", 0, "doses"), doses))
    else:
        project, about_data = _with_data(project, model, run.events, run.data.file.name)
        project, about_doses = _with_regimens(project, model, run.events)
        sentences += [*about_doses, *about_data]
    return project.having(("about",), " ".join(filter(None, sentences)))


def _with_caution(text: str, run: NonmemRun) -> str:
    """Say in the model text that a run's values are not its results, so that every answer repeats it."""
    if run.outcome.file or not run.outcome.is_estimated:
        return text
    caution = f"The model was read with the initial estimates of {run.path.name}, for lack of final ones."
    return text.replace("{\n", f"{{\n  caution <- {quoted(caution)}\n", 1)


def _with_outputs_apart(run: NonmemRun) -> tuple[NonmemRun, str]:
    """Split the output by a flag such as TYPE. Otherwise different analytes would share one axis."""
    if run.data is None or run.translation.selector:
        return run, ""
    selector = find_selector(run.stream, run.translation.layout, read_input(run.stream), run.data)
    if not selector:
        return run, ""
    try:
        apart = read_run(run.path, selector)
    except ControlStreamError:
        return run, f"The observations of every {selector} are drawn together."
    codes = ", ".join(str(each.code) for each in apart.translation.outputs)
    return apart, f"There is an output for each {selector} ({codes}). In a table, DVID counts them from 1."


def _with_running_time(run: NonmemRun) -> tuple[Model, str]:
    """A curve has no rows for TIME to step along. For a table, `by_rows` takes this line out again."""
    if not run.translation.reads_row_time:
        return run.model, ""
    model = parse_model(run.model.text.replace("\n  model({\n", f"\n  model({{\n    {_RUNNING_TIME}\n"))
    sentence = (
        "The kinetics read TIME. In fits and data sets it moves by rows, as in NONMEM. "
        "A curve has no rows, so there it runs on, as it would with dense ones."
    )
    if run.events is not None and len(run.events.observations):
        try:
            shift = replace(run, model=model).distance(run.predictions()).max()
        except EtascopeError as error:
            return model, f"{sentence} The two could not be compared: {error}"
        sentence += f" On the data's own rows, that moves PRED by up to {shift:.2g} of a subject's peak."
    return model, sentence


def _uncertainty(run: NonmemRun) -> tuple[UncertaintyEntry, str]:
    covariance, sentence = read_covariance(run.outcome, run.translation.names, run.path)
    if covariance is None:
        return UncertaintyEntry(), sentence
    matrix = _table(f"{run.path.stem}.cov", dict(zip(covariance.names, covariance.matrix, strict=True)))
    try:
        draw_parameters(run.model, covariance)
    except EtascopeError as error:
        sentence = f"The matrix in {matrix.source} is loaded but switched off. {error}"
        return UncertaintyEntry(matrix=matrix), sentence
    return UncertaintyEntry(method="Covariance matrix", matrix=matrix), sentence


def _table(source: str, columns: Mapping[str, Array]) -> StoredTable:
    return (
        StoredTable(source=source, lines=kept_lines(columns, source, MAX_DATA_CELLS))
        if columns
        else StoredTable()
    )


def _with_data(project: Project, model: Model, events: Events, source: str) -> tuple[Project, list[str]]:
    baseline = {name: events[name][events.bounds[:-1]] for name in model.covariates}
    project = project.having(("population",), PopulationEntry(table=_table(source, baseline)))
    sentences = []
    if varying := [name for name in baseline if (events[name] != baseline[name][events.owner]).any()]:
        sentences.append(f"The population keeps each subject's first {', '.join(varying)}; the data vary.")
    unused = [item for item in ("RATE", "DUR", "II", "ADDL", "SS", "CMT") if not np.nansum(abs(events[item]))]
    names = [name for name in (*ITEMS, *events.columns) if name in events.columns]
    try:
        data = _table(source, {name: events[name] for name in names if name not in (*unused, ROW_TIME)})
    except LimitError as error:
        return project, [*sentences, f"The project does not keep the data set. {error}"]
    return project.having(("data",), data), sentences


def _with_regimens(project: Project, model: Model, events: Events) -> tuple[Project, list[str]]:
    """A regimen for each of the commonest dosing histories. Names go into exports, so they hold no ID."""
    groups = dose_groups(events, model.compartment_names, model.default_compartment)
    course = first_course(events)
    chosen = {
        group[0]: np.flatnonzero(course & (events.owner == group[0])) for group in groups[:_MAX_REGIMENS]
    }
    regimens = tuple(
        RegimenEntry(
            name=f"Dosing history {number}" if len(groups) > 1 else "As in the data",
            hidden=subject != groups[0][0],
            doses=dose_rows_of(events, rows, model),
        )
        for number, (subject, rows) in enumerate(chosen.items(), 1)
    )
    shown = chosen[groups[0][0]]
    times = np.unique(events["TIME"][shown[events["EVID"][shown] == Evid.OBSERVATION]])
    sentences = []
    if len(groups) > 1:
        sentences.append(
            f"The data have {len(groups):,} dosing histories. The commonest is in view, "
            f"and {len(regimens) - 1} more can be shown."
        )
    rows = np.concatenate(list(chosen.values()))
    if np.count_nonzero(np.isin(events.owner, list(chosen))) > len(rows):
        sentences.append("A regimen follows its subject until their clock starts again.")
    if (events["CMT"][rows] < 0).any():
        sentences.append("The regimens leave out the rows that empty a compartment.")
    sampling = ", ".join(map(as_text, times.tolist())) or project.sampling
    return project.model_copy(update={"regimens": regimens, "sampling": sampling}), sentences
