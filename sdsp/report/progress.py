"""Live progress on standard error: a line per finished trial, and on a terminal a table too."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from sdsp.report.terminal import plain_console, rich_table
from sdsp.report.text import counts_line, printable, score, settings_line
from sdsp.sweep.plan import Plan
from sdsp.sweep.records import Trial, count_states, winner_of

_MOST_RUNNING_SHOWN = 12


@contextmanager
def showing_progress(plan: Plan) -> Iterator[None]:
    view = _View(plan)
    plan.on_change = view.update
    with view.live:
        yield


class _View:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._console = plain_console(stderr=True)
        self._bar = Progress(BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        self._task = self._bar.add_task("", total=plan.size)
        self.live = Live(console=self._console, transient=True, refresh_per_second=1)
        data = plan.record.data
        self._say(
            f"{data.name}: {sum(data.rows['train']):,} training rows in {len(data.domains)} "
            f"domains. Trials to run: {plan.remaining} of {plan.size}."
        )

    def update(self, trial: Trial) -> None:
        history = trial.record.history
        if self._plan.record.kind == "train":
            if history and not trial.record.error:
                self._say(
                    f"epoch {history[-1].epoch:g}: validation AUC {history[-1].objective:.4f}"
                )
            return
        if trial.record.state != "running":
            self._say(f"{self._ending(trial)} | {self._best()}")
        if self._console.is_terminal or self._console.is_jupyter:
            self.live.update(self._table())

    def _say(self, line: str) -> None:
        self._console.print(printable(line), soft_wrap=True)

    def _ended(self) -> int:
        running = count_states(self._plan.trials)["running"]
        return self._plan.size - self._plan.remaining - running

    def _ending(self, trial: Trial) -> str:
        record = trial.record
        how = (
            record.error.splitlines()[0]
            if record.error
            else f"AUC {score(trial.objective)} after {record.history[-1].epoch:g} epochs"
        )
        place = f"[{self._ended()}/{self._plan.size}] trial {trial.number}"
        return f"{place} {record.state}: {how}"

    def _best(self) -> str:
        best = winner_of(self._plan.trials)
        return f"best {score(best.objective)} (trial {best.number})" if best else "no best yet"

    def _table(self) -> Group:
        self._bar.update(self._task, completed=self._ended(), total=self._plan.size)
        running = [trial for trial in self._plan.trials if trial.record.state == "running"]
        table = [["running", "epoch", "validation AUC", "settings"]] + [
            [
                f"trial {trial.number}",
                f"{trial.record.history[-1].epoch:g}" if trial.record.history else "starting",
                score(trial.objective) if trial.record.history else "",
                settings_line(trial.proposal.params),
            ]
            for trial in running[:_MOST_RUNNING_SHOWN]
        ]
        best = winner_of(self._plan.trials)
        return Group(
            rich_table(table),
            f"So far: {self._best()} {settings_line(best.proposal.params) if best else ''}",
            counts_line(count_states(self._plan.trials)),
            self._bar,
        )
