"""Holds the installed command to the REML figures and the likelihood ratio of two reference cases.

Usage: python check_fits.py FOLDER_OF_FIT_CASES
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path


def fit(case, *options):
    with tempfile.TemporaryDirectory() as out:
        command = ["etascope", "fit", case / "model.R", case / "data.csv", "-o", out, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return json.loads(Path(out, "fit.json").read_text(encoding="utf-8"))


def main(cases):
    sleep, cones = fit(cases / "sleep", "--reml")["estimates"], fit(cases / "cones", "--by", "TREATMENT")
    groups = {each["label"]: each["loglik"] for each in cones["groups"]["fits"]}
    figures = [
        ("sleep, SD of the intercept by REML", math.sqrt(sleep["eta.intercept"]), "24.74"),
        ("sleep, SD of the slope by REML", math.sqrt(sleep["eta.slope"]), "5.92"),
        ("cones, -log L of AMB", -groups["AMB"], "521.75"),
        ("cones, -log L of CO2", -groups["CO2"], "750.17"),
        ("cones, -log L pooled", -cones["loglik"], "1297.00"),
        ("cones, likelihood ratio", cones["groups"]["statistic"], "50.1"),
        ("cones, degrees of freedom", cones["groups"]["freedom"], "3.0"),
    ]
    failed = False
    for what, found, published in figures:
        agrees = abs(found - float(published)) <= 10 ** -len(published.partition(".")[2])  # Its last digit.
        failed |= not agrees
        print("ok  " if agrees else "FAIL", f"{what}: {found:.3f}, expected {published}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
