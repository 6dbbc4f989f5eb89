"""Kills parts of a cluster at seeded random moments of a sweep, resumes, and audits the result.

The folder is in a bucket and MLflow on PostgreSQL. testbed.py has the machines.
"""

import argparse
import json
import random
import re
import signal
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from testbed import TRACKING, Testbed, until

import sdsp
from sdsp.ledger.ledger import Ledger

KINDS = ["SIGINT", "SIGTERM", "SIGKILL", "worker", "node", "head", "tracking"]
SPEC = {
    "data.source": "synthetic",
    "data.domains": {name: {"rows": 4000, "world": name[0]} for name in ("a1", "a2", "b")},
    "data.users": 60,
    "data.items": 40,
    "selection.warmup": 1,
    "selection.interval": 1,
    "training.batch_size": 64,
    "training.max_epochs": 12,
    "training.patience": 99,
    "search.prune_after": 6,
    "search.finalists": 0,
    "search.space.training.learning_rate": {"low": 1e-4, "high": 0.03, "log": True},
    "search.space.selection.gamma": {"low": 1e-5, "high": 1e-3, "log": True},
    "resources.checkpoint_seconds": 0,
}
OUT, ENDLESS = "s3://runs/kills", 100_000
RUNS = """select status, max(value) filter (where key = 'sdsp.number') as number,
    max(value) filter (where key = 'state') as state,
    max(value) filter (where key = 'trial') as trial
    from runs join tags using (run_uuid) where lifecycle_stage = 'active' and run_uuid in
    (select run_uuid from tags where key = 'sdsp.plan' and value = '{plan}')
    group by run_uuid, status"""
STEPS = """select tags.value as number, count(*) as steps from metrics join tags using (run_uuid)
    where metrics.key = 'validation_auc' and tags.key = 'sdsp.number' and run_uuid in
    (select run_uuid from tags where key = 'sdsp.plan' and value = '{plan}') group by 1"""
TWICE = "select key, step from metrics group by run_uuid, key, step having count(*) > 1"


class Ordeal:
    def __init__(self, bed, seed, spec=SPEC, longest_pause=3):
        self.bed, self.random = bed, random.Random(seed)
        self.spec, self.longest_pause = spec, longest_pause
        self.driver, self.launches = None, 0
        self.ended = {}  # trial number -> its record, as the bucket had it after some kill

    def run(self, kinds, early=0.0):
        """That share of the kills comes during a launch's start, and the rest in mid-training."""
        for kind in kinds:
            starting = self.driver is None
            if starting:
                self._launch(ENDLESS)
            if starting and kind not in ("worker", "tracking") and self.random.random() < early:
                time.sleep(self.random.uniform(0.5, 10))
                self._kill(kind, early=True)
            else:
                until(self._has_ended_one)  # so that there is something to lose
                until(self._training)
                time.sleep(self.random.uniform(0, self.longest_pause))
                self._kill(kind, early=False)
            print(f"killed: {kind}; {len(self.ended)} trials have ended", flush=True)
        if self.driver:
            self._kill("SIGTERM", early=False)
        self.bed.wait_for_tracking()
        self.requested = len(self._in_bucket().records) + 3
        self._launch(self.requested)
        assert self.driver.wait(400) == 0, self._log()
        return self

    def audit(self, scratch):
        """Raises unless all is as if nothing had died. Returns figures."""
        result = self._in_bucket()
        trials, states = result.records, Counter(t.record.state for t in result.records)
        assert states["complete"] + states["pruned"] == len(trials) == self.requested, states
        assert len({trial.proposal.trial for trial in trials}) == self.requested
        assert all(trials[number].record == record for number, record in self.ended.items())
        assert not list(result.ledger.folder.glob("trials/*/attempts/*.safetensors"))
        assert sdsp.load(result.ledger.folder).config == result.config

        runs = self.bed.query(RUNS.format(plan=result.plan.id))
        expected = [(str(t.number), t.proposal.trial, t.record.state) for t in trials]
        found = Counter((run["number"], run["trial"], run["state"]) for run in runs)
        assert found == Counter([("parent", None, None), *expected])
        assert not self.bed.query("select name from runs where status = 'RUNNING'")
        assert not self.bed.query(TWICE)
        steps = self.bed.query(STEPS.format(plan=result.plan.id))
        steps = {int(row["number"]): row["steps"] for row in steps}
        assert all(steps[t.number] == len(t.record.history) for t in trials if t.record.outcome)

        resumed = [t for t in trials if t.record.history[0].time < t.record.started]
        for trial in resumed:
            alone = sdsp.train(
                self.spec, trial.proposal.config, out=scratch, progress=False
            ).records[0]
            curve = _untimed(trial.record.history)
            assert _untimed(alone.record.history)[: len(curve)] == curve
            assert trial.record.outcome in (None, alone.record.outcome)
        assert not self.bed.files_with_secrets()

        logs = "".join(path.read_text() for path in self.bed.base.glob("head*/launch-*.log"))
        announced = re.findall(r"trial (\d+) (?:complete|pruned)", logs)
        return {
            "trials": len(trials),
            "launches": self.launches,
            "continued from a checkpoint": len(resumed),
            "trained again after ending": len(announced) - len(set(announced)),
            "hosts": sorted({trial.record.worker["host"] for trial in trials}),
        }

    def _launch(self, trials):
        self.launches += 1
        (self.bed["head"].disk / "spec.yaml").write_text(json.dumps(self.spec))
        options = [f"search.trials={trials}", "--out", OUT, "--tracking-uri", TRACKING]
        log = f"launch-{self.launches}.log"
        self.driver = self.bed.launch("sweep", "spec.yaml", *options, log=log)
        self.launched = time.time()

    def _log(self):
        return (self.bed["head"].disk / f"launch-{self.launches}.log").read_text()

    def _on_the_head(self):
        assert self.driver.poll() is None, self._log()
        copies = self.bed["head"].disk.glob(".cache/sdsp/mirrors/*")
        return [trial for copy in copies for trial in Ledger(copy).trials("sweep")]

    def _has_ended_one(self):
        return any((trial.record.finished or 0) > self.launched for trial in self._on_the_head())

    def _training(self):
        """The trials that have reported in the last second."""
        running = (
            t for t in self._on_the_head() if t.record.state == "running" and t.record.history
        )
        return [
            t for t in running if t.record.history[-1].time > max(time.time() - 1, self.launched)
        ]

    def _kill(self, kind, early):
        if kind == "worker":
            worker = self.random.choice(until(self._training)).record.worker
            if process := self.bed[worker["host"]].process(worker["process"]):
                process.kill()
        elif kind == "node":
            busy = [trial.record.worker["host"] for trial in self._training()]
            self.bed.start_worker(self.random.choice(busy or ["worker1", "worker2"]))
        elif kind == "tracking":
            self.bed.wait_for_tracking()
            self.bed.kill_tracking()
            time.sleep(self.random.uniform(0, self.longest_pause))
            self.bed.start_tracking()
        else:
            self._kill_driver(kind, early)
            self.driver = None
            self._note_what_ended()

    def _kill_driver(self, kind, early):
        if kind == "head":
            self.bed.start_ray()
            self.driver.wait(60)
            return
        self.driver.children()[0].send_signal(signal.Signals[kind])
        status = self.driver.wait(180)
        if kind != "SIGKILL" and not early:
            assert status == 1 and "Run the same command to resume" in self._log(), self._log()

    def _note_what_ended(self):
        found = self.bed["laptop"].run("sdsp", "status", OUT, check=False)
        assert found.returncode == 0 or not self.ended, found.stderr
        for trial in self._copy().trials("sweep"):
            if trial.record.finished:
                assert self.ended.setdefault(trial.number, trial.record) == trial.record

    def _in_bucket(self):
        self._note_what_ended()
        return sdsp.status(self._copy().folder)

    def _copy(self):
        copies = self.bed["laptop"].disk.glob(".cache/sdsp/mirrors/*")
        return Ledger(max(copies, key=lambda copy: (copy / "mirror.json").stat().st_mtime))


def _untimed(history):
    return [replace(point, time=0, seconds=0) for point in history]


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--kills", type=int, default=50)
    options.add_argument("--seed", type=int, default=1)
    arguments = options.parse_args()
    kinds = (KINDS * arguments.kills)[: arguments.kills]
    random.Random(arguments.seed).shuffle(kinds)
    began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="sdsp-kills-"))
    print(f"the machines' disks, with every log: {folder}")
    with Testbed(folder / "machines") as bed:
        bed.start_services()
        bed.boot("laptop")
        bed.start_ray()
        figures = Ordeal(bed, arguments.seed).run(kinds, early=0.3).audit(folder / "alone")
    print(dict(Counter(kinds)), figures, f"{(time.monotonic() - began) / 60:.0f} minutes", sep="\n")
