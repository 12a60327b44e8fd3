"""The simulated data set: every subject's rows, with NONMEM's items, predictions and observations."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from etascope.arrays import Array, expand_ranges
from etascope.dosing.events import MODELLED_DURATION, Evid, categorise
from etascope.errors import EtascopeError
from etascope.language.graph import ONE, Node
from etascope.population.columns import table_column
from etascope.simulation.run import Run
from etascope.simulation.solve import Progress

_ROWS_AT_ONCE = 250_000


def row_count(run: Run) -> int:
    return int(np.diff(run.events.bounds)[run.problem.designs].sum())


def frames(
    run: Run, keep: Sequence[str] = (), *, subjects: int | None = None, in_time_order: bool = False
) -> Iterator[pd.DataFrame]:
    """The data set in parts of whole subjects, so that a large one never has to fit in memory."""
    events, designs = run.events, run.problem.designs[:subjects]
    items, typical = _items(run), run.without_effects()
    covariates = {
        name: column
        for name, column in run.cohort.covariates.items()
        if name.upper() not in {*items, "ID", "DV"}
    }
    for name in keep:
        if name not in run.model.variables and name not in covariates and (heading := events.find(name)):
            covariates[name] = table_column(events, heading, backward=False)
    kept = {name: run.model.lookup(name) for name in keep if name not in covariates}
    for name in kept.keys() & {*items, "ID", "DV", "IPRED", "PRED"}:
        raise EtascopeError(f"The variable {name} cannot be kept: the data set has a column of that name.")
    ends = np.cumsum(np.diff(events.bounds)[designs])
    parts = np.split(np.arange(len(designs)), np.flatnonzero(np.diff((ends - 1) // _ROWS_AT_ONCE)) + 1)
    shared = (
        _on_all_rows(typical, [run.prediction], np.zeros(1, dtype=np.intp), typical.progress)
        if len(typical) == 1
        else None
    )
    for number, chosen in enumerate(parts):
        owner, rows = expand_ranges(events.bounds[designs[chosen]], events.bounds[designs[chosen] + 1])
        who = chosen[owner]

        def report(share: float, number: int = number) -> None:
            run.progress((number + share) / len(parts))

        nodes = [run.prediction, *run.error_arguments, *kept.values()]
        prediction, *rest = _on_all_rows(run, nodes, chosen, report)
        population = (
            shared[0][rows]
            if shared
            else _on_all_rows(typical, [run.prediction], chosen, typical.progress)[0]
        )
        observed = run.observed(rows, who, prediction, rest[: len(run.error_arguments)])
        impossible = np.isnan(observed) & ~np.isnan(prediction) & (events["MDV"][rows] == 0)
        run.note_failures(
            who[impossible], events["TIME"][rows[impossible]], "the error line has an impossible argument"
        )
        columns = {"ID": run.ids[who]} | {name: item[rows] for name, item in items.items()}
        columns["MDV"] = np.where(np.isfinite(observed), columns["MDV"], 1)
        columns |= {
            "DV": np.where(np.isfinite(observed), observed, np.nan),
            "IPRED": prediction,
            "PRED": population,
        }
        columns |= {name: column.on_rows(rows, who) for name, column in covariates.items()}
        columns |= zip(kept, rest[len(run.error_arguments) :], strict=True)
        order = slice(None) if in_time_order else np.lexsort((events.lines[rows], owner))
        yield pd.DataFrame({name: values[order] for name, values in columns.items()})


def _on_all_rows(run: Run, nodes: Sequence[Node], subjects: Array, progress: Progress) -> list[Array]:
    """Each expression on every row of these consecutive subjects, one subject after the other."""
    bounds, designs = run.events.bounds, run.problem.designs[subjects]
    lengths = np.diff(bounds)[designs]
    offsets = np.cumsum(lengths) - lengths - bounds[designs]
    results = [np.empty(lengths.sum()) for _ in nodes]
    for piece in run.pieces(np.arange(len(run.events)), nodes, subjects, progress):
        place = piece.rows + offsets[piece.subjects - subjects[0]]
        real = np.broadcast_to(piece.rows >= 0, place.shape)
        for result, values in zip(results, piece.values, strict=True):
            result[place[real]] = values[real]
    return results


def _items(run: Run) -> dict[str, Array]:
    """The event items of each row of the table, in the numbers that NONMEM reads."""
    events, records, names = run.events, run.problem.records, run.model.compartment_names
    observes = events["EVID"] == Evid.OBSERVATION
    labels, codes = categorise(events["CMT"])
    numbers = {name.casefold(): index + 1.0 for index, name in enumerate(names)} | {
        str(n + 1): n + 1.0 for n in range(len(names))
    }
    compartment = np.where(
        observes, np.array([numbers.get(label.casefold(), np.nan) for label in labels])[codes], np.nan
    )
    compartment = np.where(
        records.compartment < 0, compartment, (records.compartment + 1) * np.where(records.switch < 0, -1, 1)
    )
    # NONMEM has no DUR. A rate means the same only where F is 1; elsewhere RATE -2 keeps the duration.
    whole = np.array([each.bioavailability is ONE for each in run.model.compartments] + [True])[
        records.compartment
    ]
    timed = events["DUR"] > 0
    rate = np.where(
        timed,
        np.where(whole, events["AMT"] / np.where(timed, events["DUR"], 1), MODELLED_DURATION),
        events["RATE"],
    )
    items = {"TIME": events["TIME"], "EVID": events["EVID"].astype(int), "MDV": events["MDV"].astype(int)}
    items |= {"AMT": events["AMT"], "CMT": compartment, "RATE": rate}
    if (timed & ~whole).any():
        items["DUR"] = np.where(whole, 0, events["DUR"])
    items |= {"II": events["II"], "ADDL": events["ADDL"], "SS": events["SS"].astype(int)}
    if len(run.model.outputs) > 1:
        items["DVID"] = np.where(observes, records.output + 1.0, np.nan)
    return items
