"""What one figure or table shows so far. `reproduce` returns these, as does `status` for one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sdsp.config.trial import TrialConfig
from sdsp.errors import SdspError
from sdsp.ledger.records import Trial, count_states
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.influences import Influences
from sdsp.plans.paper.exhibits import EXHIBIT_CLASSES
from sdsp.plans.paper.exhibits.base import FEWEST_TEST_ROWS, Exhibit, VariantResult
from sdsp.plans.paper.exhibits.claims import Claim
from sdsp.plans.paper.kind import Reproduce
from sdsp.plans.paper.plan import chosen_rate, lookup_in, needed, still_to_train
from sdsp.plans.paper.variants import Variant
from sdsp.plans.result import PlanResult
from sdsp.wording import count_of, listed

_NEAR_CHANCE = 0.02  # a validation score within this of guessing has learned nothing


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
        title = number * self.shows[-1].isdigit() + self.exhibit.title
        return f"{title} ({about})" if about else title

    @property
    def caption(self) -> str:
        intervals = " Values are means over seeds, and intervals are at 95%."
        if self.exhibit.trains and not self._without_test_scores:
            intervals += " That of a difference also covers the sample of test users."
        return (self.exhibit.caption() + intervals * self.exhibit.has_intervals).strip()

    @cached_property
    def _kind(self) -> Reproduce:
        return Reproduce(self.plan)

    @cached_property
    def _known(self) -> dict[TrialConfig, Trial]:
        return {trial.proposal.config: trial for trial in self.records}

    @cached_property
    def exhibit(self) -> Exhibit:
        influences = Influences(self.ledger, self.plan)

        def result_of(variant: Variant) -> VariantResult:
            rate = chosen_rate(variant, lookup_in(self._known))
            found = (self._known.get(config) for config in variant.at(rate))
            complete = [trial for trial in found if trial and trial.record.outcome]
            by_seed = {
                t.proposal.config.training.seed: CompleteTrial(t, self.plan.data) for t in complete
            }
            return VariantResult(variant, rate, by_seed, self.plan.task.main_metric, influences)

        return EXHIBIT_CLASSES[self.shows](self.plan, list(map(result_of, self._kind.variants)))

    @cached_property
    def _shown(self) -> list[tuple[VariantResult, CompleteTrial]]:
        """The trainings behind the numbers, each once."""
        pairs = ((own, trial) for own in self.exhibit.variants for trial in own.trials.values())
        return list({trial.trial.number: (own, trial) for own, trial in pairs}.values())

    @cached_property
    def _without_test_scores(self) -> int:
        return sum(not own.influences.are_stored(trial.trial) for own, trial in self._shown)

    @cached_property
    def numbers(self) -> pd.DataFrame:
        """Every value that is drawn or printed, with its 95% interval."""
        return self.exhibit.numbers()

    @cached_property
    def claims(self) -> pd.DataFrame:
        """A row per claim of the paper: its verdict on this data, and the evidence."""
        claims = pd.DataFrame(list(self.exhibit.claims()), columns=Claim._fields)
        is_partial = self.untrained or (self.plan.settings["reproduce.quick"] and self.wanted)
        return claims.assign(verdict="undecided") if is_partial else claims

    @cached_property
    def wanted(self) -> list[Trial]:
        """Without the trials of models or seeds that only an earlier launch asked for."""
        keys = set(needed(self._kind.variants, lookup_in(self._known)))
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
        notes = self.plan.data.caveats + self.exhibit.published.notes
        if self.untrained:
            notes.append(
                f"Unfinished: {count_of(self.untrained, 'training')} to go, so no claim is judged. "
                "The same command resumes."
            )
        elif self.plan.settings["reproduce.quick"] and self.wanted:
            notes.append("A quick run shows the layout. It trains too little to judge any claim.")
        if diverged := sum(trial.record.state == "diverged" for trial in self.wanted):
            notes.append(f"{count_of(diverged, 'training')} diverged, and no mean includes those.")
        if lacking := self._without_test_scores:
            notes.append(
                f"The folder lacks the test scores of {lacking} of "
                f"{count_of(len(self._shown), 'training')}, so any difference with those covers "
                "the seeds only. An oracle's interval, with the test users, is wider."
            )
        small = [n for d, n in enumerate(self.plan.data.domains) if not self.exhibit.is_judged(d)]
        if self.wanted and small:
            notes.append(
                f"With under {FEWEST_TEST_ROWS} test rows, the {self.plan.task.label} of "
                f"{listed(small, most=6)} says little, whatever its interval. "
                "It gets no star and decides no claim."
            )
        return notes + list(self._flaws())

    def _flaws(self) -> Iterator[str]:
        total = count_of(len(self._shown), "training")
        flaws: dict[str, Callable[[CompleteTrial], bool]] = {
            "were best at their last epoch": _is_best_at_its_end,
            "were best before their first selection": lambda t: t.before_selection,
        }
        for d, name in enumerate(self.plan.data.domains):
            if self.exhibit.is_judged(d) and self.plan.task.chance:
                flaws[f"left {name} at chance"] = partial(_is_at_chance, d)
        for flaw, has in flaws.items():
            if models := [own.model for own, trial in self._shown if has(trial)]:
                names = listed(list(dict.fromkeys(models)), most=6)
                yield f"{len(models)} of {total} {flaw}: {names}."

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
    task = trial.config.task
    value = trial.outcome.validation.by_domain[task.main_metric][domain]
    return value is not None and value < (task.chance or 0) + _NEAR_CHANCE


def _is_best_at_its_end(trial: CompleteTrial) -> bool:
    return max(trial.outcome.best_points) == len(trial.trial.record.history) - 1
