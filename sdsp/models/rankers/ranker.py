"""What a ranker is. It scores in three parts, so a user's part is computed once for any items.

Shapes: S domains, B users, R items in their histories, d the embeddings' width.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sdsp.config import setting
from sdsp.models.dense import Dropout, Each
from sdsp.models.embeddings import Embeddings
from sdsp.models.mask import DomainMask
from sdsp.models.trainable import Trainable
from sdsp.plugins import Registry, check_dataclass

HIDDEN = 256, 128
_FIRST_SPREAD = 0.03


@dataclass(frozen=True)
class EmbeddingConfig:
    embedding_width: int = setting(32, ge=1, le=1024)
    item_ids: bool = True
    dropout: float = setting(0.0, ge=0, le=0.9)


class RankerShape(NamedTuple):
    """What a ranker is built for."""

    domains: int
    users: int
    attributes: np.ndarray  # [items, slots]: embeddings' rows, the item's own first; -1 for none
    training_rows: np.ndarray  # [items]


class Users(NamedTuple):
    vectors: Tensor  # [B, d]
    history: Tensor  # [R, d], domain by domain, and in a domain user by user
    lengths: np.ndarray  # [S, B]


class Preferences(NamedTuple):
    terms: Tensor  # [B, any]
    loss: Tensor | float = 0.0  # beside the ranking loss
    gates: Tensor | None = None  # [S, B]: how open each domain's is; NaN where there is none


class Ranker(Trainable, ABC):
    registry: ClassVar[Registry[type["Ranker"]]] = Registry("sdsp.models.rankers")
    Config: ClassVar[type[Any]] = EmbeddingConfig
    low_precision = None  # as for a backbone
    longest_history = 0  # the items of each domain that it reads
    attributes: Tensor

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        if name:
            check_dataclass(cls.Config)
            Ranker.registry.add(name, cls)

    def __init__(self, config: Any, shape: RankerShape) -> None:
        super().__init__()
        self.mask = DomainMask([1] * shape.domains, "logit")

    def make_embeddings(
        self,
        config: EmbeddingConfig,
        shape: RankerShape,
        user_tables: int = 1,
        item_tables: int = 1,
    ) -> None:
        """With a table for each domain, a vector is used only for that domain's scores."""
        own = torch.tensor(shape.attributes[:, int(not config.item_ids) :], dtype=torch.int32)
        self.register_buffer("attributes", own, persistent=False)
        self._tables = (user_tables, shape.users), (item_tables, int(shape.attributes.max()) + 1)
        rows, slots = sum(count * size for count, size in self._tables), own.shape[1]
        self.features = Embeddings(
            [rows], 0, config.embedding_width, [slots] * (slots > 1 or not config.item_ids)
        )
        nn.init.normal_(self.features.table, std=_FIRST_SPREAD)

    def embed(self, domain: int, users: Tensor, items: Tensor) -> Sequence[Tensor]:
        """Both in one lookup, which lazy embeddings need. An item is the sum of its attributes."""
        (user_tables, user_rows), (item_tables, item_rows) = self._tables
        slots = self.attributes.index_select(0, items)
        slots += (slots >= 0).int() * (user_tables * user_rows + domain % item_tables * item_rows)
        own = (users.int() + domain % user_tables * user_rows)[:, None]
        rows = torch.cat([nn.functional.pad(own, (0, slots.shape[1] - 1), value=-1), slots])
        vectors = self.features.forward(rows, self.features.table.new_empty(len(rows), 0))
        if slots.shape[1] > 1:
            vectors = vectors * (rows >= 0).sum(1, keepdim=True)
        return vectors.split_with_sizes([len(users), len(items)])

    @abstractmethod
    def preferences(self, domain: int, users: Users) -> Preferences:
        """All that the users' scores in a domain need of them."""

    @abstractmethod
    def item_terms(self, domain: int, vectors: Tensor) -> Tensor:
        """[items, any]"""

    @abstractmethod
    def score(self, domain: int, users: Tensor, items: Tensor) -> Tensor:
        """From terms whose leading axes broadcast, to a score for each pair."""


def dropout(share: float) -> nn.Module:
    return Dropout(share) if share else nn.Identity()


class ScoringMlp(nn.Module):
    """An MLP over a user's vector joined to an item's. Its first layer is kept in two halves."""

    def __init__(self, user_width: int, item_width: int, share: float) -> None:
        """`share` of the first layer's units are dropped in training."""
        super().__init__()
        # Not `dense.Linear`, whose convolution is set up anew for each number of rows.
        self.user = nn.Linear(user_width, HIDDEN[0])
        self.item = nn.Linear(item_width, HIDDEN[0], bias=False)
        self.hidden, self.output = nn.Linear(*HIDDEN), nn.Linear(HIDDEN[1], 1)
        self.dropout = dropout(share)

    def forward(self, users: Tensor, items: Tensor, extra: Tensor | None = None) -> Tensor:
        """`extra` is added to the second layer."""
        first = self.dropout((users + items).relu_())
        second = self.hidden(first)
        return self.output((second if extra is None else second + extra).relu()).squeeze(-1)  # type: ignore[no-any-return]


class MlpRanker(Ranker, ABC):
    scorers: Each[ScoringMlp]  # one for each domain

    def item_terms(self, domain: int, vectors: Tensor) -> Tensor:
        return self.scorers[domain].item.forward(vectors)

    def score(self, domain: int, users: Tensor, items: Tensor) -> Tensor:
        return self.scorers[domain].forward(users, items)
