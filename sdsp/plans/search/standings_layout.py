"""A winner beside its rivals, as blocks."""

from collections.abc import Iterator

from sdsp.ledger.comparison import Standing
from sdsp.plans.search.standings import Compared, gain_text
from sdsp.plans.trial_layout import MOST_DOMAINS_AT_A_GLANCE
from sdsp.render.blocks import Block, Table, Text, TextTable, aside, heading
from sdsp.render.text import score

_GAIN = "winner's gain"


def standings_blocks(compared: Compared) -> Iterator[Block]:
    yield heading("Baselines")
    yield Table(_overall_table(compared))
    is_wide = len(compared.plan.data.domains) > MOST_DOMAINS_AT_A_GLANCE
    yield Table(_domain_table(compared), page_only=is_wide)
    yield Text("A gain's 95% interval covers the sample of users, but not the seeds.", "aside")
    yield aside(
        "The baselines had the winner's rows and features. Validation rows say who is ahead. They "
        "also chose the winner, which flatters it there."
    )


def standings_metrics(compared: Compared) -> dict[str, float | None]:
    """For MLflow."""
    return {
        f"{split}_{metric}{suffix}.{name}": value
        for name, entry in compared.stored.rivals.items()
        for split, own in entry.splits.items()
        for metric, standing in own.overall.items()
        for suffix, value in (("_of", standing.score), ("_gain_over", standing.gain))
    }


def _overall_table(compared: Compared) -> TextTable:
    plan = compared.plan
    others = [(name, own) for name, own in plan.task.overall_rows if own != plan.headline]
    header = [plan.task.label_of(plan.headline), "validation", _GAIN, "test", _GAIN]
    return [header + [f"test {plan.task.label} {name}" for name, _ in others]] + [
        [
            entry.label,
            *(cell for split in entry.splits for cell in _cells(compared.standing(entry, split))),
            *(score(entry.splits["test"].overall[metric].score) for _, metric in others),
        ]
        for entry in compared.entries.values()
    ]


def _domain_table(compared: Compared) -> TextTable:
    """Without a rival that only guesses within a domain, as base rates do."""
    task, winner = compared.plan.task, compared.stored.winner.splits["test"].by_domain
    every = {own.label: own.splits["test"].by_domain for own in compared.stored.rivals.values()}
    shown = {
        label: each
        for label, each in every.items()
        if any(own.score not in (None, task.chance) for own in each)
    }
    header = [f"test {task.label}", "winner", *(cell for own in shown for cell in (own, _GAIN))]
    rows = [
        [name, score(ours.score), *(cell for own in theirs for cell in _cells(own))]
        for name, ours, *theirs in zip(
            compared.plan.data.domains, winner, *shown.values(), strict=True
        )
        if ours.score is not None
    ]
    return [header, *rows] if shown and rows else []


def _cells(standing: Standing) -> tuple[str, str]:
    return score(standing.score), "" if standing.gain is None else gain_text(standing)
