"""Times the reading of a table of a million rows.

Usage: python tests/benchmarks/tables.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

import etascope
from etascope.formats.exports.dataset_file import write_frames


def main():
    rows, random = np.arange(1_000_000), np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "ID": rows // 20 + 1,
            "TIME": (rows % 20 + random.random(len(rows))).round(2),
            "AMT": np.where(rows % 20, np.nan, 100),
            "DV": np.where(rows % 20, random.lognormal(size=len(rows)).round(4), np.nan),
            "WT": random.normal(70, 10, len(rows) // 20).round(1).repeat(20),
        }
    )
    writers = {
        "csv": lambda path: frame.to_csv(path, index=False),
        "parquet": frame.to_parquet,
        "xpt": lambda path: pyreadstat.write_xport(frame, path),
        "xlsx": lambda path: write_frames([frame], path),  # Takes minutes to write.
    }
    with tempfile.TemporaryDirectory() as folder:
        for suffix, write in writers.items():
            write(path := Path(folder) / f"table.{suffix}")
            began = time.perf_counter()
            print(
                f"{suffix}: {len(etascope.read_events(path)):,} rows in {time.perf_counter() - began:.1f} s"
            )


if __name__ == "__main__":
    main()
