"""An event table's items as NONMEM reads them."""

import numpy as np

from etascope.arrays import Array
from etascope.dosing.events import MODELLED_DURATION, Evid, categorise
from etascope.dosing.records import Records
from etascope.language.graph import ONE
from etascope.language.model import Model


def nonmem_items(model: Model, records: Records) -> dict[str, Array]:
    events, names = records.events, model.compartment_names
    observes = events["EVID"] == Evid.OBSERVATION
    labels, codes = categorise(events["CMT"])
    numbers = {name.casefold(): number for number, name in enumerate(names, start=1)}
    numbers |= {str(number): number for number in range(1, len(names) + 1)}
    observed = np.array([numbers.get(label.casefold(), np.nan) for label in labels], dtype=float)[codes]
    acted_on = (records.compartment + 1) * np.where(records.switch < 0, -1, 1)
    compartment = np.where(records.compartment < 0, np.where(observes, observed, np.nan), acted_on)

    # NONMEM has no DUR. A rate means the same only where F is 1; elsewhere RATE -2 keeps the duration.
    scaled = [index for index, each in enumerate(model.compartments) if each.bioavailability is not ONE]
    whole = ~np.isin(records.compartment, scaled)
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
    if len(model.outputs) > 1:
        items["DVID"] = np.where(observes, records.output + 1.0, np.nan)
    return items
