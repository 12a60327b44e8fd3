"""Times large jobs of the linear workload, and measures the peak memory of all their processes together.

Usage: python tests/benchmarks/scale.py

Exits with 1 if `metrics` takes 1 GB, or if the number of cores changes a file.
"""

import hashlib
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

LINEAR = Path(__file__).parents[1] / "reference/linear"
COMMAND = [sys.executable, "-c", "from etascope_app.cli import main; main()"]
# With three cores, `metrics` has the most processes that it takes unasked on any machine.
JOBS = {
    "metrics -n 1000000 --from 156 --to 168 --above 3": (1, 2, 3),
    "simulate -n 10000": (1, 2),
}
MEMORY_LIMIT = 1e9


def resident(process):
    """Shared libraries count once for each process, so this errs on the high side."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for each in (process, *process.children(recursive=True)):
            total += each.memory_info().rss
    return total


def measure(job, cores, out):
    name, *options = job.split()
    inputs = [LINEAR / "model.R", "--events", LINEAR / "events.csv"]
    began, peak = time.perf_counter(), 0
    with psutil.Popen([*COMMAND, name, *inputs, *options, "--cores", str(cores), "-o", out]) as process:
        while process.poll() is None:
            peak = max(peak, resident(process))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{job} failed.")
    return time.perf_counter() - began, peak


def main():
    missed = False
    print("| Job | Cores | Seconds | Peak memory |\n|" + "---|" * 4)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out.csv"
        for job, counts in JOBS.items():
            digests = set()
            for cores in counts:
                seconds, peak = measure(job, cores, out)
                with out.open("rb") as file:
                    digests.add(hashlib.file_digest(file, "sha256").digest())
                missed |= job.startswith("metrics") and peak >= MEMORY_LIMIT
                print(f"| `{job}` | {cores} | {seconds:.0f} | {peak / 1e6:,.0f} MB |", flush=True)
            if len(digests) > 1:
                missed = True
                print(f"The files of {job} differ.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
