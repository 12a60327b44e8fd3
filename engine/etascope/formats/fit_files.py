"""The folder that holds a fit: fit.json, the model with its estimates, and tables."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from etascope.errors import EtascopeError
from etascope.estimation.adoption import fitted_model
from etascope.estimation.fit import Fit
from etascope.estimation.residuals import Diagnostics, diagnose
from etascope.estimation.results import Result
from etascope.estimation.summary import cautions, summarise
from etascope.formats.catalogue import make_folder
from etascope.formats.dataset_file import write_frames
from etascope.formats.files import PathLike, replacing
from etascope.formats.record import now
from etascope.language.reader import parse_model
from etascope.progress import Progress, no_progress

_TABLES = (
    "estimates",
    "covariance",
    "predictions",
    "individuals",
    "shared",
    "profile",
    "contour",
    "bootstrap",
    "posterior",
)
FILES = ("fit.json", "fitted.R", *(f"{name}.csv" for name in _TABLES))


def _summary(result: Result, found: Diagnostics) -> dict[str, object]:
    content: dict[str, object] = {
        "etascope": version("etascope"),
        "written": now(),
        "method": result.method,
        "converged": result.converged,
        "warnings": cautions(result),
        "notes": result.notes,
        "subjects": result.subjects,
        "observations": result.observations,
        "loglik": result.loglik,
        "ofv": result.ofv,
        "aic": result.aic,
        "bic": result.bic,
        "estimates": result.values,
        "se": result.errors,
        "fixed": [name for name in result.values if name not in result.estimated],
        "correlations": {
            name: dict(zip(result.errors, row, strict=True))
            for name, row in zip(result.errors, result.correlations.tolist(), strict=True)
        },
        "shrinkage": found.shrinkage,
        "profile": {each.name: [each.lower, each.upper] for each in result.profiles},
    }
    for kind, sample in (("bootstrap", result.bootstrap), ("posterior", result.posterior)):
        if sample:
            content[kind] = {name: sample.interval(name) for name in sample.names}
            content[f"{kind}_method"] = sample.method
    if result.bootstrap:
        content["bootstrap_failed"] = result.bootstrap.attempts - len(result.bootstrap.rows)
    if result.posterior:
        content["effective_sample_size"] = result.posterior.effective
    if result.groups:
        content["groups"] = asdict(result.groups)
    return content | {"options": asdict(result.options), "model": result.model.split("\n")}


def _estimates(result: Result, found: Diagnostics) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "NAME": line.name,
            "TITLE": line.title,
            "UNIT": line.unit,
            "ESTIMATE": line.value,
            "SE": line.error,
            "RSE_PERCENT": line.relative_error,
            "STATUS": line.status,
            "SHRINKAGE_PERCENT": found.shrinkage.get(line.name),
        }
        | {
            f"{kind.upper()}_{side}": limit
            for kind, limits in line.intervals.items()
            for side, limit in zip(("LOWER", "UPPER"), limits, strict=True)
        }
        for line in summarise(result)
    )


def fit_tables(result: Result, found: Diagnostics) -> dict[str, pd.DataFrame]:
    """By the stem of their file's name."""
    rows = found.residuals
    people = found.individuals
    outputs = parse_model(result.model).outputs
    tables = {
        "estimates": _estimates(result, found),
        "covariance": pd.DataFrame(list(result.covariance), columns=list(result.errors)),
        "predictions": pd.DataFrame(
            {
                "ID": np.array(people.ids, dtype=object)[rows.subject],
                "TIME": rows.time,
                "OUTPUT": np.array([each.name for each in outputs], dtype=object)[rows.output],
                "DV": rows.observed,
                "CENS": rows.censored,
                "PRED": rows.pred,
                "IPRED": rows.ipred,
                "IWRES": rows.iwres,
                "CWRES": rows.cwres,
            }
        ),
        "individuals": pd.DataFrame(
            {"ID": people.ids} | people.covariates | people.effects | people.parameters
        ),
        "shared": pd.DataFrame(
            [(name, *each) for name, levels in found.shared.items() for each in levels.items()],
            columns=["EFFECT", "LEVEL", "VALUE"],
        ),
        "profile": pd.DataFrame(
            [
                (each.name, *point)
                for each in result.profiles
                for point in zip(each.values, each.rises, strict=True)
            ],
            columns=["NAME", "VALUE", "OFV_RISE"],
        ),
    }
    if grid := result.contour:
        points = [
            (first, second, rise)
            for first, row in zip(grid.first, grid.rises, strict=True)
            for second, rise in zip(grid.second, row, strict=True)
        ]
        tables["contour"] = pd.DataFrame(points, columns=[*grid.names, "OFV_RISE"])
    for kind, sample in (("bootstrap", result.bootstrap), ("posterior", result.posterior)):
        if sample:
            tables[kind] = pd.DataFrame(list(sample.rows), columns=list(sample.names))
    return {name: table for name, table in tables.items() if len(table)}


def prepare_folder(folder: Path) -> None:
    """Before a long fit, so that a bad name costs no work. Only an earlier fit's files are ever replaced."""
    make_folder(folder)
    taken = [name for name in FILES if (folder / name).exists()]
    if taken and "fit.json" not in taken:
        raise EtascopeError(f"{folder} has a file {taken[0]} that is not from a fit. Choose another folder.")


def write_fit(fit: Fit, folder: PathLike, progress: Progress = no_progress) -> Diagnostics:
    folder, result, found = Path(folder), fit.result, diagnose(fit, progress)
    prepare_folder(folder)
    texts = {
        "fit.json": json.dumps(_summary(result, found), indent=2, ensure_ascii=False, allow_nan=False) + "\n",
        "fitted.R": fitted_model(result).text,
    }
    tables = {f"{name}.csv": table for name, table in fit_tables(result, found).items()}
    for name, text in texts.items():
        with replacing(folder / name) as draft:
            draft.write_text(text, encoding="utf-8")
    for name, table in tables.items():
        write_frames([table], folder / name, missing="")
    # An earlier fit's bootstrap would pass for this one's.
    for name in set(FILES) - {*texts, *tables}:
        (folder / name).unlink(missing_ok=True)
    return found
