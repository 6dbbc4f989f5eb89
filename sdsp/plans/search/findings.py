"""What a search settled, and what seed noise leaves open, in plain sentences."""

from collections.abc import Iterator
from typing import Any

from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.search.finalists import Finalist
from sdsp.plans.search.seed_noise import SeedNoise
from sdsp.spec.space import Choices, Dimension
from sdsp.wording import amount, count_of, listed


def search_findings(
    plan: PlanRecord, trials: list[Trial], winner: Trial, noise: SeedNoise
) -> list[str]:
    def behind(trial: Trial) -> float:
        return (winner.objective or 0) - (trial.objective or 0)

    scored = [trial for trial in trials if trial.record.state in ("complete", "pruned")]
    close = [trial for trial in scored if behind(trial) <= noise.gap]
    band = f"the band of seed noise ({amount(noise.gap)} {winner.measure}, {noise.source})"
    if len(close) == 1:
        found = [f"The winner is alone in {band}."]
    else:
        found = [f"The winner shares {band} with {count_of(len(close) - 1, 'other trial')}."]
        if spans := list(_open_settings(plan, close)):
            found.append(f"So the search does not tell these apart: {'; '.join(spans)}.")
    first = trials[0]
    own = plan.settings | {
        "model.experts": plan.settings.get("model.experts") or len(plan.data.domains)
    }
    plain = all(own.get(key) == value for key, value in first.proposal.params.items())
    if plain and first is winner:
        found.append("No trial beat the spec's own values.")
    elif plain and first.record.outcome and behind(first) >= 0:
        size = "within seed noise" if behind(first) <= noise.gap else "outside that band"
        found.append(
            f"The winner's validation {winner.measure} is {amount(behind(first))} above that of "
            f"the spec's own values, which is {size}."
        )
    return found


def final_finding(ranked: list[Finalist]) -> str:
    winner, second = ranked[:2]
    luckiest = max(ranked, key=lambda finalist: finalist.objectives[0])
    return (
        f"Of {len(ranked)} finalists with {len(winner.repeats) + 1} seeds each, trial "
        f"{winner.trial.number} wins with a mean validation {winner.trial.measure} of "
        f"{winner.mean:.4f}, against {second.mean:.4f} for trial {second.trial.number}."
        + f" By one seed, trial {luckiest.trial.number} would have won."
        * (luckiest is not winner)
    )


def _open_settings(plan: PlanRecord, close: list[Trial]) -> Iterator[str]:
    for key, dimension in plan.space.items():
        values = [trial.proposal.params[key] for trial in close if key in trial.proposal.params]
        if any(value != values[0] for value in values):
            yield f"{key} {_span(dimension, values)}"


def _span(dimension: Dimension, values: list[Any]) -> str:
    if isinstance(dimension, Choices):
        return listed([str(choice) for choice in dimension.choices if choice in values])
    return f"from {min(values):g} to {max(values):g}"
