"""The complete trainings of each arm, and what a figure or a table makes of them."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from sdsp.config import Settings, section
from sdsp.ledger.records import PlanRecord
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.paper.published import Published
from sdsp.plans.paper.seeds import Claim, summary
from sdsp.plans.paper.variants import Variant

ALL_ROWS = "all rows"
FEWEST_TEST_ROWS = 100


@dataclass(frozen=True, eq=False)
class VariantResult:
    arm: Variant
    rate: float | None
    trials: dict[int, CompleteTrial]  # by seed

    @property
    def model(self) -> str:
        return self.arm.model

    @property
    def method(self) -> str:
        return str(self.arm.config["selection.method"])

    @property
    def backbone(self) -> str:
        return str(self.arm.config["model.backbone"])

    @property
    def network(self) -> Settings:
        return section(self.arm.config, "model")

    def score(
        self, domain: int | None = None, metric: str = "auc", split: str = "test"
    ) -> pd.Series:
        """By seed, for one domain or over all rows."""
        each = {seed: getattr(trial.outcome, split) for seed, trial in self.trials.items()}
        values = {
            seed: scores.overall[metric] if domain is None else scores.by_domain[metric][domain]
            for seed, scores in each.items()
        }
        return pd.Series(values, dtype=float)

    def row(self, domain: int | None = None) -> dict[str, Any]:
        return {
            "rate": self.rate,
            "seeds": len(self.trials),
            "validation_auc": self.score(domain, split="validation").mean(),
            **summary("test_auc", self.score(domain)),
        }


@dataclass(frozen=True)
class Results:
    plan: PlanRecord
    arms: list[VariantResult]

    @property
    def domains(self) -> list[str]:
        return self.plan.data.domains

    @property
    def published(self) -> Published:
        return Published(self.plan.settings["reproduce.published"], self.plan.data)

    def is_judged(self, domain: int | None) -> bool:
        """On a few test rows, seeds agree on an AUC that says little about the domain."""
        return domain is None or self.plan.data.rows["test"][domain] >= FEWEST_TEST_ROWS

    @property
    def whole(self) -> list[VariantResult]:
        """Each model as it stands, on all domains."""
        return [own for own in self.arms if not own.arm.varied and not own.arm.subset]

    @property
    def plain(self) -> list[VariantResult]:
        return [own for own in self.whole if own.method == "none"]

    @property
    def selecting(self) -> list[VariantResult]:
        return [own for own in self.whole if own.method != "none"]

    def on(self, model: str, domains: set[int]) -> VariantResult:
        names = [name for d, name in enumerate(self.domains) if d in domains]
        return next(
            a for a in self.arms if (a.model, a.arm.subset or self.domains) == (model, names)
        )

    def baseline_of(self, result: VariantResult) -> VariantResult | None:
        """The first model with its backbone and no selection."""
        return next((own for own in self.plain if own.backbone == result.backbone), None)

    def control_of(self, result: VariantResult) -> VariantResult | None:
        """The same network with no selection."""
        return next((own for own in self.plain if own.network == result.network), None)


@dataclass(frozen=True)
class Reading:
    title: str
    caption: str
    numbers: pd.DataFrame  # all that is drawn or printed
    claims: list[Claim] = field(default_factory=list)
