"""Reading one trial's record in terms of named domains."""

import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import DataSummary
from sdsp.ledger.records import Trial
from sdsp.selection.routes import Subset
from sdsp.training.results import Matrix, Outcome, Scores, Validation
from sdsp.wording import amount, listed

_MOST_NAMED = 3


def names_of(subset: Iterable[int], domains: list[str]) -> list[str]:
    return [domains[domain] for domain in sorted(subset)]


def chosen_in(trial: Trial) -> tuple[Subset, ...]:
    """What each domain was learning from at its best point."""
    record = trial.record
    assert record.outcome
    rows = (record.history[at].selected[d] for d, at in enumerate(record.outcome.best_points))
    return tuple(frozenset(j for j, selected in enumerate(row) if selected) for row in rows)


@dataclass(frozen=True)
class CompleteTrial:
    trial: Trial
    of_plan: DataSummary

    @cached_property
    def data(self) -> DataSummary:
        fold = self.outcome.fold
        return (
            replace(self.of_plan, rows=fold.rows, positives=fold.positives)
            if fold
            else self.of_plan
        )

    @property
    def domains(self) -> list[str]:
        return self.data.domains

    @property
    def config(self) -> TrialConfig:
        return self.trial.proposal.config

    @property
    def doubts(self) -> list[str]:
        task = self.config.task
        return [] if self.config.fold else task.doubts(self.outcome, self.trained, self.data)

    @property
    def outcome(self) -> Outcome:
        assert self.trial.record.outcome, "only complete trials are read this way"
        return self.trial.record.outcome

    @property
    def best_points(self) -> list[Validation]:
        """The validation whose weights and mask each domain keeps."""
        return [self.trial.record.history[index] for index in self.outcome.best_points]

    @property
    def selected(self) -> dict[str, list[str]]:
        sets = zip(self.domains, chosen_in(self.trial), strict=True)
        return {domain: names_of(subset, self.domains) for domain, subset in sets}

    @property
    def distances(self) -> Matrix | None:
        rows = [point.distances[d] for d, point in enumerate(self.best_points) if point.distances]
        return rows or None

    @property
    def unreliable(self) -> list[str]:
        return [self.domains[d] for d in self.outcome.unreliable]

    @property
    def collapsed(self) -> list[str]:
        """Domains with no defined distance to any other."""
        if len(self.trained) == 1:
            return []
        rows = zip(self.domains, self.distances or [], strict=False)
        return [domain for domain, row in rows if row.count(None) == len(row) - 1]

    @property
    def trained(self) -> list[str]:
        return self.config.trained(self.domains)

    @property
    def borrowers(self) -> list[str]:
        """The domains that are too small to be scored without the others' help."""
        if not self.data.positives or len(self.trained) == 1:
            return []
        return [name for name in compress(self.domains, self.data.borrows) if name in self.trained]

    @property
    def masks(self) -> bool:
        """Whether it chooses among experts as it trains."""
        return self.config.method.chooses

    @property
    def before_selection(self) -> bool:
        return self.masks and any(point.selections == 0 for point in self.best_points)

    @property
    def models(self) -> int | None:
        """How many score its domains, if its method can have several."""
        if not self.config.method.routes_domains:
            return None
        return len(set(filter(None, chosen_in(self.trial))))

    @property
    def routing(self) -> str:
        """Which domains left the shared model, and what they gained by it."""
        *shared, last = self.trial.record.history
        moves, metric = [], self.config.objective.in_one_domain
        for d, name in enumerate(self.domains):
            if self.outcome.best_points[d] == len(shared):
                scores = np.array(
                    [point.scores.by_domain[metric][d] for point in (*shared, last)], float
                )
                without = listed(
                    [j for j in self.trained if j not in self.selected[name]], _MOST_NAMED
                )
                gain = amount(scores[-1] - scores[:-1].max(), signed=True)
                label = self.config.task.label_of(metric)
                moves.append(f"{name} trains without {without} ({gain} validation {label})")
        done = f"{'; '.join(moves)}." if moves else "No domain left the shared model."
        return f"{done} Epochs past {shared[-1].epoch:g} count the trainings on subsets."

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the chosen domains and distances."""
        config, notes = self.config, []
        if self.models:
            notes.append(self.routing)
        if not config.fold:
            notes += config.task.domain_notes(self.outcome, self.trained, self.data)
        if self.masks:
            notes.append(
                f"The chosen domains come from one seed ({config.training.seed}); "
                "another seed may choose differently. A domain chooses among experts: all rows "
                "still train the embeddings."
            )
        if self.before_selection:
            epoch = min(point.epoch for point in self.best_points)
            notes.append(
                f"The best checkpoint (epoch {epoch:g}) predates the first selection, so keeping "
                "every domain there was not a choice. A lower selection.warmup selects sooner."
            )
        return notes + self.unreliable_notes + collapse_notes([self])

    @property
    def unreliable_notes(self) -> list[str]:
        if not self.unreliable:
            return []
        return [
            f"Distances to and from {', '.join(self.unreliable)} are unreliable: a batch holds "
            f"fewer of their rows than the {self.config['selection.prototypes']} "
            "prototypes. Raise training.batch_size or lower selection.prototypes."
        ]

    def by_domain(self) -> pd.DataFrame:
        splits = {"validation": self.outcome.validation, "test": self.outcome.test}
        columns = {
            f"{split}_{metric}": values
            for split, scores in splits.items()
            for metric, values in scores.by_domain.items()
        }
        table = pd.DataFrame(columns, pd.Index(self.domains, name="domain"), dtype=float)
        for name, by_split in {"rows": self.data.rows, "positives": self.data.positives}.items():
            if by_split:
                table[name] = np.sum(list(by_split.values()), 0)
                table[f"test_{name}"] = by_split["test"]
        if check := self.outcome.check:
            table["predicted_over_actual"] = np.array(check.predicted_over_actual, float)
        return table.assign(
            best_epoch=[point.epoch for point in self.best_points],
            learns_from=list(self.selected.values()),
        )

    def to_dict(self) -> dict[str, Any]:
        history = self.trial.record.history
        spans = pairwise([0, *(point.epoch for point in history)])
        pace = [p.seconds / (end - start) for p, (start, end) in zip(history, spans, strict=True)]
        return {
            "number": self.trial.number,
            "trial": self.trial.proposal.trial,
            "config": dict(self.config),
            "epochs": _whole_if_possible(history[-1].epoch),
            "best_epoch": _whole_if_possible(max(point.epoch for point in self.best_points)),
            "seconds_per_epoch": statistics.median(pace),
            "parameters": self.outcome.parameters,
            "validation": self._scores(self.outcome.validation),
            "test": self._scores(self.outcome.test),
            "by_domain": self.by_domain().replace({np.nan: None}).to_dict("index"),
            "borrowers": self.borrowers,
            "distances": self.distances,
            "gates": self.outcome.validation.gates,
            "selected": self.selected,
            "before_selection": self.before_selection,
            "unreliable": self.unreliable,
            "collapsed": self.collapsed,
            "notes": self.notes,
        }

    def _scores(self, scores: Scores) -> dict[str, Any]:
        return scores.overall | {
            f"{metric}_by_domain": dict(zip(self.domains, values, strict=True))
            for metric, values in scores.by_domain.items()
        }


def collapse_notes(seeds: list[CompleteTrial]) -> list[str]:
    """Of one setup's trainings. Where only some collapsed, the others still give a distance."""
    counts = Counter(domain for trial in seeds for domain in trial.collapsed)
    places = [
        name if count == len(seeds) else f"{name} in {count} of {len(seeds)} seeds"
        for name, count in counts.items()
    ]
    note = (
        f"No distance is defined for {', '.join(places)}: the prototypes collapsed. Try more "
        "selection.prototypes or a lower selection.gamma."
    )
    return [note] if places else []


def _whole_if_possible(epoch: float) -> float:
    return int(epoch) if epoch.is_integer() else epoch
