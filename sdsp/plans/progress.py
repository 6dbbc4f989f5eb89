"""Live progress on standard error: a line per finished trial, and on a terminal a table too."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from sdsp.data.dataset import DataSummary
from sdsp.ledger.records import Trial, count_states, measure_of
from sdsp.plans.plan import Plan
from sdsp.render.terminal import plain_console, print_line, rich_table
from sdsp.render.text import counts_line, printable, score
from sdsp.wording import count_of

_MOST_RUNNING_SHOWN = 12


@contextmanager
def showing_progress(plan: Plan) -> Iterator[None]:
    console = plain_console(stderr=True)
    bar = Progress(BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    task = bar.add_task("", total=plan.size)
    live = Live(console=console, transient=True, refresh_per_second=1)

    def update(trial: Trial) -> None:
        counts = count_states(plan.trials)
        ended = plan.size - plan.remaining - counts["running"]
        if trial.record.state not in ("running", "interrupted"):
            print_line(console, f"[{ended}/{plan.size}] {plan.describe_ending(trial)}")
        if console.is_terminal or console.is_jupyter:
            bar.update(task, completed=ended, total=plan.size)
            best = map(printable, plan.describe_best())
            live.update(Group(rich_table(_running(plan)), *best, counts_line(counts), bar))

    plan.on_change = update
    with live:
        yield


def _running(plan: Plan) -> list[list[str]]:
    running = [trial for trial in plan.trials if trial.record.state == "running"]
    return [["running", "epoch", f"validation {measure_of(running)}", "settings"]] + [
        [
            f"trial {trial.number}",
            f"{trial.record.history[-1].epoch:g}" if trial.record.history else "starting",
            score(trial.objective) if trial.record.history else "",
            plan.describe(trial),
        ]
        for trial in running[:_MOST_RUNNING_SHOWN]
    ]


def announce(*lines: str) -> None:
    for line in lines:
        print_line(plain_console(stderr=True), line)


def size_of(data: DataSummary) -> str:
    return f"{sum(data.rows['train']):,} training rows in {len(data.domains)} domains."


def work_ahead(trainings: int, seconds: float, slots: int | None) -> str:
    """`seconds` is for one slot. `slots` is None on a cluster, whose size is not known yet."""
    if not trainings:
        return "0 to run"
    how = f"with {slots} at once on CPUs" if slots else "divided by the cluster's slots"
    return f"{trainings:,} to run, in roughly {_duration(seconds / (slots or 1))} {how}"


def _duration(seconds: float) -> str:
    if (minutes := round(seconds / 60)) < 3:
        return f"{max(round(seconds / 5), 1) * 5} seconds"
    return count_of(minutes, "minute") if minutes < 120 else f"{minutes / 60:,.0f} hours"
