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
    whole = np.array([each.bioavailability is ONE for each in model.compartments] + [True])[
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
    if len(model.outputs) > 1:
        items["DVID"] = np.where(observes, records.output + 1.0, np.nan)
    return items
