"""Which experts each domain may use (Eq. 10 and 11 of the SDSP paper)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sdsp.config import GateForm


class DomainMask:
    """Holds the selected domains and turns a gate's logits into mixing weights."""

    def __init__(self, experts_per_domain: Sequence[int], form: GateForm) -> None:
        self.domains = len(experts_per_domain)
        self.owners = np.repeat(np.arange(self.domains), experts_per_domain)
        self._form = form
        self.select(np.ones((self.domains, self.domains), bool), torch.device("cpu"))

    def select(self, selected: np.ndarray, device: torch.device) -> None:
        """`selected[d, j]` says whether domain d may use the experts that j owns."""
        self.selected = selected.copy()
        penalties = np.where(selected[:, self.owners], 0, -np.inf)
        self._penalties = torch.tensor(penalties[..., None], dtype=torch.float32, device=device)
        # Decided on the host, so that a GPU is never asked in the middle of a step.
        self._unmasked = [all(row) for row in selected]

    def weights(self, logits: Tensor, domain: int) -> Tensor:
        """[E, B] to [E, B]. The owned experts come last; any before them are never masked."""
        if self._unmasked[domain] and self._form != "paper":
            return logits.softmax(0)
        scores = logits if self._form == "logit" else logits.softmax(0)
        return self.hidden(scores, domain).softmax(0)

    def hidden(self, scores: Tensor, domain: int) -> Tensor:
        """[E, B], with minus infinity for the experts that the domain may not use."""
        private = len(scores) - len(self.owners)
        return scores + torch.nn.functional.pad(self._penalties[domain], (0, 0, private, 0))
