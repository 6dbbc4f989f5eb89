"""Each file in cluster/ passes its own tool's check."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import kubernetes_validate
import pytest
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)
from ray.autoscaler._private.util import prepare_config, validate_config
from ruamel.yaml import YAML
from support import needs

ROOT = Path(__file__).parents[1]
PINS = dict(re.findall(r"^(\S+)==(\S+)$", (ROOT / "constraints.txt").read_text("utf-8"), re.M))
SECRETS = {
    name: f"secret-{name}"
    for name in (
        "POSTGRES_PASSWORD",
        "MLFLOW_AUTH_ADMIN_PASSWORD",
        "MLFLOW_FLASK_SERVER_SECRET_KEY",
    )
}


def read(name):
    return (ROOT / "cluster" / name).read_text("utf-8")


def documents(text):
    return list(YAML(typ="safe").load_all(text))


def tool(name, *arguments, text, env=None):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    found = shutil.which(name, path=path)
    needs(f"{name} on PATH", found)
    return subprocess.run(
        [found, *arguments], input=text, env=env, capture_output=True, text=True, timeout=60
    )


def launcher(text):
    # Only these two steps of `ray up`: the next ones call AWS.
    config = prepare_config(*documents(text))
    validate_config(config)
    return config


def rayjob(text):
    """Checks the parts that Kubernetes defines, and returns what Ray's autoscaler makes of it."""
    claim, job = documents(text)
    cluster = job["spec"]["rayClusterSpec"]
    groups = [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]
    pods = [{"apiVersion": "v1", "kind": "Pod", **group["template"]} for group in groups]
    for resource in [claim, *pods]:
        kubernetes_validate.validate(resource, "1.33", strict=True)
    config = _derive_autoscaling_config_from_ray_cr(
        {"metadata": {"name": "sdsp", "namespace": "default"}, "spec": cluster}
    )
    return config["available_node_types"]


def compose(text, env=SECRETS):
    arguments = ["--file", "-", "--env-file", os.devnull, "config", "--format", "json"]
    return tool("docker-compose", *arguments, text=text, env=env)


def test_the_launcher_scales_spot_gpus_from_zero_behind_an_idle_head():
    config = launcher(read("launcher.yaml"))
    head, gpu = config["available_node_types"].values()
    assert head["resources"] == {"CPU": 0}
    assert (gpu["min_workers"], gpu["resources"]["GPU"]) == (0, 1)
    assert gpu["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert config["auth_mode"] == "token"
    assert "--disable-usage-stats" in config["head_start_ray_commands"][-1]
    assert not config["head_setup_commands"] + config["worker_setup_commands"]


def test_the_rayjob_scales_gpus_from_zero_behind_an_idle_head():
    types = rayjob(read("rayjob.yaml"))
    assert types["headgroup"]["resources"]["CPU"] == 0
    assert (types["gpu"]["min_workers"], types["gpu"]["resources"]["GPU"]) == (0, 1)


def test_the_rayjob_can_stop_cleanly_and_resume():
    claim, job = documents(read("rayjob.yaml"))
    cluster = job["spec"]["rayClusterSpec"]
    pod = cluster["headGroupSpec"]["template"]["spec"]
    (head,), (volume,) = pod["containers"], pod["volumes"]
    assert job["spec"]["backoffLimit"] > 0
    assert volume["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    assert f"--out {head['volumeMounts'][0]['mountPath']}/" in job["spec"]["entrypoint"]
    env = {entry["name"]: entry["value"] for entry in head["env"]}
    assert pod["terminationGracePeriodSeconds"] > int(env["RAY_JOB_STOP_WAIT_TIME_S"])
    assert cluster["authOptions"] == {"mode": "token"}


@pytest.mark.parametrize(
    ("linter", "name"),
    [("shellcheck", "slurm.sh"), ("hadolint", "Dockerfile"), ("hadolint", "mlflow/Dockerfile")],
)
def test_a_linter_passes_the_file(linter, name):
    done = tool(linter, "-", text=read(name))
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_versions_are_those_of_the_constraints():
    assert f'rayVersion: "{PINS["ray"]}"' in read("rayjob.yaml")
    assert f'"mlflow[auth]=={PINS["mlflow"]}"' in read("mlflow/Dockerfile")


def test_mlflow_is_on_loopback_with_no_secret_in_a_command_or_uri():
    done = compose(read("mlflow/compose.yaml"))
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    assert [port["host_ip"] for port in services["mlflow"]["ports"]] == ["127.0.0.1"]
    assert "ports" not in services["postgres"]
    assert services["mlflow"]["environment"]["MLFLOW_DISABLE_TELEMETRY"] == "true"
    for service in services.values():
        others = [
            value for value in service.pop("environment").values() if value not in SECRETS.values()
        ]
        assert "secret-" not in json.dumps([service, others])


@pytest.mark.parametrize("missing", SECRETS)
def test_mlflow_has_no_default_secret(missing):
    done = compose(read("mlflow/compose.yaml"), SECRETS | {missing: ""})
    assert done.returncode != 0
    assert missing in done.stderr
