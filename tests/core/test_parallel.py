import json
import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from distributed import LocalCluster

from asking import dataset_of
from etascope.analyses.dataset import parts as datasets
from etascope.analyses.registry import analysis_named
from etascope.analyses.shared import parts, subject_table
from etascope.core import parallel
from etascope.core.cache import Cache
from etascope.formats.exports.analysis_file import write_analysis
from etascope.formats.project_file import save_project
from etascope.project.document import Project
from etascope.project.study import SubjectSample
from etascope_app.cli import main
from etascope_app.workers.export_jobs import export_dataset
from support import REFERENCE, function, wait_for

# V is negative in some subjects, and the square root fails for others.
MODEL = function(
    "tV <- 10\neta.V ~ 64\neta.k ~ 0.49\ns <- 0.1",
    'V <- tV + eta.V + (SEX == "male")\nd/dt(a) <- -0.1*sqrt(1 + eta.k)*a\nf(a) <- 0.9\n'
    "cp <- a/V\ncp ~ prop(s)",
)
DOSE = {"time": 0, "amount": 100, "route": "a", "interval": 6, "count": 2}
PROJECT = Project(
    model=MODEL,
    regimens=[
        {"name": "100%s, plain", "doses": [DOSE]},
        {"name": "Late", "doses": [DOSE], "missed": "20", "timing": "0.5"},
        {"name": "Infused", "doses": [DOSE | {"infusion": 1}]},
    ],
    population={
        "covariates": [
            {"name": "SEX", "distribution": "Categorical", "value": "male 5, female 95"},
            {"name": "WT", "distribution": "Normal", "value": 10, "spread": 10},
        ]
    },
    uncertainty={"method": "Table of draws", "table": {"lines": ["tV", "9", "11"]}},
    view={"split": "WT"},
    export={"replicates": 2},
    sampling="1, 12",
    subjects=41,
)
WINDOW = "--from 0 --to 12 --above 3"
COMMANDS = [
    "simulate model.R --events design.csv -n 41 --set SEX=male -o out.csv",
    "simulate model.R --events table.csv --nonmem -o out.csv",
    "simulate p.etascope --draws --nonmem -o out.csv",
    "simulate p.etascope --events table.csv --lloq 3 -o out.parquet",
    f"metrics model.R --events design.csv -n 41 --set SEX=male {WINDOW} -o out.csv",
    f"metrics model.R --events table.csv --keep V {WINDOW} -o out.csv",
    f"metrics p.etascope {WINDOW} -o out.csv",
]
ETASCOPE = [sys.executable, "-c", "from etascope_app.cli import main; main()"]
LINEAR = [REFERENCE / "linear/model.R", "--events", REFERENCE / "linear/events.csv"]
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="Signals are sent")


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as started:
        yield started.scheduler_address


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_project(PROJECT, "p.etascope")
    (tmp_path / "model.R").write_text(MODEL)
    (tmp_path / "design.csv").write_text("ID,TIME,AMT\n7,0,100\n7,1,0\n7,12,0\n")
    # Only the last subject has a text ID, an infusion and the category that the model names.
    rows = [
        f"{n},0,{100 * (n > 12)},0,female,0\n{n},1,0,0,female,0\n{n},{n + 1},0,0,female,0"
        for n in range(1, 41)
    ]
    last = "x,0,100,2,male,4\nx,12,0,0,male,0\n"
    (tmp_path / "table.csv").write_text("\n".join(["ID,TIME,AMT,DUR,SEX,DV", *rows, last]))
    return tmp_path


def pool_processes():
    return [each for each in multiprocessing.active_children() if each.name == "Pool"]


def both_workers(process):
    with suppress(psutil.NoSuchProcess):  # Libraries start short-lived processes of their own.
        pool = [
            each for each in psutil.Process(process.pid).children() if "spawn_main" in str(each.cmdline())
        ]
        if len(pool) == 2:
            return pool
    return None


def split_finely(monkeypatch):
    monkeypatch.setattr(datasets, "ROWS_AT_ONCE", 60)
    monkeypatch.setattr(subject_table, "_SUBJECTS_AT_ONCE", 12)


def written(folder, command):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    out = folder / command.split("-o ")[1].split()[0]
    notes = json.loads(out.with_name(f"{out.name}.record.json").read_text())["notes"]
    frame = pd.read_csv(out, na_values=".") if out.suffix == ".csv" else pd.read_parquet(out)
    files = [path.read_bytes() for path in sorted(folder.glob("out*")) if path.suffix != ".json"]
    return frame, (files, notes, result.output)


@pytest.mark.parametrize("command", COMMANDS)
def test_parts_make_the_table_and_the_notes_of_the_whole(folder, monkeypatch, command):
    whole, (_, notes, _) = written(folder, command)
    split_finely(monkeypatch)
    joined, (_, joined_notes, _) = written(folder, command)
    pd.testing.assert_frame_equal(joined, whole, rtol=1e-9)
    assert sorted(joined_notes) == sorted(notes)
    assert "is negative (V)" in str(notes)
    assert f"of {whole.ID.nunique()} subjects have no result" in str(notes)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_cluster_writes_the_same_bytes_and_notes_as_one_core(folder, monkeypatch, cluster, command):
    split_finely(monkeypatch)
    assert (
        written(folder, f"{command} --scheduler {cluster}")[1] == written(folder, f"{command} --cores 1")[1]
    )


def test_a_pool_writes_the_same_bytes_and_notes_as_one_core(folder, monkeypatch):
    split_finely(monkeypatch)
    command = COMMANDS[2]
    assert written(folder, f"{command} --cores 2")[1] == written(folder, f"{command} --cores 1")[1]
    assert not pool_processes()


def test_the_number_of_blas_threads_changes_no_digit(tmp_path):
    command = [*ETASCOPE, "metrics", *LINEAR, "-n", "10000", "--from", "156", "--to", "168", "--above", "3"]
    for threads in "12":
        environment = os.environ | {"OPENBLAS_NUM_THREADS": threads}
        subprocess.run([*command, "-o", tmp_path / f"{threads}.csv"], env=environment, check=True)
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "2.csv").read_bytes()


def test_an_error_in_a_worker_reaches_the_user_and_nothing_is_written(folder, monkeypatch, cluster):
    split_finely(monkeypatch)
    for option in ("--cores 2", f"--scheduler {cluster}"):
        result = CliRunner().invoke(main, f"{COMMANDS[5]} --keep cp {option}".split())
        assert (result.exit_code, "cp changes with time" in result.output) == (1, True)
        assert not [*folder.glob("out*"), *folder.glob(".*")]


@pytest.mark.parametrize("option", ["", "--cores 2"])
def test_a_small_job_starts_no_process(folder, monkeypatch, option):
    monkeypatch.setattr(parallel._Pool, "_start", lambda pool: pytest.fail("A process was started"))
    assert len(written(folder, f"simulate p.etascope {option} -o out.csv")[0]) > 41 * 6


def test_long_work_gets_all_cores_but_exposure_no_more_than_fit_in_a_gigabyte(folder, monkeypatch):
    split_finely(monkeypatch)
    asked = []
    monkeypatch.setattr(parts, "_WORTH_A_POOL", 0)
    monkeypatch.setattr(parts, "core_count", lambda: 64)
    monkeypatch.setattr(parts, "workers", lambda _, cores: asked.append(cores) or parallel.workers(cores=1))
    list(export_dataset(Cache(), PROJECT, folder / "out.csv", for_nonmem=True, progress=lambda share: None))
    notes = write_analysis(PROJECT, analysis_named("exposure"), folder / "out.csv")
    assert asked == [64, 3]
    assert "of 41 subjects have no value" in " ".join(notes)


def test_a_cancelled_export_leaves_no_process_and_no_draft(folder, monkeypatch):
    split_finely(monkeypatch)
    monkeypatch.setattr(parts, "_WORTH_A_POOL", 0)
    monkeypatch.setattr(parts, "core_count", lambda: 2)

    def cancel(share):
        if pool_processes():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(export_dataset(Cache(), PROJECT, folder / "out.csv", for_nonmem=True, progress=cancel))
    assert not [*pool_processes(), *folder.glob("out*"), *folder.glob(".*")]


@on_posix
@pytest.mark.parametrize(
    ("is_killed", "message"), [(False, "Aborted!"), (True, "Error: A worker process was stopped")]
)
def test_ctrl_c_or_a_killed_worker_ends_with_a_message_and_leaves_nothing(tmp_path, is_killed, message):
    command = [*ETASCOPE, "simulate", *LINEAR, "-n", "50000"]
    with subprocess.Popen(
        [*command, "--cores", "2", "-o", tmp_path / "out.csv"],
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    ) as process:
        pool = wait_for(lambda: both_workers(process), process)
        if is_killed:
            pool[0].kill()
        else:
            os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=180)[1]
    assert output.strip().startswith(message), output
    assert not [*tmp_path.iterdir(), *(each for each in pool if each.is_running())]


def test_values_for_each_subject_stay_with_them_across_parts(monkeypatch):
    split_finely(monkeypatch)
    weights = np.arange(41.0)
    frame = pd.concat(dataset_of(PROJECT, SubjectSample(values={"WT": weights})).frames())
    assert (frame.WT == frame.SUBJECT - 1).all()
