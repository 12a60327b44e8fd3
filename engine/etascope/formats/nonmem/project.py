"""A project around a NONMEM run."""

from collections.abc import Mapping

import numpy as np

from etascope.arrays import Array
from etascope.dosing.events import Events, Evid, as_text
from etascope.dosing.regimen import Start
from etascope.errors import EtascopeError
from etascope.formats.nonmem.results import read_covariance
from etascope.formats.nonmem.run import NonmemRun
from etascope.population.uncertainty import draw_parameters
from etascope.project.document import DoseRow, Population, Project, Regimen, Table, Uncertainty
from etascope.project.dose_rows import MODELLED, routes
from etascope.project.edits import add_missing_covariates, project_for


def project_of(run: NonmemRun) -> Project:
    model, events = run.model, run.events
    uncertainty, about_uncertainty = _uncertainty(run)
    try:
        comparison = run.compare().sentence
    except EtascopeError as error:
        comparison = f"PRED could not be compared: {error}"
    sentences = [*run.notes, about_uncertainty, comparison]
    project = project_for(model.text).model_copy(update={"uncertainty": uncertainty})
    if events is None:
        doses = (
            (DoseRow(time="0", amount="100", route=_route(run, run.translation.layout.dosed)),)
            if model.compartments
            else ()
        )
        project = add_missing_covariates(project.having(("regimens", 0, "doses"), doses))
    else:
        source, firsts = run.data.file.name if run.data else "", events.bounds[:-1]
        rows = _first_course(events)
        times = np.unique(events["TIME"][rows[events["EVID"][rows] == Evid.OBSERVATION]])
        name = f"As subject {events.ids[0]}" if events.ids else "As in the data"
        baseline = {name: events[name][firsts] for name in model.covariates}
        project = project.model_copy(
            update={
                "data": _table(source, _filled(events)),
                "regimens": (Regimen(name=name, doses=_doses(run, events, rows)),),
                "sampling": ", ".join(map(as_text, times.tolist())) or project.sampling,
                "population": Population(table=_table(source, baseline)),
            }
        )
        given = np.bincount(events.owner, events["AMT"] * (events["ADDL"] + 1))
        if not np.allclose(given, given[0]):
            sentences.append("The regimen is the first subject's; others in the data got other doses.")
        if len(rows) < events.bounds[1]:
            sentences.append("The regimen follows the first subject up to their first reset.")
        if (events["CMT"][rows] < 0).any():
            sentences.append("The regimen leaves out the rows that empty a compartment.")
        if varying := [name for name in baseline if (events[name] != baseline[name][events.owner]).any()]:
            sentences.append(
                f"The population keeps each subject's first {', '.join(varying)}; the data vary."
            )
    return project.having(("about",), " ".join(filter(None, sentences)))


def _uncertainty(run: NonmemRun) -> tuple[Uncertainty, str]:
    covariance, sentence = read_covariance(run.outcome, run.translation.names)
    if covariance is None or run.outcome.file is None:
        return Uncertainty(), sentence
    matrix = _table(
        f"{run.outcome.file.stem}.cov", dict(zip(covariance.names, covariance.matrix, strict=True))
    )
    try:
        draw_parameters(run.model, covariance)
    except EtascopeError as error:
        return Uncertainty(
            matrix=matrix
        ), f"The matrix in {matrix.source} is loaded but switched off. {error}"
    return Uncertainty(method="Covariance matrix", matrix=matrix), sentence


def _filled(events: Events) -> dict[str, Array]:
    """Without the dose items that no row has."""
    columns = {
        name: cells
        for name, cells in events.columns.items()
        if name not in ("RATE", "DUR", "II", "ADDL", "SS", "CMT") or np.nan_to_num(cells).any()
    }
    order = [name for name in ("ID", "TIME", "EVID", "MDV", "AMT", "DV") if name in columns]
    return {name: columns[name] for name in [*order, *columns]}


def _table(source: str, columns: Mapping[str, Array]) -> Table:
    if not columns:
        return Table()
    rows = zip(*(map(as_text, cells.astype(float).tolist()) for cells in columns.values()), strict=True)
    return Table(source=source, lines=tuple("\t".join(row) for row in (columns, *rows)))


def _first_course(events: Events) -> Array:
    """The first subject's rows, up to a reset."""
    resets = np.flatnonzero(events.is_reset[1 : events.bounds[1]]) + 1
    return np.arange(resets[0] if len(resets) else events.bounds[1])


def _route(run: NonmemRun, compartment: int) -> str:
    return next(name for name, index in routes(run.model).items() if index == compartment - 1)


def _doses(run: NonmemRun, events: Events, rows: Array) -> tuple[DoseRow, ...]:
    doses = []
    for row in rows[events.is_dose[rows] | events.is_reset[rows]].tolist():
        time, amount, rate, interval, more, steady, compartment = (
            float(events[item][row]) for item in ("TIME", "AMT", "RATE", "II", "ADDL", "SS", "CMT")
        )
        if not events.is_dose[row]:
            doses.append(DoseRow(time=as_text(time), start=Start.RESET.value))
            continue
        modelled = {float(code): name for name, code in MODELLED.items()}
        start = Start.RESET if events.is_reset[row] else Start.PLAIN
        repeats = bool(interval and (more or steady))
        dose = DoseRow(
            time=as_text(time),
            amount=as_text(amount) if amount or not steady else "",
            route=_route(run, int(compartment)),
            infusion=f"{as_text(rate)} /time" if rate > 0 else modelled.get(rate, ""),
            interval=as_text(interval) * repeats,
            count=as_text(more + 1) * repeats,
            start={1.0: Start.STEADY, 2.0: Start.ADD_STEADY}.get(steady, start).value,
        )
        doses.append(dose)
    return tuple(doses)
