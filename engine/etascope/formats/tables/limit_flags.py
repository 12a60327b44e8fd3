"""Reads the many ways of marking a value below the limit of quantification into BLQ and LLOQ columns."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from etascope.core.arrays import Array
from etascope.dosing.doubts import Doubt, Matters, column_option
from etascope.dosing.events import Events, categorise, is_filled
from etascope.formats.tables.column_roles import ROLES, named, plain_name

_FLAG = re.compile(r"(IS|PC|DV)?(BLQ|BQL|BLOQ|BLLOQ|BELOWL?LOQ|CENS)(F|FL|FN|FLG|FLAG|N)?")
_CENSORING = {"CENSOR", "CENSORED", "CENSORING", "CNSR"}  # These may mean BLQ, or the end of follow-up.
_LIMIT_FLAG = re.compile(r"L?LOQ(F|FL|FN|FLG|FLAG)")
_ABOVE_FLAG = re.compile(r"(ALQ|AQL|ALOQ|AULOQ|ULOQ(?=F))(F|FL|FN|FLG|FLAG|N)?")
_LIMITS = {"LLOQ", "LOQ", "LLQ", "ALLOQ", "PCLLOQ", "DVLLOQ", "DVLOQ"}
BELOW_WORD = re.compile(r"<? ?(blq|bql|bloq|blloq)\b.*|< ?l?loq\b.*", re.IGNORECASE)
YES = {"1", "y", "yes", "t", "true", "x"}
NO = {"", "0", "n", "no", "f", "false", "-"}


def is_set(flags: Array) -> Array:
    """Whether each flag is set: anything but an empty cell, 0, "no", "false" and the like."""
    labels, codes = categorise(flags)
    return np.asarray(np.array([label.casefold() not in NO for label in labels])[codes])


def is_limit_column(name: str) -> bool:
    """Whether the name is that of a limit of quantification, or of a flag for values beyond one."""
    spelled = plain_name(name)
    return spelled in {*_LIMITS, *_CENSORING, "LIMIT"} or any(
        flag.fullmatch(spelled) for flag in (_FLAG, _LIMIT_FLAG, _ABOVE_FLAG)
    )


def with_limit_flags(events: Events, kept: Collection[str]) -> Events:
    """The events with BLQ and LLOQ from such columns. `kept` names covariates to leave, in lower case."""
    if "DV" not in events.columns:
        return events
    events = _with_limit(events)
    for name in [name for name in events.columns if name not in ROLES and name.casefold() not in kept]:
        cells, spelled = events[name], plain_name(name)
        if name.upper() in ("BLQ", "CENS") and cells.dtype != object:
            continue
        if _ABOVE_FLAG.fullmatch(spelled) and (above := is_set(cells) & events.is_sample).any():
            cause = "marks a value above the limit of quantification. Give such rows CENS -1"
            events = events.doubting(_doubt(events, name, above, cause))
        elif spelled in _CENSORING and (marked := is_set(cells) & events.is_sample).any():
            cause = (
                f"marks a censored value. Use {column_option(name, 'CENS')}, with 1 below DV and -1 above it"
            )
            events = events.doubting(_doubt(events, name, marked, cause))
        elif _FLAG.fullmatch(spelled) or _LIMIT_FLAG.fullmatch(spelled):
            events = _with_flag(events, name)
        elif cells.dtype == object:  # Such as a laboratory's result as text, or a remark.
            labels, codes = categorise(cells)
            below = np.array([bool(BELOW_WORD.fullmatch(label)) for label in labels])[codes]
            events = _marked(events, name, below)
    return events


def _doubt(events: Events, name: str, rows: Array, cause: str) -> Doubt:
    message = f"{events.place(rows)}: {name} {cause}, or leave the column out with {column_option(name)}."
    return Doubt(name, message, Matters.FOR_OBSERVED_VALUES)


def _with_flag(events: Events, name: str) -> Events:
    labels, codes = categorise(events[name])
    is_yes = [
        label.casefold() in YES or label[:1] == "<" or bool(BELOW_WORD.fullmatch(label)) for label in labels
    ]
    below = np.array(is_yes)[codes]
    if (unknown := is_set(events[name]) & ~below & events.is_sample).any():
        cause = f"is “{labels[codes[unknown][0]]}”. Write 1 for a value below the limit and 0 for any other"
        return events.doubting(_doubt(events, name, unknown, cause))
    if name.upper() in ("BLQ", "CENS"):
        return events.having(**{name: below.astype(float)})
    return _marked(events, name, below)


def _marked(events: Events, name: str, below: Array) -> Events:
    below = below & events.is_sample
    flag = events.find("BLQ") or "BLQ"
    known = is_set(events[flag]) if flag in events.columns else np.zeros(len(events), dtype=bool)
    if not (below & ~known).any():
        return events
    note = f"{name} marks values below the limit of quantification: {np.count_nonzero(below):,}."
    return events.having(**{flag: (below | known).astype(float)}).noting(note)


def _with_limit(events: Events) -> Events:
    own = events.find("LLOQ")
    for name in [own] if own else named(events.columns, _LIMITS):
        if not is_filled(events[name]).any():
            continue
        labels = set(categorise(events[name][events.is_sample])[0]) if events.is_sample.any() else set()
        if {"0", "1"} <= labels <= {"0", "1", ""} or {each.casefold() for each in labels} & {
            "y",
            "yes",
            "true",
        }:
            cause = f"could be a flag and not the limit. If so, use {column_option(name, 'BLQ')}"
            return events.doubting(_doubt(events, name, is_set(events[name]), cause))
        if not own:
            units = {**events.units, "LLOQ": events.units[name]} if name in events.units else events.units
            events = replace(events.having(LLOQ=events[name]), units=units)
            return events.noting(f"{name} is read as the limit of quantification.")
    return events
