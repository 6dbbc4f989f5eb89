"""What a search settled, and what seed noise leaves open, in plain sentences."""

from collections.abc import Iterator
from typing import Any

from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.search.finalists import Finalist
from sdsp.plans.search.seed_noise import SeedNoise
from sdsp.spec.space import Choices, Dimension
from sdsp.wording import amount, count_of, listed


def search_findings(
    plan: PlanRecord, trials: list[Trial], winner: Trial, noise: SeedNoise | None
) -> list[str]:
    scored = [trial for trial in trials if trial.record.state in ("complete", "pruned")]
    found = list(_against_noise(plan, scored, winner, noise)) if noise else []
    found += _against_plain_values(plan, trials[0], winner, noise)
    if not noise and len(scored) > 1:
        found.append(
            "Seed noise is not measured, so a small gap between trials may be luck. Measuring it "
            "takes three seeds of one trial, which by default the finalists get at the end."
        )
    return found


def _gap(winner: Trial, trial: Trial) -> float:
    return (winner.objective or 0) - (trial.objective or 0)


def _against_noise(
    plan: PlanRecord, trials: list[Trial], winner: Trial, noise: SeedNoise
) -> Iterator[str]:
    close = [trial for trial in trials if _gap(winner, trial) <= noise.gap]
    width = f"{amount(noise.gap)} {winner.measure}, measured over {noise.seeds} seeds"
    band = f"the band of seed noise ({width})"
    if len(close) == 1:
        yield f"The winner is alone in {band}."
        return
    yield f"The winner shares {band} with {count_of(len(close) - 1, 'other trial')}."
    if spans := list(_open_settings(plan, close)):
        yield f"So the search does not tell these apart: {'; '.join(spans)}."


def _against_plain_values(
    plan: PlanRecord, first: Trial, winner: Trial, noise: SeedNoise | None
) -> Iterator[str]:
    """The first trial has the spec's own values, unless they lie outside the space."""
    own = plan.settings | {
        "model.experts": plan.settings.get("model.experts") or len(plan.data.domains)
    }
    if any(own.get(key) != value for key, value in first.proposal.params.items()):
        return
    if first is winner:
        yield "No trial beat the spec's own values."
    elif first.record.outcome and (gap := _gap(winner, first)) >= 0:
        size = noise and ("within seed noise" if gap <= noise.gap else "outside that band")
        yield (
            f"The winner's validation {winner.measure} is {amount(gap)} above that of "
            f"the spec's own values{f', which is {size}' if size else ''}."
        )


def final_finding(ranked: list[Finalist]) -> str:
    winner, second = ranked[:2]
    luckiest = max(ranked, key=lambda finalist: finalist.objectives[0])
    upset = f" By one seed, trial {luckiest.trial.number} would have won."
    return (
        f"Of {len(ranked)} finalists with {len(winner.repeats) + 1} seeds each, trial "
        f"{winner.trial.number} wins with a mean validation {winner.trial.measure} of "
        f"{winner.mean:.4f}, against {second.mean:.4f} for trial {second.trial.number}."
    ) + ("" if luckiest is winner else upset)


def _open_settings(plan: PlanRecord, close: list[Trial]) -> Iterator[str]:
    for key, dimension in plan.space.items():
        values = [trial.proposal.params[key] for trial in close if key in trial.proposal.params]
        if any(value != values[0] for value in values):
            yield f"{key} {_span(dimension, values)}"


def _span(dimension: Dimension, values: list[Any]) -> str:
    if isinstance(dimension, Choices):
        return listed([str(choice) for choice in dimension.choices if choice in values])
    return f"from {min(values):g} to {max(values):g}"
