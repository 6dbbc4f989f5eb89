"""Which trainings an oracle compares. Domains are numbers here, in the data's order."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple, Self

from sdsp.config import Settings, section
from sdsp.errors import InputError
from sdsp.ledger.records import Proposal, Trial
from sdsp.plans.complete_trial import chosen_in, names_of
from sdsp.protocols.method import ChoosingMethod, Method
from sdsp.selection.routes import Subset
from sdsp.spec.keys import OracleConfig, Subsets
from sdsp.wording import count_of

_LONGEST_NAME = 200
# A trial's role is one of these, or the name of the estimator that it runs.
SUBSET, LEARNED, RECOMMENDED = "subset", "learned", "recommended"
BRANCHES = "branches"  # the estimator of the fast oracle
Sharing = tuple[Subset, ...]
"""Whom each domain learns from; no one, if it is not trained at all."""


def role_of(proposal: Proposal) -> str:
    """Proposals of earlier releases store none, and their keys tell."""
    config = proposal.config
    if stored := proposal.role or config.estimator:
        return stored
    if config.method.learns:
        return LEARNED
    return RECOMMENDED if config.method.routes_domains else SUBSET


class Run(NamedTuple):
    seed: int
    sharing: Sharing | None  # None where the selection method chooses
    purpose: str = ""  # the role of a trial that measures nothing

    @property
    def role(self) -> str:
        return self.purpose or (LEARNED if self.sharing is None else SUBSET)

    @classmethod
    def of(cls, proposal: Proposal, domains: list[str]) -> Self:
        config, role = proposal.config, role_of(proposal)
        seed, purpose = config.training.seed, "" if role in (SUBSET, LEARNED) else role
        if role not in (SUBSET, RECOMMENDED):
            return cls(seed, None, purpose)
        trained = config.trained(domains)
        mask = config.method.given_sets or {}
        numbers = {name: number for number, name in enumerate(domains)}
        sets = (mask.get(own, trained) if own in trained else () for own in domains)
        sharing = tuple(frozenset(map(numbers.__getitem__, own)) for own in sets)
        return cls(seed, sharing, purpose)

    def tags(self, domains: list[str]) -> dict[str, str]:
        """Its kind, its subset and its seed, for people."""

        def names(subset: Subset) -> str:
            return ", ".join(names_of(subset, domains))

        if self.sharing is None:
            kind = "estimate" if self.purpose else "learned"
            subset = f"({self.purpose or 'chosen while training'})"
        elif not all(self.sharing):
            kind, subset = "data", names(max(self.sharing, key=len))
        else:
            masked = {d: own for d, own in enumerate(self.sharing) if len(own) < len(domains)}
            kind = self.purpose or ("mask" if masked else "baseline")
            subset = (
                "; ".join(f"{domains[d]}: {names(own)}" for d, own in masked.items()) or "(all)"
            )
        return {"kind": kind, "subset": subset, "seed": str(self.seed)}

    def name(self, domains: list[str]) -> str:
        kind, subset, seed = self.tags(domains).values()
        shown = f" {{{subset[:_LONGEST_NAME]}}}" if kind in ("data", "mask") else ""
        shown += f" {subset}" * (kind == "estimate")
        return f"{kind}{shown}, seed {seed}"


@dataclass(frozen=True)
class Design:
    config: OracleConfig
    domains: int
    first_seed: int
    learns: bool  # whether there is a selection method to compare with

    @classmethod
    def of(cls, settings: Settings, domains: int) -> "Design":
        config = OracleConfig(**section(settings, "oracle"))
        # Only a plug-in that is not loaded can be unknown.
        learns = Method.registry.get(settings["selection.method"], ChoosingMethod).learns
        return cls(config, domains, settings["training.seed"], learns).with_subsets(config.subsets)

    def with_subsets(self, subsets: Subsets) -> "Design":
        config = replace(self.config, subsets=subsets)
        if subsets == "estimated":
            return FastDesign(config, self.domains, self.first_seed, learns=False)
        return Design(config, self.domains, self.first_seed, self.learns)

    def describe(self, trainings: int) -> str:
        """What it takes, for the start of a launch."""
        estimates = f", and {count_of(len(self.estimates), 'estimate')}" * bool(self.estimates)
        return f"{trainings:,} trainings over {count_of(self.config.seeds, 'seed')}{estimates}"

    @property
    def recommends(self) -> bool:
        return self.config.kind == "data"

    @property
    def estimates(self) -> list[Run]:
        """Only in a data oracle, and only if a domain has two sources to rank."""
        scored = self.config.estimators if self.config.kind == "data" and self.domains > 2 else []
        return [Run(self.first_seed, None, name) for name in dict.fromkeys(scored)]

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
        seed = learned.proposal.config.training.seed
        return [Run(seed, sharing) for sharing in self.measuring(chosen_in(learned))]

    @property
    def most_trainings(self) -> int:
        """By arithmetic, since there can be too many to list. Exact for an exhaustive oracle."""
        n, by_data, subsets = self.domains, self.config.kind == "data", self.config.subsets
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
        if self.most_trainings <= config.budget:
            return
        lines = [
            f"This oracle takes {_amount(self.most_trainings)} trainings ({self.domains} domains, "
            f"{config.seeds} seeds), and oracle.budget is {config.budget:,}. "
            "Raise the budget or lower oracle.seeds"
        ]
        for subsets, gives in _ALTERNATIVES:
            count = self.with_subsets(subsets).most_trainings
            if count < self.most_trainings and (subsets != "estimated" or config.kind == "data"):
                over = " (also over the budget)" * (count > config.budget)
                lines.append(
                    f"  oracle.subsets={subsets}: at most {_amount(count)}{over}, for {gives}"
                )
        raise InputError(lines[0] + (", or use:\n" if lines[1:] else ".") + "\n".join(lines[1:]))


class FastDesign(Design):
    """It estimates the gains, and trains only the subsets that seem to pay."""

    @property
    def estimates(self) -> list[Run]:
        return [Run(self.first_seed, None, BRANCHES)]

    @property
    def most_trainings(self) -> int:
        return self.config.seeds * (self.config.max_models + 1)

    def describe(self, trainings: int) -> str:
        return "one estimate, the shared model and any subsets that seem to pay"

    def check(self) -> None:
        if self.config.kind != "data":
            raise InputError("oracle.subsets=estimated is for oracle.kind=data.")
        super().check()


_ALTERNATIVES: list[tuple[Subsets, str]] = [
    ("all", "every mask of one domain at a time"),
    ("sampled", "leave-one-out, pairs and Shapley estimates"),
    ("pairs", "leave-one-out and pairs"),
    ("leave_one_out", "leave-one-out alone"),
    ("estimated", "estimates from short trainings, and a recommended model"),
]


def _amount(count: int) -> str:
    return f"{count:,}" if count < 10**9 else "over a billion"
