"""Times Etascope beside rxode2, checks its accuracy, and measures how its time grows.

Usage: python tests/benchmarks/speed.py [PEER.R]

`Rscript PEER.R WORKLOAD SUBJECTS` must print rxode2's seconds. Without it, only Etascope is timed.
Exits with 1 if a target is missed.
"""

import statistics
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
from scipy.integrate import odeint
from workloads import REFERENCE, peer_seconds

import etascope

TARGETS = {"linear": (20, 60), "saturable": (2, 4), "stiff": (1, 2)}
ROUNDS = {1_000: 5, 10_000: 1}  # By the number of subjects.
ERROR_LIMIT = 1e-4


def seconds(model, events, subjects, repeats=5):
    """The median of warm calls. Each has its own seed, and nothing is cached between them."""
    times = []
    for seed in range(repeats + 1):
        began = time.perf_counter()
        etascope.simulate(model, events, n=subjects, seed=seed)["cp"]
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def two_compartments(y, t, ka, v, cl, vm):
    c = y[1] / v
    exchange = 8 * c - 8 / 90 * y[2]
    return -ka * y[0], ka * y[0] - cl * c - vm * c / (2 + c) - exchange, exchange


def target_binding(y, t, v, cl, base):
    binding = 50 * y[0] / v * y[1] - 5 * y[2]
    return -cl * y[0] / v - binding * v, 2 * (base - y[1]) - binding, binding - 0.5 * y[2]


def tight_solution(workload, times, person):
    """One subject by LSODA at a tolerance of 1e-10, from equations that are written out here."""
    stiff = workload == "stiff"
    amount, interval, doses = (300, 14, 6) if stiff else (200, 12, 14)
    slopes = (
        partial(target_binding, **person)
        if stiff
        else partial(two_compartments, **{"cl": 0, "vm": 0} | person)
    )
    y, values = np.array([0, person.get("base", 0), 0], dtype=float), []
    for start in interval * np.arange(doses):
        y[0] += amount
        grid = np.append(times[(times >= start) & (times < start + interval)], start + interval)
        path = odeint(slopes, y, grid, rtol=1e-10, atol=1e-12, mxstep=100_000)
        values += list(path[:-1, 0 if stiff else 1])
        y = path[-1]
    return np.array([*values, y[0 if stiff else 1]]) / person["v"]


def worst_error(workload, model, events, subjects):
    """Over the first 1,000 subjects, and the 20 at either extreme of each parameter."""
    run = etascope.simulate(model, events, n=subjects, seed=1)
    people = pd.DataFrame({name[4:]: run[name[4:]][:, 0] for name in model.effects})
    extremes = np.argsort(people.to_numpy(), axis=0)[np.r_[:20, -20:0]].ravel()
    errors = []
    for subject in np.union1d(np.arange(1000), extremes):
        exact = tight_solution(workload, run.times, people.iloc[subject].to_dict())
        errors.append(np.abs(run["cp"][subject] - exact).max() / exact.max())
    return max(errors)


def design(workload, doses, samples):
    amount, interval = (300, 14) if workload == "stiff" else (200, 12)
    rows = pd.DataFrame({"TIME": np.linspace(0, doses * interval, samples + 1)})
    first = pd.DataFrame({"TIME": [0], "AMT": [amount], "II": [interval], "ADDL": [doses - 1]})
    return etascope.read_events(pd.concat([first, rows]))


def growth(workload, model):
    doses = 6 if workload == "stiff" else 14
    sizes = [(1000, doses, 336), (10_000, doses, 336), (1000, 10 * doses, 336), (1000, doses, 3360)]
    base, *larger = (seconds(model, design(workload, *size), subjects, 3) for subjects, *size in sizes)
    return [each / base for each in larger]


def main(peer):
    models = {workload: etascope.read_model(REFERENCE / workload / "model.R") for workload in TARGETS}
    missed = False
    print(
        "| Workload | Subjects | Etascope | rxode2 | Times as fast | Target | Worst error |\n|" + "---|" * 7
    )
    for workload, model in models.items():
        events = etascope.read_events(REFERENCE / workload / "events.csv")
        for subjects, target in zip(ROUNDS, TARGETS[workload], strict=True):
            # In turns, because a machine's speed drifts.
            rounds = [
                (seconds(model, events, subjects), peer_seconds(peer, workload, subjects))
                for _ in range(ROUNDS[subjects])
            ]
            ours, theirs = np.median(rounds, axis=0)
            error = worst_error(workload, model, events, subjects)
            missed |= theirs / ours < target or not error <= ERROR_LIMIT
            cells = f"{subjects:,} | {ours * 1e3:,.0f} ms | {theirs * 1e3:,.0f} ms | {theirs / ours:.1f}"
            print(f"| {workload} | {cells} | {target} | {error:.0e} |", flush=True)
    print("\n| Workload | 10 × subjects | 10 × doses | 10 × output times |\n|" + "---|" * 4)
    for workload, model in models.items():
        print(
            f"| {workload} | {' | '.join(f'{ratio:.1f}' for ratio in growth(workload, model))} |", flush=True
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else None))
