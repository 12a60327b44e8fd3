import hashlib
import json

import pandas as pd
import pytest
from click.testing import CliRunner

import etascope
from estimation.studies import INTERCEPT, THEOPHYLLINE, intercepts, rows
from etascope.estimation import search
from etascope.formats.project_file import save_project
from etascope.project.document import Project, ValueRow
from etascope_app.cli import main
from support import function

Y = intercepts()


@pytest.fixture
def command(tmp_path):
    (tmp_path / "m.R").write_text(function(*INTERCEPT))
    rows(Y).assign(ARM=lambda frame: frame.ID % 2).to_csv(tmp_path / "d.csv", index=False)

    def run(*options, model=tmp_path / "m.R", data=tmp_path / "d.csv"):
        arguments = ["fit", model, data, "-o", tmp_path / "out", "--cores", 1, *options]
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        written = tmp_path / "out/fit.json"
        return result, json.loads(written.read_text()) if written.exists() else None

    return run


def names(folder):
    return " ".join(sorted(path.stem for path in folder.iterdir()))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_fit_writes_its_estimates_its_model_and_its_tables(command, tmp_path):
    result, fit = command(model=THEOPHYLLINE / "model.R", data=THEOPHYLLINE / "data.csv")
    assert result.exit_code == 0
    assert "FOCEI: 132 observations in 12 subjects\nOFV 116.80" in result.stdout
    assert names(tmp_path / "out") == "covariance estimates fit fitted individuals predictions"
    assert fit["aic"] == pytest.approx(14 - 2 * fit["loglik"])
    fitted = etascope.read_model(tmp_path / "out/fitted.R")
    assert fitted.parameters["lcl"].value == pytest.approx(fit["estimates"]["lcl"], abs=1e-5)
    estimates = pd.read_csv(tmp_path / "out/estimates.csv", index_col="NAME")
    assert estimates.ESTIMATE["lcl"] == pytest.approx(2.75, abs=0.01)
    assert len(pd.read_csv(tmp_path / "out/predictions.csv").dropna()) == 132


def test_the_folder_names_its_data_and_how_they_were_read(command, tmp_path):
    table = tmp_path / "levels.csv"
    rows(Y).rename(columns={"DV": "RESULT"}).to_csv(table, index=False)
    _, fit = command("--column", "RESULT=DV", data=table)
    digest = hashlib.sha256(table.read_bytes()).hexdigest()
    assert fit["data"] == {"files": {"levels.csv": digest}, "sheet": None, "columns": ["RESULT=DV"]}


def test_a_method_is_chosen_by_name_and_an_unknown_one_is_refused_before_the_fit(command, tmp_path):
    result, _ = command("--method", "its")
    assert "not an estimation method" in result.stderr and not (tmp_path / "out").exists()
    assert command("--method", "reml")[1]["method"] == "REML"


def test_intervals_are_written_and_a_later_fit_neither_deletes_nor_inherits_them(command, tmp_path):
    options = [
        "--profile",
        "--bootstrap",
        8,
        "--posterior",
        100,
        "--prior",
        "mu=normal(10, 5)",
        "--by",
        "ARM",
    ]
    result, fit = command(*options)
    for kind in ("profile", "bootstrap", "posterior"):
        assert fit[kind]["mu"][0] < Y.mean() < fit[kind]["mu"][1]
        assert f"95% {kind}" in result.stdout
        assert kind in names(tmp_path / "out")
    assert (fit["bootstrap_failed"], fit["groups"]["freedom"]) == (0, 3)
    assert "fewer than 200 refits" in result.stderr
    before = contents(tmp_path / "out")
    result, _ = command("--reml")
    assert result.exit_code == 1 and "profile.csv belongs to an earlier fit" in result.stderr
    assert contents(tmp_path / "out") == before


def test_a_limit_of_quantification_is_reported(command):
    result, fit = command("--lloq", 8)
    assert fit["method"] == "Laplace"
    assert f"censored (M3): {(Y < 8).sum()}." in result.stderr


def test_the_predictions_say_on_which_side_a_value_is_censored(command, tmp_path):
    sides = (Y < 8).astype(int) - (Y > 12)
    rows(Y.clip(8, 12), CENS=sides).to_csv(tmp_path / "d.csv", index=False)
    command()
    assert {-1, 0, 1} == set(sides.flat)
    assert pd.read_csv(tmp_path / "out/predictions.csv").CENS.tolist() == sides.ravel().tolist()


def test_a_fit_that_does_not_converge_has_its_own_exit_status(command, monkeypatch):
    monkeypatch.setattr(search, "MAX_ITERATIONS", 0)
    result, fit = command("--profile")
    assert (result.exit_code, fit["converged"], fit["se"], fit["profile"]) == (3, False, {}, {})
    assert "did not converge" in result.stderr


def test_a_step_that_fails_does_not_cost_the_fit(command):
    result, fit = command("--by", "ARN")
    assert (result.exit_code, fit) == (1, None) and "no column ARN. Did you mean ARM?" in result.stderr
    result, fit = command("--by", "DV")
    assert (result.exit_code, fit["converged"]) == (1, True) and "changes within a subject" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--prior", "mu=normal(0, 1)"], "--prior is for --posterior"),
        (["--posterior", 100, "--prior", "mu=cauchy(0, 1)"], "is not a prior"),
        (["--lloq", "cp=1"], "cp"),
    ],
)
def test_a_wrong_option_is_refused_before_the_fit(command, options, message):
    result, fit = command(*options)
    assert (result.exit_code, fit) == (1, None)
    assert message in result.stderr


def test_a_file_that_is_not_from_a_fit_is_never_replaced(command, tmp_path):
    (tmp_path / "out").mkdir()
    (mine := tmp_path / "out/estimates.csv").write_text("mine")
    assert "not from a fit" in command()[0].stderr
    assert mine.read_text() == "mine"


def test_a_fit_replaces_an_earlier_one_that_has_nothing_more(command):
    command()
    result, fit = command("--reml")
    assert (result.exit_code, fit["method"]) == (0, "REML")


@pytest.mark.parametrize("name", ["fitted.R", "profile.csv", "shared.csv", "fit.json"])
def test_the_users_own_file_beside_a_fit_is_neither_replaced_nor_removed(command, tmp_path, name):
    command()
    (tmp_path / "out" / name).write_text('{"mine": 1}')
    before = contents(tmp_path / "out")
    result, _ = command()
    assert result.exit_code == 1 and f"{name} is not from a fit, or was changed" in result.stderr
    assert contents(tmp_path / "out") == before


def test_a_profile_that_cannot_be_made_again_is_set_aside(command, tmp_path, monkeypatch):
    command("--profile")
    profile = (tmp_path / "out/profile.csv").read_bytes()
    monkeypatch.setattr(search, "MAX_ITERATIONS", 0)
    result, fit = command("--profile")
    assert not fit["converged"] and "it is now profile.earlier-1.csv" in result.stderr
    after = contents(tmp_path / "out")
    assert after.pop("profile.earlier-1.csv") == profile
    assert set(after) == {"fit.json", *fit["files"]} and "profile.csv" not in after


def test_a_projects_priors_and_seed_are_those_of_the_command(command, tmp_path):
    project = Project(model=function(*INTERCEPT), seed=7)
    priors = (ValueRow(name="mu", value="normal(11, 0.05)"),)
    save_project(project.having(("fitting", "priors"), priors), path := tmp_path / "p.etascope")

    def draws(*options, **files):
        assert command("--posterior", 200, "--bootstrap", 3, *options, **files)[0].exit_code == 0
        return [(tmp_path / "out" / name).read_text() for name in ("posterior.csv", "bootstrap.csv")]

    assert draws(model=path) == draws("--prior", "mu=normal(11, 0.05)", "--seed", 7)
    assert pd.read_csv(tmp_path / "out/posterior.csv").mu.mean() == pytest.approx(11, abs=0.05)
    other = ("--prior", "mu=normal(9, 1)", "--seed", 2)
    assert draws(*other, model=path) == draws(*other)


def test_unused_columns_of_the_data_stay_out_of_the_folder_unless_they_are_named(command, tmp_path):
    data = rows(Y)
    data.assign(NAME="Patient-" + data.ID.astype(str), MRN=7700100 + data.ID, AGE=30 + data.ID).to_csv(
        tmp_path / "d.csv", index=False
    )
    command("--keep", "age")
    written = b"".join(contents(tmp_path / "out").values())
    assert b"Patient-" not in written and b",7700101" not in written
    assert list(pd.read_csv(tmp_path / "out/individuals.csv"))[:2] == ["ID", "AGE"]
    assert "no column AEG" in command("--keep", "AEG")[0].stderr
