"""Which trainings an oracle compares. Domains are numbers here, in the data's order."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple, Self

from sdsp.config import ESTIMATOR, LEARNING, Settings, section
from sdsp.errors import InputError
from sdsp.ledger.records import Trial
from sdsp.selection.routes import Subset
from sdsp.spec.keys import OracleConfig, Subsets

_LONGEST_NAME = 200
RECOMMENDED = "recommended"
Sharing = tuple[Subset, ...]
"""Whom each domain learns from; no one, if it is not trained at all."""


def names_of(subset: Iterable[int], domains: list[str]) -> list[str]:
    return [domains[domain] for domain in sorted(subset)]


class Run(NamedTuple):
    seed: int
    sharing: Sharing | None  # None where the selection method chooses
    role: str = ""  # an estimator's name or RECOMMENDED, for a trial that is no measurement

    @classmethod
    def of(cls, config: Settings, domains: list[str]) -> Self:
        seed = config["training.seed"]
        if ESTIMATOR in config or config["selection.method"] in LEARNING:
            return cls(seed, None, config.get(ESTIMATOR, ""))
        trained, routes = config.get("training.domains", domains), config.get("selection.routes")
        mask = routes or config.get("selection.mask", {})
        numbers = {name: number for number, name in enumerate(domains)}
        sets = (mask.get(own, trained) if own in trained else () for own in domains)
        sharing = tuple(frozenset(map(numbers.__getitem__, own)) for own in sets)
        return cls(seed, sharing, RECOMMENDED if routes else "")

    def labels(self, domains: list[str]) -> dict[str, str]:
        """Its kind, its subset and its seed, for people."""

        def names(subset: Subset) -> str:
            return ", ".join(names_of(subset, domains))

        if self.sharing is None:
            kind = "estimate" if self.role else "learned"
            subset = f"({self.role or 'chosen while training'})"
        elif not all(self.sharing):
            kind, subset = "data", names(max(self.sharing, key=len))
        else:
            masked = {d: own for d, own in enumerate(self.sharing) if len(own) < len(domains)}
            kind = self.role or ("mask" if masked else "baseline")
            subset = (
                "; ".join(f"{domains[d]}: {names(own)}" for d, own in masked.items()) or "(all)"
            )
        return {"kind": kind, "subset": subset, "seed": str(self.seed)}

    def name(self, domains: list[str]) -> str:
        kind, subset, seed = self.labels(domains).values()
        shown = f" {{{subset[:_LONGEST_NAME]}}}" if kind in ("data", "mask") else ""
        shown += f" {subset}" * (kind == "estimate")
        return f"{kind}{shown}, seed {seed}"


def chosen_in(trial: Trial) -> Sharing:
    """What each domain was learning from at its best point."""
    record = trial.record
    assert record.outcome
    rows = (record.history[at].selected[d] for d, at in enumerate(record.outcome.best_points))
    return tuple(frozenset(j for j, selected in enumerate(row) if selected) for row in rows)


@dataclass(frozen=True)
class Design:
    config: OracleConfig
    domains: int
    first_seed: int
    learns: bool  # whether there is a selection method to compare with

    @classmethod
    def of(cls, settings: Settings, domains: int) -> Self:
        config = OracleConfig(**section(settings, "oracle"))
        learns = settings["selection.method"] in LEARNING and config.subsets != "estimated"
        return cls(config, domains, settings["training.seed"], learns)

    @property
    def is_fast(self) -> bool:
        """It estimates the gains, and trains only the subsets that seem to pay."""
        return self.config.subsets == "estimated"

    @property
    def recommends(self) -> bool:
        return self.config.kind == "data"

    @property
    def estimates(self) -> list[Run]:
        """They are of the data's effect, and two domains leave nothing to rank."""
        scored = self.config.estimators if self.config.kind == "data" and self.domains > 2 else []
        names = dict.fromkeys(["branches"] if self.is_fast else scored)
        return [Run(self.first_seed, None, name) for name in names]

    @property
    def seeds(self) -> list[int]:
        return [(self.first_seed + index) % 2**32 for index in range(self.config.seeds)]

    @cached_property
    def everyone(self) -> Subset:
        return frozenset(range(self.domains))

    @cached_property
    def baseline(self) -> Sharing:
        return (self.everyone,) * self.domains

    @property
    def exhaustive(self) -> bool:
        if self.config.subsets == "leave_one_out":
            return self.domains == 2
        # Pairs, single domains and leaving one out are all the subsets of up to four domains.
        return self.config.subsets in ("all", "joint") or self.domains <= 4

    @property
    def has_pairs(self) -> bool:
        return self.exhaustive or self.config.subsets != "leave_one_out"

    def sharing(self, domain: int, subset: Subset) -> Sharing:
        """The training that measures `domain` when it learns from `subset`."""
        if self.config.kind == "data":
            return tuple(subset if d in subset else frozenset() for d in range(self.domains))
        return tuple(subset if d == domain else whole for d, whole in enumerate(self.baseline))

    def run_on(self, subset: Subset, seed: int) -> Run:
        """In a data oracle."""
        return Run(seed, self.sharing(min(subset), subset))

    def measuring(self, choice: Sharing) -> list[Sharing]:
        """For each domain, the training that measures its part of a choice."""
        if self.config.subsets == "joint":
            return [choice] * self.domains
        return [self.sharing(domain, subset) for domain, subset in enumerate(choice)]

    def candidates(self, domain: int) -> list[Subset]:
        """The domain's subsets that every seed trains, the largest first."""
        others = self.domains - 1
        sizes: Iterable[int] = range(others + 1)
        if not self.exhaustive:
            sizes = {others, others - 1, *((1, 0) if self.has_pairs else ())}
        return [
            frozenset((domain, *chosen))
            for size in sorted(sizes, reverse=True)
            for chosen in combinations(sorted(self.everyone - {domain}), size)
        ]

    def orders(self, domain: int, seed: int) -> Iterator[list[int]]:
        """Random orders of the other domains: both ways round a circle of all of them.

        Every domain reads the same circles, so one arc's training serves both of its ends.
        """
        for sample in range(self.config.samples):
            # Hashed, since a folder must mean the same under any version of NumPy.
            keys = [
                hashlib.sha256(f"{seed} {sample} {d}".encode()).digest()
                for d in range(self.domains)
            ]
            circle = sorted(range(self.domains), key=keys.__getitem__)
            start = circle.index(domain)
            order = circle[start + 1 :] + circle[:start]
            yield order
            yield order[::-1]

    def runs(self, seed: int) -> list[Run]:
        """One seed's trainings, less those that wait for what the method chooses."""
        sets = [self.candidates(domain) for domain in range(self.domains)]
        if self.config.subsets == "sampled":
            for domain, own in enumerate(sets):
                for order in self.orders(domain, seed):
                    own += [frozenset((domain, *order[:size])) for size in range(len(order))]
        sharings: Iterable[Sharing] = (
            product(*sets)
            if self.config.subsets == "joint"
            else (self.sharing(d, subset) for d, own in enumerate(sets) for subset in own)
        )
        learned = [Run(seed, None)] if self.learns else []
        return learned + [Run(seed, sharing) for sharing in dict.fromkeys(sharings)]

    def follow_ups(self, learned: Trial) -> list[Run]:
        """The trainings that measure what a complete run of the method chose."""
        seed = learned.proposal.config["training.seed"]
        return [Run(seed, sharing) for sharing in self.measuring(chosen_in(learned))]

    @property
    def most_trainings(self) -> int:
        """By arithmetic, since there can be too many to list. Exact for an exhaustive oracle."""
        n, by_data, subsets = self.domains, self.config.kind == "data", self.config.subsets
        if self.is_fast:
            return self.config.seeds * (self.config.max_models + 1)
        each = 2 ** (n - 1)
        count = each**n if subsets == "joint" else 2**n - 1 if by_data else n * (each - 1) + 1
        if not self.exhaustive:
            part = 1 + (n if by_data else n * (n - 1))
            if self.has_pairs:
                part += n + n * (n - 1) // (2 if by_data else 1)
            if subsets == "sampled":
                part += self.config.samples * n * (n - 4) * (1 if by_data else 2)
            count = min(count, part + n * self.learns)
        return self.config.seeds * int(count + self.learns)

    def check(self) -> None:
        config = self.config
        if config.subsets == "joint" and config.kind != "mask":
            raise InputError("oracle.subsets=joint is for oracle.kind=mask.")
        if self.is_fast and config.kind != "data":
            raise InputError("oracle.subsets=estimated is for oracle.kind=data.")
        if self.most_trainings <= config.budget:
            return
        lines = [
            f"This oracle takes {_amount(self.most_trainings)} trainings ({self.domains} domains, "
            f"{config.seeds} seeds), and oracle.budget is {config.budget:,}. "
            "Raise the budget or lower oracle.seeds"
        ]
        for subsets, gives in _ALTERNATIVES:
            count = replace(self, config=replace(config, subsets=subsets)).most_trainings
            if count < self.most_trainings and (subsets != "estimated" or config.kind == "data"):
                over = " (also over the budget)" * (count > config.budget)
                lines.append(
                    f"  oracle.subsets={subsets}: at most {_amount(count)}{over}, for {gives}"
                )
        raise InputError(lines[0] + (", or use:\n" if lines[1:] else ".") + "\n".join(lines[1:]))


_ALTERNATIVES: list[tuple[Subsets, str]] = [
    ("all", "every mask of one domain at a time"),
    ("sampled", "leave-one-out, pairs and Shapley estimates"),
    ("pairs", "leave-one-out and pairs"),
    ("leave_one_out", "leave-one-out alone"),
    ("estimated", "estimates from short trainings, and a recommended model"),
]


def _amount(count: int) -> str:
    return f"{count:,}" if count < 10**9 else "over a billion"
