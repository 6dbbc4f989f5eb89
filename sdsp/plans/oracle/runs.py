"""One training of an oracle. Domains are numbers here, in the data's order."""

from typing import NamedTuple, Self

from sdsp.ledger.records import Proposal
from sdsp.plans.complete_trial import names_of
from sdsp.selection.routes import Subset

_LONGEST_NAME = 200
# A trial's role is one of these. Earlier releases also ran estimators, under their names.
SUBSET, LEARNED, RECOMMENDED = "subset", "learned", "recommended"
FINAL_TEST = "test"  # where the others run on folds, it runs on the data's own split
Sharing = tuple[Subset, ...]
"""Whom each domain learns from; no one, if it is not trained at all."""


def role_of(proposal: Proposal) -> str:
    """Proposals of earlier releases store none, and their keys tell."""
    config = proposal.config
    if stored := proposal.role or config.get("estimator"):
        return stored
    if config.method.learns:
        return LEARNED
    return RECOMMENDED if config.method.routes_domains else SUBSET


class Run(NamedTuple):
    seed: int
    sharing: Sharing | None  # None where the selection method chooses
    purpose: str = ""  # the role of a trial that is not part of the design

    @property
    def role(self) -> str:
        return self.purpose or (LEARNED if self.sharing is None else SUBSET)

    @property
    def is_estimator(self) -> bool:
        return self.purpose not in ("", FINAL_TEST, RECOMMENDED)

    @classmethod
    def of(cls, proposal: Proposal, domains: list[str]) -> Self:
        config, role = proposal.config, role_of(proposal)
        seed, purpose = config.training.seed, "" if role in (SUBSET, LEARNED) else role
        is_given = role == FINAL_TEST and not config.method.learns
        if role not in (SUBSET, RECOMMENDED) and not is_given:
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
            kind = "estimate" if self.is_estimator else self.purpose or "learned"
            subset = f"({self.purpose if self.is_estimator else 'chosen while training'})"
        elif not all(self.sharing):
            kind, subset = self.purpose or "data", names(max(self.sharing, key=len))
        else:
            masked = {d: own for d, own in enumerate(self.sharing) if len(own) < len(domains)}
            kind = self.purpose or ("mask" if masked else "baseline")
            subset = (
                "; ".join(f"{domains[d]}: {names(own)}" for d, own in masked.items()) or "(all)"
            )
        return {"kind": kind, "subset": subset, "seed": str(self.seed)}

    def name(self, domains: list[str]) -> str:
        kind, subset, seed = self.tags(domains).values()
        shown = f" {{{subset[:_LONGEST_NAME]}}}" if kind in ("data", "mask", FINAL_TEST) else ""
        shown += f" {subset}" * (kind == "estimate")
        return f"{kind}{shown}, seed {seed}"
