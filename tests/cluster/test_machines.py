"""A head, two workers, a laptop, MLflow on PostgreSQL and an S3 server, each with its own disk."""

import json
import random
import zipfile

import news
import pandas as pd
import pytest
from commands import WITHOUT_MLFLOW, wait_for
from kills import KINDS, SPEC, Ordeal
from logs import click_log
from sklearn.metrics import roc_auc_score
from support import RATES, TINY, blocks, needs
from testbed import DASHBOARD, HEAD, RAY, SERVICES, TRACKING, Testbed, missing, until

import sdsp

pytestmark = [pytest.mark.slow, pytest.mark.cluster]
THERE = ["--address", DASHBOARD]


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    needs(", ".join(missing()), not missing())
    with Testbed(tmp_path_factory.mktemp("machines")) as started:
        started.start_services()
        started.boot("laptop")
        started.start_ray()
        started.wait_for_tracking()
        yield started


def write_ratings(path):
    draw = random.Random(1)
    ratings = (f"{u}::{m}::{draw.randint(1, 5)}::0\n" for u in range(60) for m in range(60))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("ratings.dat", "".join(ratings))
        users = (f"{user}::F::{(18, 25, 35)[user % 3]}::1::007\n" for user in range(60))
        archive.writestr("users.dat", "".join(users))
        archive.writestr("movies.dat", "".join(f"{movie}::A::Drama\n" for movie in range(60)))


def on_the_head(bed, spec, out, workers=None):
    """A sweep with --address and no MLflow: its exit status, what it said, and its trials.

    Given `workers`, it is stopped once that many have each completed a trial.
    """
    head = bed["head"]
    (head.disk / "spec.yaml").write_text(json.dumps(spec))
    arguments = ["sweep", "spec.yaml", "--out", out, *(["search.trials=100000"] if workers else [])]
    driver = bed.launch(*arguments, log=f"{out}.log", program=WITHOUT_MLFLOW)

    def said():
        return (head.disk / f"{out}.log").read_text()

    def all_have_trained():
        assert driver.poll() is None, said()
        trials = sdsp.status(head.disk / out).records if "Trials to run" in said() else []
        return len({t.record.worker["process"] for t in trials if t.record.outcome}) >= workers

    if workers:
        wait_for(all_have_trained)
        driver.children()[0].terminate()
    return driver.wait(300), said(), sdsp.status(head.disk / out).records


def test_a_job_takes_its_code_and_data_along_and_stops_and_resumes(bed):
    laptop = bed["laptop"]
    write_ratings(laptop.disk / "my ratings.zip")
    data = ["movielens", "data.path=my ratings.zip", "training.max_epochs=2", "resources.slots=1"]
    submit = [
        "submit",
        "sweep",
        *data,
        "--out",
        "s3://runs/job",
        "--tracking-uri",
        TRACKING,
        *THERE,
    ]
    job = laptop.sdsp(*submit, "search.trials=100000")["id"]
    until(lambda: bed.query("select name from runs where status = 'FINISHED'"))  # cheap to ask
    until(lambda: laptop.sdsp("status", "s3://runs/job")["trials"]["complete"] > 2)
    second = laptop.run("sdsp", *submit, check=False)
    assert (second.returncode, "Another launch is using s3://runs/job" in second.stderr) == (
        2,
        True,
    )
    assert laptop.sdsp("job", "stop", job, *THERE)["state"] == "stopped"
    assert "same command to resume" in laptop.run("sdsp", "job", "logs", job, *THERE).stdout
    assert not bed.query("select name from runs where status = 'RUNNING'")

    wanted = sum(laptop.sdsp("status", "s3://runs/job")["trials"].values()) + 2
    job = laptop.sdsp(*submit, f"search.trials={wanted}")["id"]
    assert "Winner: trial" in laptop.run("sdsp", "job", "logs", job, "-f", *THERE).stdout
    states = [one["state"] for one in laptop.sdsp("job", "list", *THERE)["jobs"]]
    assert states == ["stopped", "failed", "succeeded"]
    report = laptop.sdsp("report", "s3://runs/job", "--out", "report.html")["plans"]["sweep"]
    assert report["trials"]["complete"] == wanted
    assert bed.query("select status, count(*) from runs group by 1") == [
        {"status": "FINISHED", "count": wanted + 1}
    ]
    assert not list(bed.base.glob("worker*/**/my ratings.zip"))
    assert not bed.files_with_secrets()


def test_own_data_is_read_from_a_bucket_or_goes_along_with_a_job(bed):
    laptop, log = bed["laptop"], click_log()
    log.drop(columns="city").to_parquet(laptop.disk / "log", partition_cols=["tab"])
    log[["user_id", "city"]].drop_duplicates("user_id").to_csv(
        laptop.disk / "users.csv", index=False
    )
    upload = "from pyarrow import fs; fs.copy_files('/srv/log', 's3://runs/log')"
    laptop.run("python", "-c", upload)
    options = ["--domain=tab", "--label=click", "--join=/srv/users.csv:user_id"]
    results = []
    for number, place in enumerate(["s3://runs/log/*.parquet", "log"]):
        laptop.sdsp("init", place, *options, "--out", f"{number}.yaml")
        out = f"s3://runs/own{number}"
        if place == "log":
            job = laptop.sdsp("submit", "sweep", "1.yaml", "search.trials=1", "--out", out, *THERE)
            laptop.run("sdsp", "job", "logs", job["id"], "--follow", *THERE)
        else:
            laptop.sdsp("train", "0.yaml", "--out", out)
        laptop.sdsp("predict", out, place, "--out", f"{number}.csv")
        results.append(pd.read_csv(laptop.disk / f"{number}.csv"))
    pd.testing.assert_frame_equal(*results, atol=1e-6)
    assert roc_auc_score(results[0].click, results[0].score) > 0.7


def test_an_oracle_with_folds_and_history_runs_as_a_job_and_outlives_a_worker(bed):
    laptop, folder = bed["laptop"], bed["head"].disk / "volume/oracle"
    news.news_log().to_csv(laptop.disk / "news.csv", index=False)
    keys = {"data.path": "news.csv", "oracle.seeds": 2, "oracle.max_models": 1}
    (laptop.disk / "oracle.yaml").write_text(json.dumps(news.SPEC | keys))
    options = ["--out", "/srv/volume/oracle", "--tracking-uri", TRACKING, *THERE]
    job = laptop.sdsp("submit", "oracle", "oracle.yaml", *options)["id"]

    def a_worker():
        ended = (json.loads(own.read_text()) for own in folder.glob("trials/*/record.json"))
        return next((own["worker"] for own in ended), None)

    worker = until(a_worker)
    bed[worker["host"]].process(worker["process"]).kill()
    laptop.run("sdsp", "job", "logs", job, "--follow", *THERE)
    result = sdsp.status(folder)
    assert result.counts["complete"] == len(result.records) == 15
    assert result.sharing.gain.count() == sum(map(len, result.clusters)) == 3
    assert result.estimates["swaps"]["pairwise"].count().sum() == 6
    assert result.transfer.count().sum() == 6
    assert {trial.record.worker["host"] for trial in result.records} <= {"worker1", "worker2"}
    ours = f"select run_uuid from tags where key = 'sdsp.plan' and value = '{result.plan.id}'"
    runs = bed.query(f"select status from runs where run_uuid in ({ours})")
    assert runs == [{"status": "FINISHED"}] * 16
    keys = {row["key"] for row in bed.query("select distinct key from latest_metrics")}
    assert {"sharing/home", "clusters", "judged_auc.home"} <= keys


def test_a_table_with_a_plugin_runs_as_a_job_into_a_bucket(bed):
    laptop, (_, plugin, _) = bed["laptop"], blocks("docs/plugins.md", "python")
    (laptop.disk / "mine.py").write_text(plugin)
    (laptop.disk / "mine.yaml").write_text(json.dumps(TINY | {"plugins": "mine.py"}))
    keys = ["reproduce.models={Mine: {model.backbone: wide}}", "reproduce.quick=true"]
    options = ["--spec", "mine.yaml", "--out", "s3://runs/paper", *THERE]
    job = laptop.sdsp("submit", "reproduce", "table2", *keys, *options)["id"]
    laptop.run("sdsp", "job", "logs", job, "--follow", *THERE)
    assert laptop.sdsp("status", "s3://runs/paper")["numbers"][-1]["test_auc"] > 0.6
    fetch = (
        "from pyarrow import fs; fs.copy_files('s3://runs/paper/paper/table2-quick.md', '/srv/t')"
    )
    laptop.run("python", "-c", fetch)
    assert "| Mine |" in (laptop.disk / "t").read_text()


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["job", "list", *THERE], {"RAY_AUTH_TOKEN": "wrong"}, "refused the token"),
        (["job", "stop", "nothing", *THERE], {}, "has no job 'nothing'"),
        (["cluster", "check", "--address", RAY], {}, "not one of its nodes"),
        (["cluster", "check", "--address", RAY], {"RAY_AUTH_TOKEN": "wrong"}, "token"),
        (["cluster", "check", "--address", RAY], {"RAY_AUTH_TOKEN": ""}, "token"),
        (["status", "s3://runs/job"], {"AWS_SECRET_ACCESS_KEY": "wrong"}, "ACCESS_DENIED"),
        (
            ["submit", "sweep", "demo", "resources.gpus=1", "--out=/srv/a", *THERE],
            {},
            "No node can",
        ),
    ],
)
def test_a_mistake_gets_one_plain_message(bed, arguments, variables, message):
    done = bed["laptop"].run("sdsp", *arguments, check=False, **variables)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_nothing_is_lost_when_each_part_is_killed(bed, tmp_path):
    # Those that leave the driver alive come before one that does not, and so share its launch.
    kinds = ["worker", "SIGINT", "node", "SIGKILL", "head", "tracking", "SIGTERM"]
    assert sorted(kinds) == sorted(KINDS)
    short = SPEC | {"training.batch_size": 128, "training.max_epochs": 8, "search.prune_after": 4}
    figures = Ordeal(bed, seed=4, spec=short, longest_pause=0.5).run(kinds).audit(tmp_path)
    assert figures["continued from a checkpoint"] > 0


def test_large_data_crosses_to_a_node_once(bed):
    bed["worker2"].run("ray", "stop")
    bed.start_worker("worker1", "--num-cpus=2")
    large = {"data.domains": {name: {"rows": 600_000, "world": "a"} for name in "ab"}}
    short = {"training.max_epochs": 1, "training.batch_size": 4096}
    on_the_head(bed, TINY | RATES | large | short, "large", workers=2)
    encoded = bed["head"].disk.glob(".cache/sdsp/encoded/*/")
    size = max(sum(file.stat().st_size for file in folder.iterdir()) for folder in encoded)
    assert 0.9 * size < bed["worker1"].bytes_received() < 1.5 * size


def test_broken_nodes_are_named_and_fail_trials_and_not_the_driver(bed):
    bed.start_head()
    bed.start_worker("worker1", PYTHONPATH="/srv/broken")
    (bed["worker1"].disk / "broken").mkdir()
    (bed["worker1"].disk / "broken/torch.py").write_text("raise ImportError('no libtorch')")
    status, said, _ = on_the_head(bed, TINY | RATES, "broken")
    assert (status, "Error: A worker cannot start" in said) == (1, True), said

    # Ray takes these GPUs on trust, and so hands them out as it would real ones.
    bed.start_worker("worker2", "--num-cpus=2", "--num-gpus=1", CUDA_VISIBLE_DEVICES="77")
    status, said, trials = on_the_head(
        bed, TINY | RATES | {"search.trials": 3, "resources.gpus": 0.5}, "gpus"
    )
    assert (status, "resources.gpus=0.5" in said, "Every trial failed" in said) == (1, True, True)
    assert "CUDA" in said

    check = ["cluster", "check", *THERE, "--tracking-uri"]
    done = bed["laptop"].run("sdsp", *check, f"http://{SERVICES}:5001", "--json", check=False)
    torch, gpus, tracking = json.loads(done.stdout)["problems"]
    assert done.returncode == 1
    assert "(worker1): sdsp does not import: ImportError: no libtorch" in torch
    assert "(worker2): Ray offers 1 GPUs" in gpus
    assert "(head): the tracking server does not answer" in tracking
    assert [t.record.worker["gpu"] for t in trials] == ["77"] * 3
    assert len({t.record.worker["process"] for t in trials}) == 3


def test_an_autoscaler_is_asked_and_its_nodes_are_used(bed):
    """Ray's real autoscaler, with the provider that starts its nodes as processes."""
    for name in ("worker1", "worker2"):
        bed[name].power_off()
    first = "f" * 51 + "0" * 5  # the id that this provider expects of the head
    config = {
        "cluster_name": "scaling",
        "max_workers": 2,
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        **{f"{step}_commands": [] for step in ("setup", "head_setup", "worker_setup")},
        "provider": {
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
            "launch_multiple": True,
            "head_node_id": first,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "small": {"resources": {"CPU": 1}, "node_config": {}, "max_workers": 2},
        },
    }
    variables = {
        "RAY_enable_autoscaler_v2": "1",
        "RAY_FAKE_CLUSTER": "1",
        "RAY_CLOUD_INSTANCE_ID": first,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": first,
        "RAY_NODE_TYPE_NAME": "ray.head.default",
    }
    bed.start_head(autoscaling=config, **variables)
    status, said, _ = on_the_head(bed, TINY | RATES | {"resources.cpus": 2}, "wide")
    assert (status, "the cluster cannot add one" in said) == (2, True), said
    _, said, _ = on_the_head(bed, TINY | RATES, "scaled", workers=2)
    assert "The autoscaler is adding nodes" in said
    health = bed["laptop"].sdsp("cluster", "check", *THERE, "--tracking-uri", TRACKING)
    assert [(node["cpus"], node["tracking"]) for node in health["nodes"]] == [
        (0, "yes"),
        (1, "yes"),
        (1, "yes"),
    ]
    assert health["nodes"][0]["node"] == HEAD
