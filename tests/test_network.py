"""A local run keeps to loopback.

Every socket call of every process is traced, inside a network namespace from which nothing could
leave even if this broke.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import RATES, TINY, needs

pytestmark = pytest.mark.slow
ISOLATED = [
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]
LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
SWEEP_AND_UI = f"""
import urllib.request, sdsp
sdsp.sweep({TINY | RATES}, ["search.trials=1"], out="out")
with sdsp.ui("out") as server:
    for path in ("", "ajax-api/3.0/mlflow/ui-telemetry", "ajax-api/3.0/mlflow/server-info"):
        urllib.request.urlopen(f"{{server.address}}/{{path}}").read()
"""


@pytest.fixture
def addresses_used_by(tmp_path):
    tools = all(map(shutil.which, ["strace", "unshare", "ip"]))
    needs("strace, ip and network namespaces", tools and not subprocess.call([*ISOLATED, "true"]))

    def trace(script):
        log = tmp_path / "trace"
        strace = [
            "strace",
            "-f",
            "--seccomp-bpf",
            "-o",
            log,
            "-e",
            "bind,connect,sendto,sendmsg,sendmmsg",
        ]
        # MLflow turns telemetry off by itself in CI and under pytest, so hide both from it.
        kept = {name: os.environ[name] for name in ("PATH", "SDSP_CACHE_DIR")}
        command = [*ISOLATED, *strace, sys.executable, "-c", script]
        subprocess.run(
            command, cwd=tmp_path, env=kept | {"HOME": str(tmp_path)}, check=True, timeout=300
        )
        calls = log.read_text(errors="replace")
        assert "sin_port=htons(53)" not in calls, "a name was looked up"
        return set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))

    return trace


def test_the_trace_would_see_an_open_port(addresses_used_by):
    script = "import socket; socket.create_server(('0.0.0.0', 0))"
    assert addresses_used_by(script) == {"0.0.0.0"}


@pytest.mark.parametrize("first", ["", "import ray.tune"], ids=["alone", "ray imported first"])
def test_a_sweep_and_its_ui_keep_to_loopback(addresses_used_by, tmp_path, first):
    script = first + SWEEP_AND_UI.partition("with")[0] if first else SWEEP_AND_UI
    used = addresses_used_by(script)
    assert "127.0.0.1" in used
    assert used <= LOOPBACK
    assert not list(tmp_path.rglob("telemetry.json"))
