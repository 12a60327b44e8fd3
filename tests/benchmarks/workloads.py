"""The three benchmark workloads as projects, and rxode2's time on them."""

import subprocess
from pathlib import Path

import numpy as np

from etascope import read_model
from etascope.project.document import Project

REFERENCE = Path(__file__).parents[1] / "reference"

# Amount, interval and count. The first is the workload's own; the others are no multiples of it.
_ORAL = ((200, 12, 14), (150, 8, 21), (350, 24, 7))
REGIMENS = {"linear": _ORAL, "saturable": _ORAL, "stiff": ((300, 14, 6), (150, 7, 12), (500, 28, 3))}
TROUGHS = {"linear": (1, 4), "saturable": (0.2, 3), "stiff": (0.001, 1)}


def project_of(workload, regimens=3, subjects=1000):
    low, high = TROUGHS[workload]
    return Project.model_validate(
        {
            "model": read_model(REFERENCE / workload / "model.R").text,
            "subjects": subjects,
            "regimens": [
                {
                    "name": f"{amount} every {interval}",
                    "doses": [{"time": 0, "amount": amount, "interval": interval, "count": count}],
                }
                for amount, interval, count in REGIMENS[workload][:regimens]
            ],
            "targets": {"rows": [{"measure": "Trough", "window": "Last interval", "low": low, "high": high}]},
        }
    )


def peer_seconds(peer, workload, subjects):
    if not peer:
        return np.nan
    output = subprocess.run(["Rscript", peer, workload, str(subjects)], capture_output=True, check=True)
    return float(output.stdout.split()[-1])
