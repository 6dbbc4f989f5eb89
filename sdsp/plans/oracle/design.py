"""Which trainings an oracle compares. Domains are numbers here, in the data's order."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, compress, product
from typing import Any

from sdsp.config import Settings, section
from sdsp.errors import InputError
from sdsp.ledger.records import Trial
from sdsp.plans.complete_trial import chosen_in
from sdsp.plans.oracle.runs import FINAL_TEST, Run, Sharing
from sdsp.protocols.method import ChoosingMethod, Method
from sdsp.selection.routes import Subset
from sdsp.spec.keys import OracleConfig, Subsets

MOST_TRAININGS = 1000  # unless oracle.budget is given
_MOST_ROWS_TRAINED = 10**8  # so that by default a large log gets a smaller design
_USUAL_MAX_SEEDS = 15
_ALWAYS_EXHAUSTIVE = 3  # domains. No other design that measures transfer is smaller


@dataclass(frozen=True)
class Design:
    config: OracleConfig
    domains: int
    first_seed: int
    learns: bool  # whether there is a selection method to compare with
    has_alone: bool = True  # whether every domain is also trained alone

    @classmethod
    def of(cls, settings: Settings, domains: int) -> "Design":
        """From a plan's settings. Earlier releases had no folds, and did not always train alone."""
        own = section(settings, "oracle")
        config = OracleConfig(**{"folds": 0, "regret": True, **own})
        # Only a plug-in that is not loaded can be unknown.
        learns = Method.registry.get(settings["selection.method"], ChoosingMethod).learns
        is_former = "folds" not in own
        learns &= not (is_former and config.subsets == "estimated")
        return cls(config, domains, settings["training.seed"], learns, not is_former)

    def with_subsets(self, subsets: Subsets, **more: Any) -> "Design":
        return replace(self, config=replace(self.config, subsets=subsets, **more))

    def settled(self, rows: int, designs: Collection[str], seeds_given: bool) -> "Design":
        """With nothing left to choose, for so many training rows. `designs` are the task's."""
        config, chosen = self.config, self
        if config.max_seeds and config.max_seeds < config.seeds:
            raise InputError(
                f"oracle.max_seeds is {config.max_seeds}, and must not be under oracle.seeds, "
                f"which is {config.seeds}."
            )
        if config.subsets == "auto":
            room = config.budget or min(MOST_TRAININGS, _MOST_ROWS_TRAINED // rows)
            options = [
                self.with_subsets(
                    own, regret=own == "all" if config.regret is None else config.regret
                )
                for own, _ in _ALTERNATIVES
                if own in designs and (own != "estimated" or config.kind == "data")
            ]
            least = min(options, key=lambda own: own.most_trainings)
            chosen = next((own for own in options if own.most_trainings <= room), least)
            if self.domains <= _ALWAYS_EXHAUSTIVE and not config.budget:
                chosen = options[0]
        # An estimate is the least that there is, so only a budget that is given can refuse it.
        floor = chosen.most_trainings * (chosen.is_estimated)
        usual = config.seeds if seeds_given else _USUAL_MAX_SEEDS
        return chosen.with_subsets(
            chosen.config.subsets,
            regret=chosen.config.regret is not False and not chosen.is_estimated,
            budget=config.budget or max(MOST_TRAININGS, floor),
            max_seeds=max(config.max_seeds or usual, config.seeds) if config.folds else None,
        )

    @property
    def is_estimated(self) -> bool:
        """Whether it only estimates who helps whom."""
        return self.config.subsets == "estimated"

    @property
    def judged_on_test(self) -> str:
        """The purpose of the runs that are."""
        return FINAL_TEST if self.config.folds else ""

    @property
    def has_regret(self) -> bool:
        return self.learns and bool(self.config.regret) and not self.is_estimated

    @property
    def recommends(self) -> bool:
        return self.config.kind == "data"

    @property
    def seeds(self) -> list[int]:
        """Those that every training of the design gets."""
        return self.first_seeds(self.config.seeds)

    def first_seeds(self, count: int) -> list[int]:
        return [(self.first_seed + index) % 2**32 for index in range(count)]

    def fold(self, seed: int) -> list[int] | None:
        folds = self.config.folds
        return [(seed - self.first_seed) % 2**32, folds] if folds else None

    @cached_property
    def everyone(self) -> Subset:
        return frozenset(range(self.domains))

    @cached_property
    def baseline(self) -> Sharing:
        return (self.everyone,) * self.domains

    @property
    def exhaustive(self) -> bool:
        if not self.has_pairs:
            return self.domains <= 2 + (self.has_alone and not self.is_estimated)
        # Pairs, single domains and leaving one out are all the subsets of up to four domains.
        return self.config.subsets in ("all", "joint") or self.domains <= 4

    @property
    def has_pairs(self) -> bool:
        return self.config.subsets not in ("leave_one_out", "estimated")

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
            wanted = {others - 1: not self.is_estimated, 1: self.has_pairs, 0: self.has_alone}
            sizes = {others, *compress(wanted, wanted.values()), *[0] * self.has_pairs}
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
        # An estimate only needs the method's distances, to stand beside it.
        runs_method = self.learns and (seed == self.first_seed or not self.is_estimated)
        return [Run(seed, None)] * runs_method + [Run(seed, own) for own in dict.fromkeys(sharings)]

    def follow_ups(self, learned: Trial) -> list[Run]:
        """The trainings that measure what a complete run of the method chose."""
        seed = learned.proposal.config.training.seed
        measuring = self.measuring(chosen_in(learned)) if self.has_regret else []
        return [Run(seed, sharing) for sharing in measuring]

    @property
    def most_trainings(self) -> int:
        """For the design and the learned subsets. By arithmetic, as there can be very many."""
        n, by_data, subsets = self.domains, self.config.kind == "data", self.config.subsets
        each = 2 ** (n - 1)
        count = each**n if subsets == "joint" else 2**n - 1 if by_data else n * (each - 1) + 1
        if not self.exhaustive:
            part = 1 + n + (0 if self.is_estimated else n if by_data else n * (n - 1))
            if self.has_pairs:
                part += n * (n - 1) // (2 if by_data else 1)
            if subsets == "sampled":
                part += self.config.samples * n * (n - 4) * (1 if by_data else 2)
            count = min(count, part + n * self.has_regret)
        learned = self.learns * (1 if self.is_estimated else self.config.seeds)
        return self.config.seeds * int(count) + learned

    def check(self) -> None:
        config = self.config
        if config.subsets == "joint" and config.kind != "mask":
            raise InputError("oracle.subsets=joint is for oracle.kind=mask.")
        if self.is_estimated and config.kind != "data":
            raise InputError("oracle.subsets=estimated is for oracle.kind=data.")
        if config.folds == 1:
            raise InputError(
                "oracle.folds is 2 or more, or 0 to judge every seed on the test rows."
            )
        budget = config.budget or MOST_TRAININGS
        if self.most_trainings <= budget:
            return
        lines = [
            f"This oracle takes {_amount(self.most_trainings)} trainings ({self.domains} domains, "
            f"{config.seeds} seeds), and oracle.budget is {budget:,}. "
            "Raise the budget or lower oracle.seeds"
        ]
        for subsets, gives in _ALTERNATIVES:
            count = self.with_subsets(subsets).most_trainings
            if count < self.most_trainings and (subsets != "estimated" or config.kind == "data"):
                over = " (also over the budget)" * (count > budget)
                lines.append(
                    f"  oracle.subsets={subsets}: at most {_amount(count)}{over}, for {gives}"
                )
        raise InputError(lines[0] + (", or use:\n" if lines[1:] else ".") + "\n".join(lines[1:]))


_ALTERNATIVES: list[tuple[Subsets, str]] = [
    ("all", "every subset, of one domain at a time"),
    ("sampled", "leave-one-out, pairs and Shapley estimates"),
    ("pairs", "leave-one-out and pairs"),
    ("leave_one_out", "leave-one-out"),
    ("estimated", "each domain alone, clusters and estimates"),
]


def _amount(count: int) -> str:
    return f"{count:,}" if count < 10**9 else "over a billion"
