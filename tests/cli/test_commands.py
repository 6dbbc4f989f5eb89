import os
import subprocess
import sys

import pytest
from commands import WITHOUT_MLFLOW, invoke, invoke_json, run
from support import RATES, SWEEP, TINY, write_spec

import sdsp

NAMES = ["small", "friend", "other"]
# Ctrl-C in the middle of Ray's start, in a process whose compiled code crashes when it exits.
INTERRUPTED = """
import atexit, ctypes, signal, sys
from ray._private.node import Node
from sdsp.cli.main import main

def start(node, real=Node.start_ray_processes):
    signal.raise_signal(signal.SIGINT)
    print("still starting", file=sys.stderr)
    real(node)

Node.start_ray_processes = start
signal.signal(signal.SIGINT, signal.default_int_handler)
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.abort, None, None)
atexit.register(print, "tidied")
main()
"""


def test_help_loads_no_heavy_library():
    done = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sweep" in done.stdout
    assert "typer" in imported
    assert not imported & {"torch", "ray", "mlflow", "optuna", "pandas", "numpy"}


@pytest.mark.slow
def test_train_prints_the_contract_without_ray(tmp_path):
    watched = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    arguments = ["train", write_spec(tmp_path, TINY), "--out", tmp_path / "out", "model.experts=4"]
    done = run(*arguments, env=watched)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"torch", "ray", "optuna", "mlflow"} == {"torch"}
    printed = invoke_json(*arguments)
    assert printed["domains"] == list(printed["selected"]) == NAMES
    assert printed["rows"] == {"train": 7200, "validation": 900, "test": 900}
    assert printed["epochs"] == 6
    assert printed["seconds_per_epoch"] > 0
    assert [row[d] for d, row in enumerate(printed["distances"])] == [0, 0, 0]
    for split in ("validation", "test"):
        assert printed[split]["auc"] > 0.6 < 2 * printed[split]["logloss"]
        assert list(printed[split]["auc_by_domain"]) == NAMES
    assert f"{printed['test']['auc_by_domain']['friend']:.4f}" in done.stdout


@pytest.mark.slow
def test_sweep_and_status_agree_and_a_second_launch_trains_nothing(swept, tmp_path):
    folder, printed = swept
    assert (
        printed["trained_now"] == printed["trials"]["complete"] + printed["trials"]["pruned"] == 8
    )
    assert invoke_json("status", folder) == printed | {"trained_now": 0}
    assert invoke_json("sweep", write_spec(tmp_path, SWEEP), "--out", folder)["trained_now"] == 0
    text = invoke("status", folder).stdout
    assert f"Winner: trial {printed['best']['number']}," in text
    assert "one seed" in text


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("sweep demo selection.gama=1 --out out", 2, "Did you mean selection.gamma?"),
        ("train movielens data.path=no.zip --out out", 2, "no.zip"),
        ("status out", 2, "holds no sdsp run"),
        ("train spec.yaml training.learning_rate=1e30 --out diverged", 1, "diverged"),
    ],
)
def test_a_failure_is_one_plain_message(tmp_path, arguments, status, message):
    write_spec(tmp_path, TINY)
    done = invoke(*arguments.split(), "--json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_sees_the_demo_run_and_end_on_its_report(tmp_path):
    command = [*WITHOUT_MLFLOW, "demo", "search.trials=3", "training.max_epochs=2"]
    command += ["resources.slots=1", "oracle.seeds=1", "oracle.subsets=leave_one_out"]
    script = f"import pty; pty.spawn({command})"
    screen = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    ).stdout
    for expected in ("running", "So far: best 0.", "[3/3]", "Winner: trial", "Data oracle"):
        assert expected in screen
    folder = tmp_path / "runs/demo"
    assert screen.splitlines()[-1] == f"Report: {(folder / 'report.html').as_uri()}"
    winner, measured = sdsp.status(folder, plan="sweep").config, sdsp.status(folder)
    own = {"fold": [0, 4]}
    assert measured.records[0].proposal.config == winner | own


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc")
def test_ctrl_c_while_ray_starts_is_answered_at_once_and_ends_without_a_crash(tmp_path):
    arguments = ["sweep", write_spec(tmp_path, TINY | RATES), "--out", tmp_path / "out"]
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, *arguments], capture_output=True, text=True, timeout=200
    )
    assert (done.returncode, done.stdout) == (1, "tidied\n")
    assert done.stderr.splitlines()[-4:] == [
        "Waiting for Ray to finish starting. Press Ctrl-C again to stop at once.",
        "still starting",
        "Stopping.",
        "Error: Interrupted. Run the same command to resume.",
    ]
