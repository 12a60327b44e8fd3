"""Time and memory for the confidence bands of 200 draws of 1,000 subjects, on the linear workload.

Usage: python tests/benchmarks/uncertainty.py (Linux)
"""

import resource
import time
from pathlib import Path

import numpy as np

from etascope import read_model
from etascope.analyses.answer import Work
from etascope.analyses.profiles.analysis import PROFILES
from etascope.analyses.registry import answers
from etascope.project.document import Project


def main():
    model = read_model(Path(__file__).parents[1] / "reference" / "linear" / "model.R")
    errors = [{"name": name, "value": "10%"} for name in (*model.parameters, *model.effects)]
    project = Project.model_validate(
        {
            "model": model.text,
            "subjects": 1000,
            "regimens": [{"doses": [{"time": "0", "amount": "200", "interval": "12", "count": "14"}]}],
            "uncertainty": {"method": "Standard errors", "errors": errors, "draws": "200"},
        }
    )
    moments = [time.perf_counter()]
    *_, last = answers(project, PROFILES, Work(lambda share: moments.append(time.perf_counter())))
    print(f"{last.draws[0]} draws of {last.subjects:,} subjects: {time.perf_counter() - moments[0]:.1f} s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    print(f"Longest wait for a chance to cancel: {np.diff(moments).max():.2f} s")


if __name__ == "__main__":
    main()
