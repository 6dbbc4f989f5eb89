"""Several machines on one: each has its own network, processes and disk. Needs root.

They share a bridge in a namespace of its own, which has no way out. No machine sees another's
files, and only the laptop sees this project's code.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from sdsp.files import PACKAGE

DISK = Path("/srv")  # where each machine has its own folder
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/nowhere"))
PATH = os.pathsep.join([str(Path(sys.executable).parent), str(POSTGRES), os.environ["PATH"]])
NUMBERS = {"services": 2, "laptop": 3, "head": 4, "worker1": 5, "worker2": 6}
SERVICES, HEAD = (f"10.77.0.{NUMBERS[name]}" for name in ("services", "head"))
RAY, DASHBOARD = f"{HEAD}:6379", f"http://{HEAD}:8265"
PASSWORD = secrets.token_hex(8)
TRACKING = f"http://someone:{PASSWORD}@{SERVICES}:5000"
ENVIRONMENT = {
    "PATH": PATH,
    "HOME": str(DISK),
    "TMPDIR": str(DISK / "tmp"),
    "LANG": "C.UTF-8",
    "OMP_NUM_THREADS": "1",  # the machines share this one's cores
    "RAY_AUTH_TOKEN": secrets.token_hex(16),
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": f"http://{SERVICES}:8333",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "testbed",
    "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
}
SECRETS = [PASSWORD, ENVIRONMENT["RAY_AUTH_TOKEN"], ENVIRONMENT["AWS_SECRET_ACCESS_KEY"]]
# The first process of a machine: it reaps orphans, and ends when this process does.
INIT = "echo up && exec env --ignore-signal=CHLD cat"


def missing():
    tools = ["unshare", "nsenter", "setpriv", "ip", "initdb", "weed"]
    return [tool for tool in tools if not shutil.which(tool, path=PATH)] + ["root"] * os.geteuid()


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


def _boot(*command):
    process = psutil.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert (said := process.stdout.readline()) == b"up\n", said
    return process


class Machine:
    def __init__(self, name, base, switch):
        self.name, self.disk = name, base / name
        own_code = {"PYTHONPATH": str(PACKAGE.parent)} if name == "laptop" else {}
        self._environment = ENVIRONMENT | own_code
        self.address = f"10.77.0.{NUMBERS[name]}"
        (self.disk / "tmp").mkdir(parents=True, exist_ok=True)
        (self.disk / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray probes for a cloud
        hosts = [f"10.77.0.{number} {other}" for other, number in NUMBERS.items()]
        (self.disk / "hosts").write_text("\n".join(["127.0.0.1 localhost", *hosts, ""]))
        hidden = [base, "/dev/shm", *([] if name == "laptop" else [PACKAGE])]
        script = f"""set -e; hostname {name}; ip link set lo up
            mount --bind "$1" {DISK}; mount --bind {DISK}/hosts /etc/hosts; shift
            for folder; do mount -t tmpfs none "$folder"; done; {INIT}"""
        apart = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
        self._unshare = _boot(*apart, "sh", "-c", script, "-", self.disk, *hidden)
        (self._init,) = self._unshare.children()
        port, mac = f"port{self._init.pid}", f"02:00:00:00:00:{NUMBERS[name]:02}"
        link = f"""set -e
            ip link add {port} type veth peer name eth0 address {mac} netns {self._init.pid}
            ip link set {port} master bridge0 up"""
        subprocess.run(["nsenter", f"-t{switch.pid}", "--net", "sh", "-c", link], check=True)
        self.run("sh", "-c", f"ip addr add {self.address}/24 dev eth0 && ip link set eth0 up")

    def start(self, *command, log, **variables):
        """Its output goes to the file `log` on its disk. A signal goes to its one child."""
        with (self.disk / log).open("ab") as file:
            options = {"stdout": file, "stderr": file, "env": self._environment | variables}
            return psutil.Popen(self._entering(command), stdin=subprocess.DEVNULL, **options)

    def run(self, *command, check=True, **variables):
        options = {"capture_output": True, "text": True, "env": self._environment | variables}
        done = subprocess.run(self._entering(command), timeout=400, **options)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def sdsp(self, *arguments, **options):
        """What the command prints with --json."""
        return json.loads(self.run("sdsp", *arguments, "--json", **options).stdout)

    def listens(self, port):
        return self.run("ss", "-Htln", f"sport = :{port}").stdout

    def bytes_received(self):
        (link,) = json.loads(self.run("ip", "-json", "-stats", "link", "show", "eth0").stdout)
        return link["stats64"]["rx"]["bytes"]

    def process(self, own_pid):
        """By the number that it has on this machine."""
        for process in psutil.process_iter():
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                if f"NSpid:\t{process.pid}\t{own_pid}\n" in status and self._holds(process):
                    return process
        return None

    def power_off(self):
        """The cable first, so that no peer hears of its sockets closing."""
        if self._unshare.poll() is None:
            self.run("ip", "link", "set", "eth0", "down")
            self._init.kill()
            self._unshare.communicate()

    def _holds(self, process):
        own, other = (Path(f"/proc/{p.pid}/ns/pid").readlink() for p in (self._init, process))
        return own == other

    def _entering(self, command):
        inside = ["--net", "--uts", "--pid", "--mount", f"--wdns={DISK}"]
        heeding = ["env", "--default-signal=INT"]  # a shell's background jobs ignore it
        return [*heeding, "nsenter", f"-t{self._init.pid}", *inside, *map(str, command)]


class Testbed:
    __test__ = False

    def __init__(self, base):
        self.base, self.machines, self._mlflow = base, {}, None
        bridge = f"ip link add bridge0 up type bridge && {INIT}"
        self._switch = _boot("unshare", "--net", "sh", "-c", bridge)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for machine in self.machines.values():
            machine.power_off()
        self._switch.communicate()

    def __getitem__(self, name):
        return self.machines[name]

    def boot(self, name):
        """A new machine with an empty disk, in place of any of that name."""
        if name in self.machines:
            self[name].power_off()
            self[name].disk.rename(self.base / f"{name}-{time.monotonic_ns()}")
        self.machines[name] = Machine(name, self.base, self._switch)
        return self[name]

    def start_services(self):
        """PostgreSQL, MLflow on it, and an S3 server with the bucket `runs`."""
        services = self.boot("services")
        (services.disk / "s3").mkdir()
        s3 = ["-s3", "-dir=s3", f"-ip={SERVICES}", "-master.volumeSizeLimitMB=64", "-volume.max=20"]
        services.start("weed", "server", *s3, "-master.telemetry=false", log="s3.log")
        nobody = ["setpriv", "--reuid=nobody"]
        services.run("install", "-d", "-o", "nobody", "pg")
        services.run(*nobody, "initdb", "--no-sync", "-U", "mlflow", "pg")
        services.start(*nobody, "postgres", "-D", "pg", "-k", DISK / "pg", log="pg.log")
        until(lambda: services.run("pg_isready", "-h127.0.0.1", check=False).returncode == 0)
        self.start_tracking()
        until(lambda: services.listens(8333))
        shell = f"echo s3.bucket.create -name runs | weed shell -master={SERVICES}:9333"
        services.run("sh", "-c", shell)

    def start_tracking(self):
        store = "postgresql+psycopg2://mlflow@127.0.0.1/postgres"
        options = ["--host", SERVICES, "--workers", "1", "--backend-store-uri", store]
        self._mlflow = self["services"].start("mlflow", "server", *options, log="mlflow.log")

    def wait_for_tracking(self):
        until(lambda: self["services"].listens(5000))

    def kill_tracking(self):
        for process in reversed(self._mlflow.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._mlflow.wait()

    def query(self, sql):
        """MLflow's tables, read without MLflow."""
        rows = f"select coalesce(json_agg(found), '[]') from ({sql}) found"
        psql = ["psql", "-h127.0.0.1", "-Umlflow", "-At", "-c", rows, "postgres"]
        return json.loads(self["services"].run(*psql).stdout)

    def files_with_secrets(self):
        """On any disk that a machine has had: logs, folders, the bucket and MLflow's database."""
        search = ["grep", "-rlF", *(f"-e{secret}" for secret in SECRETS), self.base]
        return subprocess.run(search, capture_output=True, text=True).stdout.splitlines()

    def start_ray(self):
        """A head that trains nothing, and two workers."""
        self.start_head()
        for name in ("worker1", "worker2"):
            self.start_worker(name)

    def start_head(self, autoscaling=None, **variables):
        head, options = self.boot("head"), []
        if autoscaling:
            (head.disk / "scaling.yaml").write_text(json.dumps(autoscaling))
            options.append(f"--autoscaling-config={DISK}/scaling.yaml")
        shutil.copytree(PACKAGE, head.disk / "code/sdsp")  # for `launch`, and not for jobs
        self._ray_start(
            head, "--head", f"--dashboard-host={HEAD}", "--num-cpus=0", *options, **variables
        )

    def start_worker(self, name, *options, **variables):
        self._ray_start(self.boot(name), f"--address={RAY}", "--num-cpus=1", *options, **variables)

    def launch(self, *arguments, log, program=("python", "-m", "sdsp")):
        """An sdsp command on the head, with --address."""
        command = [*program, *arguments, "--address", RAY]
        return self["head"].start(*command, log=log, PYTHONPATH=str(DISK / "code"))

    def _ray_start(self, machine, *options, **variables):
        sizes = [f"--node-ip-address={machine.address}", "--object-store-memory=200000000"]
        command = ["ray", "start", *sizes, "--num-gpus=0", '--resources={"TPU": 0}', *options]
        failed = machine.start(*command, log="ray.log", **variables).wait()
        assert not failed, (machine.disk / "ray.log").read_text()
