"""What a launch uses in place of Ray and of MLflow's writer, in a test that is about neither.

As a script it is the sdsp command with one of them: `stand_ins.py without_ray sweep ...`.
"""

import sys
from contextlib import chdir, contextmanager
from unittest.mock import patch

from commands import store_of

from sdsp.cluster.in_process import run_in_process
from sdsp.ledger.ledger import Ledger
from sdsp.tracking.launcher import WriterProcess


def without_ray():
    """Trials train in this process, in order."""

    def run(plan, data, resources, address):
        run_in_process(plan, data, resources, "cpu")

    return patch("sdsp.cluster.runner.run_on_ray", run)


def without_mlflow():
    return patch.multiple(WriterProcess, __init__=lambda *_, **__: None, finish=lambda _: None)


@contextmanager
def mlflow_in_process():
    """The writer makes only its last pass, in this process, and draws no picture of a trial."""
    from sdsp.tracking import writer

    def start(self, folder, plans, uri):
        self.request, self.answers = (folder, plans, uri), {}

    def finish(self):
        folder, plans, uri = self.request
        with (
            chdir(folder),
            # MLflow keeps a connection for each URI, so a relative one would serve only one folder.
            patch.object(writer, "LOCAL_URI", store_of(folder)),
            patch.object(writer, "trials_with_figures", lambda result: set()),
            patch.object(writer, "_answer", self.answers.update),
        ):
            for plan in plans:
                assert writer.Writer(Ledger(folder), plan, uri).write(final=True) is None
        self.links = self.answers["links"]

    with patch.multiple(WriterProcess, __init__=start, finish=finish):
        yield


if __name__ == "__main__":
    from sdsp.cli.main import main

    with globals()[sys.argv.pop(1)]():
        main()
