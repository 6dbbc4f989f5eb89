"""What each command prints without `--json`. Import it late, or `--help` waits for it."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pandas as pd

import sdsp
from sdsp.plans.kind import kind_of
from sdsp.plans.reading import layout_of
from sdsp.plans.result import PlanResult
from sdsp.render.blocks import Table, Text
from sdsp.render.terminal import print_blocks
from sdsp.render.text import printable, score

Parameters = dict[str, Any]  # of the command
Printer = Callable[[Any, Parameters], None]
_ABOUT_THE_DEMO = (
    "In the demo's data, target and helper share their tastes and stranger does not.",
    "To sharpen the answer: sdsp demo oracle.seeds=8",
)


def print_result(result: PlanResult) -> None:
    print_blocks(layout_of(result).blocks())
    if trial := kind_of(result.plan).model_trial(result.records):
        print_blocks([Text(f"Model: {result.ledger.model_folder(trial.proposal.trial)}")])
    if others := [plan.name for plan in result.ledger.plans() if plan.name != result.plan.name]:
        print(f"Other plans in this folder (pick one with --plan): {', '.join(others)}")


def print_exhibits(made: "sdsp.Reproduction") -> None:
    for result in made.exhibits.values():
        print_blocks(layout_of(result).blocks())
        print()
    print(f"In {made.folder}: {', '.join(made.files)}")


def _with_next_steps(printer: Callable[[Any], None]) -> Printer:
    def print_both(result: Any, given: Parameters) -> None:
        printer(result)
        print(f"On one page: sdsp report {_folder(given)}")
        print(f"See it in MLflow: sdsp ui {_folder(given)}")

    return print_both


def _folder(given: Parameters) -> str:
    return shlex.quote(given["folder" if "folder" in given else "out"])


def _print_report(report: "sdsp.Report", given: Parameters, remarks: Iterable[str] = ()) -> None:
    """The report's first plan comes last, so that it stays on the screen."""
    for name, result in reversed(report.results.items()):
        layout = layout_of(result)
        print_blocks([Text(f"{layout.title()} (plan {name})", "title"), *layout.conclusions()])
        print()
    print(*remarks, f"See it in MLflow: sdsp ui {_folder(given)}", sep="\n")
    print(f"Report: {report.path.as_uri()}")


def _print_draft(draft: "sdsp.Draft", given: Parameters) -> None:
    domains = [
        [name, f"{rows:,}", f"{share:.1%}"] for name, rows, share in draft.domains.itertuples()
    ]
    roles = sorted(draft.roles.items(), key=lambda named: named[1].kind == "left out")
    columns = [[name, role.kind, role.note] for name, role in roles]
    tables = [["domain", "rows", "positive"], *domains], [["column", "role", ""], *columns]
    print_blocks([*map(Table, tables), *map(Text, draft.notes)])
    spec, into = given["out"], shlex.quote(f"runs/{draft.path.stem}")
    print(f"Check the columns in {spec}. Then: sdsp sweep {shlex.quote(spec)} --out {into}")


def _print_prediction(done: "sdsp.Prediction", given: Parameters) -> None:
    from sdsp.data.encoder import UNKNOWN_DOMAIN, quoted
    from sdsp.serving.model import UNSCORED

    did = f"Listed the top {given['top']} for" if given["top"] else "Scored"
    whose = f", with the model of the plan {done.plan!r}" if done.plan else ""
    print(f"{did} {done.rows:,} rows into {given['out']}{whose}.")
    for verb, counts in (("Left out", done.dropped), ("Scored", done.noted)):
        for reason, rows in counts.items():
            said = f"{'Left' if reason.startswith(UNSCORED) else verb} {rows:,} {reason}"
            if reason == UNKNOWN_DOMAIN:
                outcome = "got the shared fallback's score" if done.has_fallback else "got no score"
                said = f"{rows:,} {reason} {outcome}: {quoted(done.unknown_domains)}"
            print(printable(f"  {said}."))


def _print_export(exported: "sdsp.Exported", given: Parameters) -> None:
    print("\n".join(f"{name}: {path}" for name, path in exported.to_dict().items()))


def print_top(items: pd.DataFrame) -> None:
    rows = ([*map(str, row[:-1]), score(row[-1])] for row in items.itertuples(index=False))
    print_blocks([Table([list(items), *rows])])


def print_health(health: "sdsp.ClusterHealth") -> None:
    table = [
        ["node", "CPUs", "GPUs", "memory", "Python", "Ray", "torch", "imports", "MLflow", "devices"]
    ]
    for row in health.rows:
        versions = (row.get(name) or "?" for name in ("python", "ray", "torch"))
        answers = (
            {"yes": "yes", "login": "login", None: "-"}.get(row.get(k), "NO")
            for k in ("imports", "tracking")
        )
        devices = ", ".join(
            f"{n} x {card}" for card, n in Counter(row.get("devices") or ()).items()
        )
        sizes = str(row["cpus"]), str(row["gpus"]), f"{row['memory_gib']:g} GiB"
        table.append([row["node"], *sizes, *versions, *answers, devices or "-"])
    notes = [Text(note, "warning") for note in health.notes]
    problems = [Text(problem, "error") for problem in health.problems]
    print_blocks([Table(table), *notes, *(problems or [Text("Nothing is wrong.", "title")])])


PRINTERS: dict[str, Printer] = {
    **dict.fromkeys(("train", "sweep", "oracle", "status"), _with_next_steps(print_result)),
    "reproduce": _with_next_steps(print_exhibits),
    "report": _print_report,
    "demo": partial(_print_report, remarks=_ABOUT_THE_DEMO),
    "init": _print_draft,
    "predict": _print_prediction,
    "export": _print_export,
}
