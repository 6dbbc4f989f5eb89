"""SDSP (KDD 2025): distances between learned prototypes."""

from collections.abc import Sequence
from dataclasses import dataclass

from sdsp.config import setting
from sdsp.selection.nearest import NearestMethod
from sdsp.selection.prototypes import Prototypes


@dataclass(frozen=True)
class Sdsp(NearestMethod, name="sdsp"):
    stackable, free_keys = True, (*NearestMethod.free_keys, "gamma")
    gamma: float = setting(1e-4, ge=0)
    prototypes: int = setting(10, ge=1, le=1024)
    detach: bool = True

    @property
    def can_learn_sparingly(self) -> bool:
        return self.detach

    def new_measure(self, quotas: Sequence[int], signed: bool) -> Prototypes:
        return Prototypes(quotas, self.prototypes, self.gamma, self.detach, signed)
