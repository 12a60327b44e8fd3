"""Short ways to write a model, a table and a run."""

import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import etascope

REFERENCE = Path(__file__).parent / "reference"


def function(ini, model):
    return f"m <- function() {{\n  ini({{\n{ini}\n  }})\n  model({{\n{model}\n  }})\n}}\n"


def table(*rows):
    return etascope.read_events(pd.DataFrame(rows))


def dose(time=0, amount=100, **items):
    return {"TIME": time, "EVID": 1, "AMT": amount, **items}


def samples(*times, **items):
    return [{"TIME": time, "EVID": 0, **items} for time in times]


def run(text, *rows, **options):
    return etascope.simulate(etascope.parse_model(text), table(*rows), **options)


def predict(text, *rows, **values):
    """The first subject's predictions."""
    return run(text, *rows, values=values)["IPRED"][0]


def wait_for(condition, process):
    """The condition's first true value. Fails if the process, made by `subprocess`, ends before that."""
    while not (found := condition()):
        assert process.poll() is None, "The process ended too soon"
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.01)
    return found


def assert_within_peak(actual, expected, share=1e-4):
    expected = np.asarray(expected, dtype=float)
    peak = np.abs(expected).max(axis=-1, keepdims=True)
    assert (np.abs(actual - expected) <= share * peak + 1e-9).all(), np.abs(actual - expected).max()
