"""What one figure or table shows so far. `reproduce` returns these, as does `status` for one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sdsp.errors import SdspError
from sdsp.ledger.records import Trial, count_states
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.paper.comparisons import figure4, table2, table3
from sdsp.plans.paper.hyperparameters import figure3
from sdsp.plans.paper.kind import Reproduce
from sdsp.plans.paper.msdcr import msdcr_ablation, msdcr_comparison, msdcr_sizes
from sdsp.plans.paper.plan import chosen_rate, key_of, lookup_in, needed, still_to_train
from sdsp.plans.paper.seeds import Claim
from sdsp.plans.paper.sizes import table1, table4, table6
from sdsp.plans.paper.subsets import figure1, figure5, figure6
from sdsp.plans.paper.variant_results import FEWEST_TEST_ROWS, Reading, Results, VariantResult
from sdsp.plans.paper.variants import Variant
from sdsp.plans.result import PlanResult
from sdsp.protocols.task import CLICK
from sdsp.wording import count_of, listed

_READERS: dict[str, Callable[[Results], Reading]] = {
    reader.__name__.replace("_", "-"): reader
    for reader in (
        table1,
        table2,
        table3,
        table4,
        table6,
        figure1,
        figure3,
        figure4,
        figure5,
        figure6,
        msdcr_comparison,
        msdcr_ablation,
        msdcr_sizes,
    )
}
_CHANCE = 0.52  # a validation AUC under this is a model that learned nothing


class ExhibitResult(PlanResult):
    @property
    def shows(self) -> str:
        return str(self.plan.settings["reproduce.shows"])

    @property
    def title(self) -> str:
        number = self.shows.replace("table", "Table ").replace("figure", "Figure ") + ". "
        source, settings = self.plan.data.name, self.plan.settings
        data = settings["reproduce.published"] if source == "table" else source
        about = ", ".join(filter(None, [data, "quick run" * settings["reproduce.quick"]]))
        return (
            number * (self.plan.task is CLICK)
            + self.reading.title
            + (f" ({about})" if about else "")
        )

    @cached_property
    def _kind(self) -> Reproduce:
        return Reproduce(self.plan)

    @cached_property
    def _known(self) -> dict[str, Trial]:
        return {key_of(trial.proposal.config): trial for trial in self.records}

    @cached_property
    def results(self) -> Results:
        def result_of(variant: Variant) -> VariantResult:
            rate = chosen_rate(variant, lookup_in(self._known))
            found = (self._known.get(key_of(config)) for config in variant.at(rate))
            complete = [trial for trial in found if trial and trial.record.outcome]
            by_seed = {
                t.proposal.config.training.seed: CompleteTrial(t, self.plan.data) for t in complete
            }
            return VariantResult(variant, rate, by_seed)

        return Results(self.plan, list(map(result_of, self._kind.variants)))

    @cached_property
    def reading(self) -> Reading:
        return _READERS[self.shows](self.results)

    @property
    def numbers(self) -> pd.DataFrame:
        """Every value that is drawn or printed, with its 95% interval over seeds."""
        return self.reading.numbers

    @property
    def claims(self) -> pd.DataFrame:
        """A row per claim of the paper: its verdict on this data, and the evidence."""
        claims = pd.DataFrame(self.reading.claims, columns=Claim._fields)
        is_partial = self.untrained or (self.plan.settings["reproduce.quick"] and self.wanted)
        return claims.assign(verdict="undecided") if is_partial else claims

    @cached_property
    def wanted(self) -> list[Trial]:
        """Without the trials of models or seeds that only an earlier launch asked for."""
        keys = needed(self._kind.variants, lookup_in(self._known))
        return [trial for key, trial in self._known.items() if key in keys]

    @cached_property
    def untrained(self) -> int:
        return len(still_to_train(self._kind.variants, lookup_in(self._known)))

    @property
    def counts(self) -> dict[str, int]:
        return count_states(self.wanted)

    @property
    def errors(self) -> list[str]:
        return [trial.record.error for trial in self.wanted if trial.record.error]

    @property
    def trials(self) -> pd.DataFrame:
        """A row per training, those of the rate searches included."""
        rows, name = [], self.plan.task.main_metric
        for trial in self.wanted:
            config, outcome = trial.proposal.config, trial.record.outcome
            row = {
                "number": trial.number,
                **self._kind.name_of(trial).tags,
                "seed": config.training.seed,
                "rate": config.training.learning_rate,
            }
            row |= {"state": trial.record.state, "trial": trial.proposal.trial}
            if outcome:
                row |= {"best_epoch": trial.record.history[max(outcome.best_points)].epoch}
                row |= {f"validation_{name}": outcome.validation.overall[name]}
                row |= {f"test_{metric}": value for metric, value in outcome.test.overall.items()}
                by_domain = zip(self.plan.data.domains, outcome.test.by_domain[name], strict=True)
                row |= {f"test_{name}/{domain}": value for domain, value in by_domain}
            rows.append(row)
        return pd.DataFrame(rows or {"number": []}).set_index("number").replace("", None)

    @property
    def findings(self) -> list[str]:
        rows = () if self.untrained else self.claims.itertuples(index=False)
        return [f"{verdict.capitalize()}: {claim} {evidence}" for claim, verdict, evidence in rows]

    @property
    def notes(self) -> list[str]:
        notes = self.plan.data.caveats + self.results.published.notes
        if self.untrained:
            notes.append(
                f"Unfinished: {count_of(self.untrained, 'training')} to go, so no claim is judged. "
                "The same command resumes."
            )
        elif self.plan.settings["reproduce.quick"] and self.wanted:
            notes.append("A quick run shows the layout. It trains too little to judge any claim.")
        if diverged := sum(trial.record.state == "diverged" for trial in self.wanted):
            notes.append(f"{count_of(diverged, 'training')} diverged, and no mean includes those.")
        names = self.plan.data.domains
        if self.wanted and (
            small := [n for d, n in enumerate(names) if not self.results.is_judged(d)]
        ):
            notes.append(
                f"With under {FEWEST_TEST_ROWS} test rows, the {self.plan.task.label} of "
                f"{listed(small, most=6)} says little, whatever its interval. "
                "It gets no star and decides no claim."
            )
        return notes + list(self._flaws())

    def _flaws(self) -> Iterator[str]:
        shown = {t.trial.number: (a.model, t) for a in self.results.arms for t in a.trials.values()}
        flaws: dict[str, Callable[[CompleteTrial], bool]] = {
            "were best at their last epoch": _is_best_at_its_end,
            "were best before their first selection": lambda t: t.before_selection,
        }
        for d, name in enumerate(self.plan.data.domains):
            if self.results.is_judged(d) and self.plan.task is CLICK:
                flaws[f"left {name} at chance"] = partial(_is_at_chance, d)
        for flaw, has in flaws.items():
            if models := [model for model, trial in shown.values() if has(trial)]:
                names = listed(list(dict.fromkeys(models)), most=6)
                yield f"{len(models)} of {count_of(len(shown), 'training')} {flaw}: {names}."

    def require_trials(self) -> Self:
        """For the end of a launch, when a training that is missing has failed."""
        if self.untrained or (self.wanted and not self.counts["complete"]):
            failed = count_of(self.counts["failed"], "training")
            raise SdspError(f"{self.plan.name}: {failed} failed. {self.errors[0]}")
        return self

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "shows": self.shows,
            "numbers": self.numbers.astype(object).replace({np.nan: None}).to_dict("records"),
            "claims": self.claims.to_dict("records"),
        }


@dataclass(frozen=True)
class Reproduction:
    exhibits: dict[str, ExhibitResult]  # by plan
    files: dict[str, Path]  # by name; for a bucket, in the local copy of it
    folder: str  # that holds the files

    @property
    def claims(self) -> pd.DataFrame:
        """A row per claim of the paper, with its verdict on this data."""
        each = {name: result.claims for name, result in self.exhibits.items()}
        return pd.concat(each, names=["exhibit", None]).droplevel(1)

    @property
    def trained_now(self) -> int:
        return sum(result.trained_now for result in self.exhibits.values())

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        trials = {t.proposal.trial: t for result in self.exhibits.values() for t in result.wanted}
        return {
            "trials": count_states(list(trials.values())),
            "trained_now": self.trained_now,
            "files": [str(path) for path in self.files.values()],
            "exhibits": {name: result.to_dict() for name, result in self.exhibits.items()},
        }


def _is_at_chance(domain: int, trial: CompleteTrial) -> bool:
    auc = trial.outcome.validation.by_domain["auc"][domain]
    return auc is not None and auc < _CHANCE


def _is_best_at_its_end(trial: CompleteTrial) -> bool:
    return max(trial.outcome.best_points) == len(trial.trial.record.history) - 1
