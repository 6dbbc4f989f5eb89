"""One given mask, from the first step to the last."""

from dataclasses import dataclass

import numpy as np

from sdsp.config import Settings
from sdsp.protocols.method import MaskingMethod
from sdsp.selection.given_sets import GivenSets, checked_sets


@dataclass(frozen=True)
class Fixed(MaskingMethod, name="fixed"):
    stackable, free_keys = True, ("mask",)
    mask: GivenSets | None = None

    @property
    def given_sets(self) -> GivenSets:
        return self.mask or {}

    def checked(self, domains: list[str], trained: list[str]) -> Settings:
        return {"selection.mask": checked_sets(self.mask, "fixed", "selection.mask", domains)}

    def first_mask(self, domains: list[str]) -> np.ndarray:
        sets = self.given_sets
        return np.array([[other in sets.get(own, domains) for other in domains] for own in domains])
