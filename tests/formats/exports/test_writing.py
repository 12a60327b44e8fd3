import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import etascope
from etascope.formats.exports.dataset_file import write_dataset, write_frames
from etascope.formats.files import replacing
from etascope.formats.library.bundled import first_example
from etascope.formats.project_file import read_project, save_project
from etascope.project.edits import model as edits
from etascope.simulation.dataset import Dataset
from support import dose, function, run, samples

TEXT = function(
    "eta ~ 0.1\ns <- 0.1",
    'd/dt(a) <- -0.1*exp(eta)*a\nf(a) <- 0.5 + 0.1*(SEX == "male")\ny <- a\ny ~ prop(s)',
)


def test_a_failed_write_leaves_the_old_file_whole_and_no_other(tmp_path):
    path = tmp_path / "kept.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("kept.csv", "old")]


def test_a_project_comes_back_whole_with_its_faults(tmp_path):
    project = edits.enter(first_example(), "value", ("lCL",), "fäst").having(
        ("regimens", 0, "doses", 0, "amount"), "-1"
    )
    project = project.having(("model",), project.model + "# µ\u00a0\n(")
    save_project(project, tmp_path / "p.etascope")
    assert read_project(tmp_path / "p.etascope") == project
    assert "    ka <- exp(lka)" in json.loads((tmp_path / "p.etascope").read_text(encoding="utf-8"))["model"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:300], "ends too soon at line"),
        (lambda text: text.replace('"seed": 1', '"seed": "one"'), "damaged at seed"),
        (lambda text: text.replace('"seed"', '"sead"'), "damaged at sead"),
        (lambda text: text.replace('"version": 2', '"version": 99'), "newer Etascope, in format version 99"),
        (lambda text: "[1, 2]", "not an Etascope project"),
        (lambda text: "[" * 200_000, "damaged"),
    ],
)
def test_a_damaged_project_is_refused_with_the_cause(tmp_path, damage, cause):
    path = tmp_path / "p.etascope"
    save_project(first_example(), path)
    path.write_text(damage(path.read_text(encoding="utf-8")), encoding="utf-8")
    with pytest.raises(etascope.EtascopeError, match=cause):
        read_project(path)


def test_an_export_read_back_gives_the_same_predictions_with_infusions_that_keep_their_length(tmp_path):
    rows = dose(DUR=2, II=6, ADDL=1, SEX="male"), *samples(1, 7, SEX="male")
    write_dataset(Dataset(first := run(TEXT, *rows, n=4, seed=3), keep=["eta"]), tmp_path / "out.csv")
    again = etascope.simulate(first.model, etascope.read_events(tmp_path / "out.csv"), seed=99)
    np.testing.assert_allclose(again["IPRED"], first["IPRED"], rtol=1e-12)
    assert pd.read_csv(tmp_path / "out.csv").iloc[0][["RATE", "DUR", "DV", "MDV"]].tolist() == [-2, 2, ".", 1]


def test_the_file_holds_exactly_the_numbers_of_the_api(tmp_path):
    write_dataset(Dataset(result := run(TEXT, dose(SEX="male"), *samples(1, 2), n=3)), tmp_path / "out.csv")
    frame = pd.read_csv(tmp_path / "out.csv", na_values=".", float_precision="round_trip").query("EVID == 0")
    for name in ("DV", "IPRED", "PRED"):
        np.testing.assert_allclose(frame[name], result[name].ravel(), rtol=1e-13)


def test_for_nonmem_text_becomes_codes_with_a_key_and_elsewhere_stays_text(tmp_path):
    result = run(TEXT, *samples(1, ID="A-1", SEX="male"), *samples(1, ID="B-2", SEX="=1+1"))
    data, key = write_dataset(Dataset(result), tmp_path / "out.csv", for_nonmem=True).files
    assert pd.read_csv(data)[["ID", "SEX"]].to_numpy().tolist() == [[1, 2], [2, 1]]
    assert key.read_text().splitlines()[1:] == ["ID,1,A-1", "ID,2,B-2", "SEX,1,'=1+1", "SEX,2,male"]
    write_dataset(Dataset(result), data)
    assert pd.read_csv(data).SEX.tolist() == ["male", "'=1+1"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("text", ["≥50 kg", "5 μg", "Ã©", "体重"])
def test_a_project_is_utf8_with_or_without_a_byte_order_mark(tmp_path, text, encoding):
    save_project(project := first_example().having(("about",), text), path := tmp_path / "p.etascope")
    path.write_text(path.read_text(encoding="utf-8"), encoding=encoding)
    assert read_project(path) == project


def test_a_project_in_another_encoding_is_refused_with_the_line(tmp_path):
    save_project(first_example().having(("about",), "5 µg"), path := tmp_path / "p.etascope")
    path.write_text(path.read_text(encoding="utf-8"), encoding="cp1252")
    with pytest.raises(etascope.EtascopeError, match="not UTF-8 text: see line 4"):
        read_project(path)


@pytest.mark.parametrize(("rows", "columns", "letters"), [(1, 1, 0), (10, 3, 8), (7, 4, 200), (80, 21, 3)])
def test_a_whole_xpt_file_of_any_shape_is_not_taken_for_one_cut_short(tmp_path, rows, columns, letters):
    frame = pd.DataFrame({f"X{n}": np.arange(1.0, rows + 1) for n in range(columns)}).assign(T="a" * letters)
    write_frames([frame], tmp_path / "out.xpt")
    assert pyreadstat.read_xport(str(tmp_path / "out.xpt"))[0].X0.tolist() == frame.X0.tolist()
