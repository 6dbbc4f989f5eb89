"""Live progress on standard error: a line per finished trial, and on a terminal a table too."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from sdsp.data.dataset import DataSummary
from sdsp.ledger.records import Trial, count_states, measure_of
from sdsp.plans.oracle.design import Run
from sdsp.plans.oracle.plan import OraclePlan
from sdsp.plans.paper.plan import name_of
from sdsp.plans.plan import Plan
from sdsp.plans.search.finalists import winner_of
from sdsp.render.terminal import plain_console, rich_table
from sdsp.render.text import counts_line, printable, score, settings_line
from sdsp.wording import count_of

_MOST_RUNNING_SHOWN = 12
_UNRANKED = ("oracle", "reproduce")


@contextmanager
def showing_progress(plan: Plan) -> Iterator[None]:
    view = _UnrankedView(plan) if plan.record.kind in _UNRANKED else _View(plan)
    plan.on_change = view.update
    with view.live:
        yield


def announce_oracle(plan: OraclePlan, untrained: int, seconds: float, slots: int | None) -> None:
    """`seconds` is for one slot. `slots` is None on a cluster, whose size is not known yet."""
    design = plan.design
    takes = f"{plan.wanted:,} trainings over {count_of(design.config.seeds, 'seed')}"
    if design.is_fast:
        takes = "one estimate, the shared model and any subsets that seem to pay"
    elif design.estimates:
        takes += f", and {count_of(len(design.estimates), 'estimate')}"
    line = (
        f"{_about(plan.record.data)} The {design.config.kind} oracle takes {takes}; "
        f"{untrained:,} to run"
    )
    line += _taking(seconds, slots) if untrained else ""
    if untrained and design.learns and not design.exhaustive:
        line += ". A learned subset that is not among them adds one more"
    plain_console(stderr=True).print(f"{line}.", soft_wrap=True)


def announce_exhibits(
    data: DataSummary, exhibits: dict[str, tuple[int, int, float]], slots: int | None
) -> None:
    """For each, how many trainings it takes, how many of those are to run, and their seconds."""
    lines = [_about(data)]
    for name, (trainings, untrained, seconds) in exhibits.items():
        to_run = f"; {untrained:,} to run{_taking(seconds, slots) if untrained else ''}"
        takes = (
            f"takes {count_of(trainings, 'training')}{to_run}" if trainings else "trains nothing"
        )
        lines.append(f"{name} {takes}.")
    _, untrained, seconds = map(sum, zip(*exhibits.values(), strict=True))
    if len(exhibits) > 1 and untrained:
        lines.append(f"In all, {untrained:,} to run{_taking(seconds, slots)}.")
    plain_console(stderr=True).print("\n".join(map(printable, lines)), soft_wrap=True)


def _taking(seconds: float, slots: int | None) -> str:
    if slots:
        return f", in roughly {_duration(seconds / slots)} with {slots} at once on CPUs"
    return f", in roughly {_duration(seconds)} divided by the cluster's slots"


def _about(data: DataSummary) -> str:
    return f"{sum(data.rows['train']):,} training rows in {len(data.domains)} domains."


def _duration(seconds: float) -> str:
    if not (minutes := round(seconds / 60)):
        return "half a minute"
    return count_of(minutes, "minute") if minutes < 120 else f"{minutes / 60:,.0f} hours"


class _View:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._console = plain_console(stderr=True)
        self._bar = Progress(BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        self._task = self._bar.add_task("", total=plan.size)
        self.live = Live(console=self._console, transient=True, refresh_per_second=1)
        if plan.record.kind not in _UNRANKED:
            self._say(f"{_about(plan.record.data)} Trials to run: {plan.remaining} of {plan.size}.")

    def update(self, trial: Trial) -> None:
        history = trial.record.history
        if self._plan.record.kind == "train":
            if history and not trial.record.error:
                last = history[-1]
                self._say(
                    f"epoch {last.epoch:g}: validation {trial.measure} {score(last.objective)}"
                )
            return
        if trial.record.state not in ("running", "interrupted"):
            self._say(f"[{self._ended()}/{self._plan.size}] {self._ending(trial)}")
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
            else f"{trial.measure} {score(trial.objective)} "
            f"after {record.history[-1].epoch:g} epochs"
        )
        name = f"trial {trial.number}"
        if (finalist := trial.proposal.repeats) is not None:
            name = f"finalist {finalist} with seed {trial.proposal.config['training.seed']}"
        return f"{name} {record.state}: {how} | {self._best()}"

    def _settings(self, trial: Trial) -> str:
        return settings_line(trial.proposal.params)

    def _so_far(self) -> list[str]:
        best = winner_of(self._plan.record, self._plan.trials)
        return [f"So far: {self._best()} {self._settings(best) if best else ''}"]

    def _best(self) -> str:
        best = winner_of(self._plan.record, self._plan.trials)
        return f"best {score(best.objective)} (trial {best.number})" if best else "no best yet"

    def _table(self) -> Group:
        self._bar.update(self._task, completed=self._ended(), total=self._plan.size)
        running = [trial for trial in self._plan.trials if trial.record.state == "running"]
        table = [["running", "epoch", f"validation {measure_of(running)}", "settings"]] + [
            [
                f"trial {trial.number}",
                f"{trial.record.history[-1].epoch:g}" if trial.record.history else "starting",
                score(trial.objective) if trial.record.history else "",
                printable(self._settings(trial)),
            ]
            for trial in running[:_MOST_RUNNING_SHOWN]
        ]
        return Group(
            rich_table(table),
            *self._so_far(),
            counts_line(count_states(self._plan.trials)),
            self._bar,
        )


class _UnrankedView(_View):
    """For trials that do not compete, so that none is the best."""

    def _ending(self, trial: Trial) -> str:
        error = trial.record.error
        return f"{self._settings(trial)}: {error.splitlines()[0] if error else trial.record.state}"

    def _settings(self, trial: Trial) -> str:
        config, plan = trial.proposal.config, self._plan.record
        if plan.kind == "reproduce":
            return f"{plan.name}: {name_of(config, plan.arms)}"
        return Run.of(config, plan.data.domains).name(plan.data.domains)

    def _so_far(self) -> list[str]:
        return []
