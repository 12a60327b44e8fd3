"""Small inputs that once gave a wrong answer. Each folder's case.toml says what is right.

`run` is the command. `holds` is an expression over what it wrote and said. `refusal` is a pattern that an
error message may match instead.
"""

import json
import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from etascope_app.cli import main

CASES = sorted(Path(__file__).parent.glob("*/case.toml"))


def near(got, wanted, share=1e-3):
    return np.size(got) == np.size(wanted) and np.allclose(got, wanted, rtol=share)


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.parent.name)
def test_the_answer_is_right_or_the_cause_is_named(path, tmp_path, monkeypatch):
    case = tomllib.loads(path.read_text("utf-8"))
    arguments = shlex.split(case["run"])
    target = tmp_path / ("fit" if arguments[0] == "fit" else "out.csv")
    monkeypatch.chdir(path.parent)
    result = CliRunner().invoke(main, [*arguments, "-o", str(target)], catch_exceptions=False)
    said = " ".join(result.output.split())
    if result.exit_code or "holds" not in case:
        assert result.exit_code and re.search(case.get("refusal", "(?!)"), said), said
        return
    written = "".join(file.read_text("utf-8") for file in tmp_path.rglob("*.*"))
    names = {"np": np, "near": near, "said": said, "written": written}
    if target.is_dir():
        names["fit"] = json.loads((target / "fit.json").read_text("utf-8"))
    else:
        out = names["out"] = pd.read_csv(target, na_values=".")
        names["ipred"] = out.IPRED[out.EVID == 0].to_numpy() if "IPRED" in out else []
    assert eval(case["holds"], names), case["about"]
