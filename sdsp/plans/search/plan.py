"""A search: Optuna proposes, from a study rebuilt out of the ledger."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import optuna
from optuna.samplers import RandomSampler
from optuna.search_space import IntersectionSearchSpace
from optuna.trial import TrialState

from sdsp.config import Settings
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import FINAL, PlanRecord, Proposal, Trial
from sdsp.plans.search.finalists import finalists, searched, winner_of
from sdsp.plans.search.pruning import Pruner
from sdsp.plans.search.study import (
    GuidedSampler,
    as_optuna_trial,
    new_study,
    optuna_params,
    suggest,
)
from sdsp.plans.search.winner_plan import PlanWithWinner
from sdsp.render.text import score, settings_line
from sdsp.spec.space import BRANCHING_KEYS
from sdsp.spec.spec import Spec
from sdsp.training.stack import free_keys

_GUIDED_DRAWS = 3
_METHOD = "selection.method"
_RANDOM_DRAWS = 20


class SearchPlan(PlanWithWinner):
    def __init__(self, ledger: Ledger, record: PlanRecord, spec: Spec) -> None:
        super().__init__(ledger, record)
        self._spec, self._config = spec, spec.search
        self._size = self._config.trials if spec.space else 1
        self._repeats = len(self.trials) - len(searched(self.trials))
        self._in_study: dict[int, optuna.Trial] = {}
        self._pruner = Pruner(self._config.prune_after)
        self.study, self._shared_keys = new_study(), IntersectionSearchSpace(include_pruned=True)
        for trial in self.trials:
            if trial.record.state in FINAL:
                self._on_end(trial)

    @property
    def size(self) -> int:
        return max(self._size + self._repeats, len(self.trials))

    @property
    def tried(self) -> int:
        """The distinct configs so far."""
        return len(self.trials) - self._repeats

    def describe(self, trial: Trial) -> str:
        return settings_line(trial.proposal.params)

    def describe_ending(self, trial: Trial) -> str:
        record, name = trial.record, f"trial {trial.number}"
        if (finalist := trial.proposal.repeats) is not None:
            name = f"finalist {finalist} with seed {trial.proposal.config.training.seed}"
        if record.error:
            how = record.error.splitlines()[0]
        else:
            epochs = record.history[-1].epoch
            how = f"{trial.measure} {score(trial.objective)} after {epochs:g} epochs"
        return f"{name} {record.state}: {how} | {_best(winner_of(self.record, self.trials))}"

    def describe_best(self) -> list[str]:
        best = winner_of(self.record, self.trials)
        return [f"So far: {_best(best)} {self.describe(best) if best else ''}"]

    def _follow_up(self) -> bool:
        before = self._repeats
        for finalist in finalists(self.record, self.trials):
            for config in finalist.untried():
                self._repeats += 1
                own = finalist.trial
                self._enter(self._add(config, own.proposal.params, repeats=own.number))
        return self._repeats > before

    def _propose(self) -> Trial | None:
        # When draws keep repeating, the space is nearly used up: go through what is left.
        rest = self._spec.points(len(self.trials) + 1)
        for params in chain(self._plain_values(), self._draws(), rest):
            config = self._spec.trial_config(self.record.data.domains, params)
            if self._is_new(config):
                # A backbone without experts overrules the method that was drawn.
                if "none" in self._spec.space.get(_METHOD, ()):
                    params[_METHOD] = config[_METHOD]
                return self._add(config, params)
        self._size = self.tried
        return None

    def _propose_like(self, other: Proposal) -> Trial | None:
        """Only the keys that leave its shape alone are drawn afresh."""
        for drawn in self._draws():
            params = other.params | {
                k: drawn[k] for k in free_keys(other.config) & {*drawn} & {*other.params}
            }
            if self._is_new(config := self._spec.trial_config(self.record.data.domains, params)):
                return self._add(config, params)
        return None

    def _plain_values(self) -> Iterator[Settings]:
        """The spec's own values go first, so the winner is never worse than they are."""
        plain = self._spec.settings()
        if "model.experts" in plain and plain["model.experts"] is None:
            plain["model.experts"] = len(self.record.data.domains)
        params = {name: plain[name] for name in self._spec.space if name in plain}
        if not self.trials and all(v in self._spec.space[name] for name, v in params.items()):
            yield params

    def _draws(self) -> Iterator[Settings]:
        """Seeded by the trial's number, so a resumed search draws as an unbroken one would."""
        space = self._spec.space
        seeds = np.random.SeedSequence([self._config.seed, self.tried])
        for attempt, seed in enumerate(seeds.generate_state(_GUIDED_DRAWS + _RANDOM_DRAWS)):
            self.study.sampler = (
                GuidedSampler(self._shared_keys, self._config.random_trials, int(seed))
                if attempt < _GUIDED_DRAWS
                else RandomSampler(int(seed))
            )
            draw = self.study.ask()
            params = {k: suggest(draw, k, space[k]) for k in BRANCHING_KEYS if k in space}
            params |= {k: suggest(draw, k, space[k]) for k in self._spec.searched_under(params)}
            # Samplers pass over failed trials. `_on_start` enters the draw that is taken.
            self.study.tell(draw, state=TrialState.FAIL)
            yield params

    def _on_start(self, trial: Trial) -> None:
        """The sampler steers clear of running trials, so it has to know them."""
        if trial.proposal.repeats is not None:
            return
        params = trial.proposal.params
        self.study.enqueue_trial(optuna_params(params, self._spec.space))
        running = self._in_study[trial.number] = self.study.ask()
        for name in params:
            suggest(running, name, self._spec.space[name])

    def _should_prune(self, trial: Trial) -> bool:
        competes = trial.proposal.repeats is None
        return competes and self._config.prune and self._pruner.gives_up(trial)

    def _on_end(self, trial: Trial) -> None:
        if trial.proposal.repeats is not None:
            return
        if trial.record.state == "complete":
            self._pruner.learn(trial)
        ended = as_optuna_trial(trial, self._spec.space)
        if running := self._in_study.pop(trial.number, None):
            for step, value in ended.intermediate_values.items():
                running.report(value, step)
            best = ended.value if ended.state == TrialState.COMPLETE else None
            self.study.tell(running, best, ended.state)
        else:
            self.study.add_trial(ended)


def _best(winner: Trial | None) -> str:
    return f"best {score(winner.objective)} (trial {winner.number})" if winner else "no best yet"
