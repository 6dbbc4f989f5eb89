"""What every figure or table is, and the complete trainings that it is made from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from sdsp.config import Settings, section
from sdsp.data.dataset import Dataset
from sdsp.ledger.records import PlanRecord
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.influences import Influences
from sdsp.plans.paper.exhibits.cells import STAR, Columns
from sdsp.plans.paper.exhibits.claims import Claim
from sdsp.plans.paper.published import Published
from sdsp.plans.paper.variants import Variant
from sdsp.spec.spec import Spec
from sdsp.stats.samples import Sample
from sdsp.wording import listed

ALL_ROWS = "all rows"
FEWEST_TEST_ROWS = 100
Facts = list[dict[str, Any]]


class Change(NamedTuple):
    """What a variant changes of its model's config."""

    keys: Settings
    varied: str | None = None  # the key whose curve it is on


@dataclass(frozen=True, eq=False)
class VariantResult:
    """A domain of None is all rows."""

    variant: Variant
    rate: float | None
    trials: dict[int, CompleteTrial]  # by seed
    metric: str  # the task's
    influences: Influences

    @property
    def model(self) -> str:
        return self.variant.model

    @property
    def method(self) -> str:
        return self.variant.config.method_name

    @property
    def backbone(self) -> str:
        return self.variant.config.backbone

    @property
    def labels(self) -> dict[str, str]:
        return {"model": self.model, "backbone": self.backbone, "method": self.method}

    def score(self, domain: int | None = None, metric: str = "", split: str = "test") -> Sample:
        """Its interval is over seeds alone: a level is reported for the paper's own test rows."""
        name, values = metric or self.metric, {}
        for seed, trial in self.trials.items():
            own = getattr(trial.outcome, split)
            values[seed] = own.overall[name] if domain is None else own.by_domain[name][domain]
        return Sample.of(values)

    def gain_over(self, other: "VariantResult | None", domain: int | None = None) -> Sample:
        """As an oracle measures it. Empty if there is no other."""
        return self._with_users(domain) - other._with_users(domain) if other else Sample()

    def _with_users(self, domain: int | None) -> Sample:
        scores, source = self.score(domain).by_seed, self.influences
        trials = {seed: self.trials[seed].trial for seed in scores}
        known = {seed: source.of(t, domain) for seed, t in trials.items() if source.are_stored(t)}
        return Sample(scores, known, source.groups[domain]) if known else Sample(scores)

    def row(self, domain: int | None = None) -> dict[str, Any]:
        return {
            "rate": self.rate,
            "seeds": len(self.trials),
            f"validation_{self.metric}": self.score(domain, split="validation").mean,
            **self.score(domain).columns(f"test_{self.metric}"),
        }


class Exhibit(ABC):
    """A table fills in `columns`, and a figure `draw`. Both show the `numbers`."""

    title: ClassVar[str]
    task = "click"
    drops_recipe = True  # of the data's spec, so that it shows the paper's own method
    needs_models = True
    trains = True
    has_intervals = True
    tunes_each_variant = False  # or all of a model's variants take the rate of the model itself

    @staticmethod
    def changes(model: Spec, domains: list[str]) -> Iterable[Change]:
        """One for each variant of the model."""
        return [Change({})]

    @staticmethod
    def measure(spec: Spec, variants: list[Variant], data: Dataset) -> Facts:
        """What it measures without training. The plan stores these as its `facts`."""
        return []

    def __init__(self, plan: PlanRecord, variants: list[VariantResult]) -> None:
        self.plan, self.variants, self.domains = plan, variants, plan.data.domains
        self.published = Published(plan.settings["reproduce.published"], plan.data)
        # Each model as its spec has it, on all domains.
        self.models = [own for own in variants if not (own.variant.varied or own.variant.subset)]
        self.plain = [own for own in self.models if own.method == "none"]
        self.selecting = [own for own in self.models if own.method != "none"]
        self.domains_and_all = [*range(len(self.domains)), None]

    @abstractmethod
    def caption(self) -> str: ...

    @abstractmethod
    def numbers(self) -> pd.DataFrame: ...

    def claims(self) -> Iterable[Claim]:
        return []

    def columns(self, numbers: pd.DataFrame) -> Columns:
        return {}

    def draw(self, numbers: pd.DataFrame) -> Figure | None:
        return None

    def is_judged(self, domain: int | None) -> bool:
        """On a few test rows, seeds agree on an AUC that says little about the domain."""
        return domain is None or self.plan.data.rows["test"][domain] >= FEWEST_TEST_ROWS

    def baseline_of(self, model: VariantResult) -> VariantResult | None:
        """The first model with its backbone and no selection."""
        return next((own for own in self.plain if own.backbone == model.backbone), None)

    def control_of(self, model: VariantResult) -> VariantResult | None:
        """The same network with no selection."""
        network = section(model.variant.config, "model")
        return next((o for o in self.plain if section(o.variant.config, "model") == network), None)

    def about_stars(self, marked: str) -> str:
        """For a caption: how the rates were chosen, and what a star means."""
        rates = [f"{rate:g}" for rate in self.plan.settings["reproduce.rates"]]
        tuning = (
            f"Each model's rate is the best on validation rows of {listed(rates)}, tried on the "
            "first seed. "
        )
        return (
            f"{tuning * (len(rates) > 1)}{STAR} marks a sure {marked}, paired by seed, with the "
            "false discovery rate over the table held at 5%."
        )
