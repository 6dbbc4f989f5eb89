"""The movielens sweep as one cold command: its wall time, use of its slots, and worker memory."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress

import psutil
from common import SDSP, parser

import sdsp

options = parser(__doc__)
options.add_argument("overrides", nargs="*", help="such as model.backbone=ple")
arguments = options.parse_args()

with tempfile.TemporaryDirectory() as folder:
    command = [*SDSP, "sweep", "movielens", f"data.path={arguments.data}", *arguments.overrides]
    launched = time.time()
    driver = psutil.Popen(
        [*command, "--out", f"{folder}/out"],
        env=os.environ | {"SDSP_CACHE_DIR": f"{folder}/cache"},
        stderr=subprocess.DEVNULL,
    )
    samples = {}  # process -> (time, CPU seconds, resident bytes)
    while driver.poll() is None:
        with suppress(psutil.Error):
            for child in driver.children(recursive=True):
                sample = time.time(), sum(child.cpu_times()[:2]), child.memory_info().rss
                samples.setdefault(child.pid, []).append(sample)
        with suppress(psutil.TimeoutExpired):
            driver.wait(1)
    ended = time.time()
    result = sdsp.status(f"{folder}/out")

points = [point for trial in result.records for point in trial.record.history]
began = min(point.time - point.seconds for point in points)
workers = [samples[pid] for pid in {int(t.record.worker["process"]) for t in result.records}]
capacity = len(workers) * (ended - began)
cpu = sum(own[-1][1] - next(used for at, used, _ in own if at >= began) for own in workers)
print(f"whole command: {ended - launched:.0f} s for {len(points)} epochs on {len(workers)} workers")
print(f"start-up, until the first training step: {began - launched:.1f} s")
print(f"after that, slots in training: {sum(p.seconds for p in points) / capacity:.1%}")
print(f"after that, workers on a CPU: {cpu / capacity:.1%}")
print(f"largest worker: {max(size for own in workers for *_, size in own) / 2**20:.0f} MiB")
