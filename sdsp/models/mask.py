"""Which experts each domain may use (Eq. 10 and 11 of the SDSP paper)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sdsp.operators.segments import Segments
from sdsp.protocols.method import GateForm

_Kind = tuple[bool, bool] | None  # whether a domain masks any expert, and takes two softmaxes


class DomainMask:
    """Holds the selected domains and turns a gate's logits into mixing weights."""

    def __init__(self, experts_per_domain: Sequence[int], form: GateForm) -> None:
        self.domains = len(experts_per_domain)
        self.owners = np.repeat(np.arange(self.domains), experts_per_domain)
        self._form = form
        self._spread: tuple[Any, ...] = None, None  # the last batch's rows of the table
        self.select(np.ones((self.domains, self.domains), bool), torch.device("cpu"))

    def select(self, selected: np.ndarray, device: torch.device) -> None:
        """`selected[d, j]` says whether domain d may use the experts that j owns."""
        self.selected = selected.copy()
        masked = np.array([not all(row) for row in selected])
        twice = (masked | (self._form == "paper")) & (self._form != "logit")
        # [D, 1 + E, 1]: whether a domain's softmax is taken twice, and what each expert loses.
        table = np.column_stack([twice, np.where(selected[:, self.owners], 0, -np.inf)])
        self.table = torch.tensor(table[..., None], dtype=torch.float32, device=device)
        # Known on the host, so that a GPU is never asked in the middle of a step.
        self._kinds: list[_Kind] = list(zip(masked.tolist(), twice.tolist(), strict=True))

    @contextmanager
    def standing_in(self, table: Tensor) -> Iterator[None]:
        """Use another mask's table, about which the host knows nothing."""
        own = self.table, self._kinds
        self.table, self._kinds = table, [None] * self.domains
        try:
            yield
        finally:
            self.table, self._kinds = own
            self._spread = None, None

    def weights(self, logits: Tensor, domain: int | Segments) -> Tensor:
        """[E, B] to [E, B]. The owned experts come last; any before them are never masked."""
        if not isinstance(domain, Segments):
            domain = Segments.alone(domain, self.domains)
        kinds = {self._kinds[d] for d in domain.domains}
        shared = kinds.pop() if len(kinds) == 1 else None
        if shared == (False, False):
            return logits.softmax(0)
        if self._spread[0] is not domain or self._spread[1] is not self.table:
            self._spread = domain, self.table, domain.spread(self.table)
        rows = self._spread[2]
        if shared is None:
            logits = logits.lerp(logits.softmax(0), rows[:1])
        elif shared[1]:
            logits = logits.softmax(0)
        return self._lowered(logits, rows[1:]).softmax(0)

    def hidden(self, scores: Tensor, domain: int) -> Tensor:
        """[E, B], with minus infinity for the experts that the domain may not use."""
        return self._lowered(scores, self.table[domain, 1:])

    def _lowered(self, scores: Tensor, by: Tensor) -> Tensor:
        private = len(scores) - len(self.owners)
        return scores + (torch.nn.functional.pad(by, (0, 0, private, 0)) if private else by)
