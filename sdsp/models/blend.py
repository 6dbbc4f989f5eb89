"""How the backbone's outputs for the domains become each domain's served logit."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

MOST_LENDERS = 5  # each costs a pass over a borrower's rows


class Blend(NamedTuple):
    """A row for each domain, and a last one, the fallback, for domains that are unknown.

    Most domains read only their own output. A borrower also reads those of larger domains.
    """

    factors: np.ndarray  # [D + 1, D], of each domain's output
    shifts: np.ndarray  # [D + 1]

    @classmethod
    def plain(cls, lenders: list[int], domains: int) -> Self:
        """Each output as it is, and for the fallback the mean of the first lenders'."""
        factors, lenders = np.eye(domains + 1, domains), lenders[:MOST_LENDERS]
        factors[-1, lenders] = 1 / len(lenders)
        return cls(factors, np.zeros(domains + 1))

    @classmethod
    def stored_in(cls, weights: dict[str, Tensor]) -> Self:
        return cls(*(weights[f"blend.{name}"].cpu().numpy() for name in cls._fields))

    def tensors(self) -> dict[str, Tensor]:
        return {f"blend.{name}": torch.tensor(own) for name, own in self._asdict().items()}

    def rescaled(self, slopes: np.ndarray, shifts: np.ndarray) -> "Blend":
        """Its logits become slope x logit + shift."""
        return Blend(self.factors * slopes[:, None], self.shifts * slopes + shifts)
