"""Which of a folder's models is taken, and what happens when it is damaged."""

import shutil

import pytest
from scripted_plans import oracle_here, searching
from support import ORACLE, RATES, TINY

import sdsp
from sdsp.config import ResourcesConfig
from sdsp.trials.execution import run_trial

BRIEF = TINY | {"training.max_epochs": 1, "selection.method": "none"}
BRIEF = {key: value for key, value in BRIEF.items() if not key.endswith(("warmup", "interval"))}
SEARCH = BRIEF | RATES | {"search.trials": 2}


def train(folder, seed=1):
    return sdsp.train(BRIEF, {"training.seed": seed}, out=folder, progress=False)


def run_one(plan, data):
    assert plan.has_work()
    trial = plan.start()
    for message in run_trial(trial, data, "cpu", ResourcesConfig()):
        plan.receive(trial.number, message)


def search(folder, data, name):
    with searching(folder, SEARCH, name) as plan:
        while plan.has_work():
            run_one(plan, data)


@pytest.mark.slow
def test_a_sweep_comes_before_a_later_training_and_that_before_an_oracle(tmp_path, data, caplog):
    folder, rows = tmp_path / "run", sdsp.read(TINY).head()
    first, second = train(folder, 5).plan.name, train(folder, 6).plan.name
    oracle_here(folder, ORACLE | BRIEF | {"oracle.seeds": 1, "training.objective": "auc"})
    assert sdsp.load(folder).plan == second
    search(folder, data, "sweep")
    train(folder, 5)
    assert sdsp.load(folder).folder == sdsp.status(folder, plan="sweep").model_folder
    assert f"Using the plan 'sweep'. With --plan, you can take {first}, {second} and" in caplog.text
    assert sdsp.predict(folder, rows).to_dict()["plan"] == "sweep"
    assert sdsp.predict(folder, rows, plan=second).plan == second
    assert sdsp.export(folder).to_dict()["plan"] == "sweep"
    assert sdsp.load(folder / "export").plan is None


def test_a_new_sweep_takes_over_only_when_its_launch_ends(tmp_path, data):
    search(tmp_path, data, "first")
    with searching(tmp_path, SEARCH | {"training.seed": 2}, "second") as plan:
        assert sdsp.load(tmp_path).plan == "first"
        run_one(plan, data)
        assert plan.has_work() and plan.start()
        assert sdsp.load(tmp_path).plan == "first"
    assert sdsp.load(tmp_path).plan == "second"


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("weights-0.safetensors", lambda content: content[:-100]),
        ("weights-0.safetensors", lambda content: content[:-400] + bytes(400)),
        ("weights-0.safetensors", None),
        ("encoder.json", lambda content: content[:20]),
        ("model.json", lambda content: b"\xff" + content),
    ],
    ids=["cut", "zeroed", "deleted", "encoder", "description"],
)
def test_the_same_command_replaces_a_damaged_model(tmp_path, name, damage):
    path, rows = train(tmp_path).model_folder / name, sdsp.read(TINY).head()
    before = sdsp.load(tmp_path).score(rows)
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(sdsp.InputError, match="Run the command that wrote it again"):
        sdsp.predict(tmp_path, rows)
    assert [train(tmp_path).trained_now for _ in range(2)] == [1, 0]
    assert sdsp.load(tmp_path).score(rows).equals(before)


def test_a_model_that_is_lost_is_not_replaced_by_another_plans(tmp_path):
    train(tmp_path, 1)
    shutil.rmtree(train(tmp_path, 2).model_folder)
    with pytest.raises(sdsp.SdspError, match="Run its command again"):
        sdsp.load(tmp_path)
