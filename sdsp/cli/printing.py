"""What each command prints without `--json`. Import it late, or `--help` waits for it."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

import sdsp
from sdsp.plans.kind import kind_of
from sdsp.plans.reading import layout_of
from sdsp.plans.result import PlanResult
from sdsp.render.blocks import Table, Text
from sdsp.render.terminal import print_blocks
from sdsp.render.text import score


def print_result(result: PlanResult) -> None:
    print_blocks(layout_of(result).blocks())
    if trial := kind_of(result.plan).model_trial(result.records):
        print_blocks([Text(f"Model: {result.ledger.model_folder(trial.proposal.trial)}")])
    if others := [plan.name for plan in result.ledger.plans() if plan.name != result.plan.name]:
        print(f"Other plans in this folder (pick one with --plan): {', '.join(others)}")


def print_reproduction(made: "sdsp.Reproduction") -> None:
    for result in made.exhibits.values():
        print_blocks(layout_of(result).blocks())
        print()
    print(f"In {made.folder}: {', '.join(made.files)}")


def print_findings(results: Iterable[PlanResult]) -> None:
    """The report's first plan comes last, so that it stays on the screen."""
    for layout in map(layout_of, reversed(list(results))):
        title = f"{layout.title()} (plan {layout.result.plan.name})"
        print_blocks([Text(title, "title"), *layout.conclusions()])
        print()


def print_draft(draft: "sdsp.Draft") -> None:
    domains = [
        [name, f"{rows:,}", f"{share:.1%}"] for name, rows, share in draft.domains.itertuples()
    ]
    roles = sorted(draft.roles.items(), key=lambda named: named[1].kind == "left out")
    columns = [[name, role.kind, role.note] for name, role in roles]
    tables = [["domain", "rows", "positive"], *domains], [["column", "role", ""], *columns]
    print_blocks([*map(Table, tables), *map(Text, draft.notes)])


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
