"""The kind `reproduce`."""

import json
from functools import cached_property
from typing import Any

from sdsp.config.trial import TrialConfig
from sdsp.ledger.records import Trial
from sdsp.plans.kind import Kind, TrialName
from sdsp.plans.layout import Layout
from sdsp.plans.paper.plan import lookup_in, still_to_train
from sdsp.plans.paper.variants import RATE, SEED, Variant, variants_in
from sdsp.plans.result import PlanResult
from sdsp.spec.spec import Spec

_LONGEST_NAME = 100


class Reproduce(Kind, name="reproduce"):
    sorted_by = "model"

    @cached_property
    def variants(self) -> list[Variant]:
        return variants_in(self.plan)

    def result_class(self) -> type[PlanResult]:
        from sdsp.plans.paper.result import ExhibitResult

        return ExhibitResult

    def layout_class(self) -> type[Layout[Any]]:
        from sdsp.plans.paper.layout import ExhibitLayout

        return ExhibitLayout

    def name_of(self, trial: Trial) -> TrialName:
        config = trial.proposal.config
        model, change = self._model_and_change(config)
        shown = f" {{{change[:_LONGEST_NAME]}}}" if change else ""
        rate, seed = config.training.learning_rate, config.training.seed
        name = f"{model[:_LONGEST_NAME]}{shown}, rate {rate:g}, seed {seed}"
        return TrialName(name, {"model": model, "variant": change})

    def _model_and_change(self, config: TrialConfig) -> tuple[str, str]:
        blank = {RATE: None, SEED: None}
        for variant in self.variants:
            if any(own | blank == config | blank for own in [variant.config, *variant.candidates]):
                point = [f"{key}={json.dumps(value)}" for key, value in variant.point.items()]
                return variant.model, ", ".join(config.training.domains or point)
        return config.backbone, "(no longer asked for)"

    def columns(self, domain_keys: list[str]) -> list[str]:
        scores = (
            f"metrics.{split}_{self.plan.task.main_metric}" for split in ("best_validation", "test")
        )
        return ["tags.model", "tags.variant", f"params.{RATE}", "tags.seed", *scores]

    def satisfies(self, spec: Spec, trials: list[Trial]) -> bool:
        known = lookup_in({trial.proposal.config: trial for trial in trials})
        return not (self._asks_for_more(spec) or still_to_train(self.variants, known))
