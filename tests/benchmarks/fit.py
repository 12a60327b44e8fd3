"""Times a fit of theophylline with standard errors beside nlmixr2's FOCEI, and 200 bootstrap refits.

Usage: python tests/benchmarks/fit.py [--nlmixr2]

`--nlmixr2` needs an Rscript on PATH that has that package. Without it, only Etascope is timed.
Exits with 1 if the target is missed or the two objectives differ.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import etascope
from etascope import fitting

CASE = Path(__file__).parents[1] / "reference/fit/theophylline"
TARGET = 2
ROUNDS = 5
REFITS = 200
OBJECTIVE_LIMIT = 0.1


def timed(function, *arguments, **options):
    began = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - began


def peer():
    """Its objective and its seconds."""
    command = ["Rscript", Path(__file__).with_suffix(".R"), CASE / "model.R", CASE / "data.csv", str(ROUNDS)]
    return map(float, subprocess.run(command, capture_output=True, check=True).stdout.split()[-2:])


def main(with_peer):
    model, events = etascope.read_model(CASE / "model.R"), etascope.read_events(CASE / "data.csv")
    fit = fitting.fit(model, events)
    objective, theirs = peer() if with_peer else (np.nan, np.nan)
    ours = statistics.median(timed(fitting.fit, model, events)[1] for _ in range(ROUNDS))
    print("| Fit | Etascope | nlmixr2 | Times as fast | Target | OFV | nlmixr2's OFV |\n|" + "---|" * 7)
    cells = f"{ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f} | {TARGET}"
    print(f"| theophylline | {cells} | {fit.result.ofv:.3f} | {objective:.3f} |", flush=True)
    print(f"\n| Cores | {REFITS} bootstrap refits | Failed |\n|" + "---|" * 3)
    for cores in (1, None):
        with fitting.workers(cores=cores) as pool:
            found, seconds = timed(fitting.bootstrap, fit, REFITS, pool=pool)
        failed = REFITS - len(found.result.bootstrap.rows)
        print(f"| {pool.count if pool else 1} | {seconds:.1f} s | {failed} |", flush=True)
    differs = abs(objective - fit.result.ofv) > OBJECTIVE_LIMIT
    return int(theirs / ours < TARGET or differs or not fit.result.errors)


if __name__ == "__main__":
    sys.exit(main("--nlmixr2" in sys.argv[1:]))
