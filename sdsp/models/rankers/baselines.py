"""What MSDCR is compared with. The two that learn have its embeddings and its scorer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from sdsp.config import setting
from sdsp.models.dense import Each
from sdsp.models.embeddings import Embeddings
from sdsp.models.rankers.ranker import (
    HIDDEN,
    EmbeddingConfig,
    MlpRanker,
    Preferences,
    Ranker,
    RankerShape,
    ScoringMlp,
    Users,
)
from sdsp.operators.pooling import owners_of


@dataclass(frozen=True)
class PopularityConfig:
    """It has no settings."""


class Popularity(Ranker, name="popularity"):
    """Items in the order of their training rows. Its one weight, a scale, changes no rank."""

    Config = PopularityConfig
    log_rows: Tensor

    def __init__(self, config: PopularityConfig, shape: RankerShape) -> None:
        super().__init__(config, shape)
        self.features = Embeddings([1], 0, 1)
        log_rows = torch.tensor(np.log1p(shape.training_rows), dtype=torch.float32)
        self.register_buffer("log_rows", log_rows[:, None], persistent=False)

    def embed(self, domain: int, users: Tensor, items: Tensor) -> Sequence[Tensor]:
        return self.features.table.exp().expand(len(users), 1), self.log_rows[items]

    def preferences(self, domain: int, users: Users) -> Preferences:
        return Preferences(users.vectors)

    def item_terms(self, domain: int, vectors: Tensor) -> Tensor:
        return vectors

    def score(self, domain: int, users: Tensor, items: Tensor) -> Tensor:
        return (users * items).squeeze(-1)


class Ncf(MlpRanker, name="ncf"):
    """NCF's MLP (He et al., 2017). Domains share nothing, not even the users' vectors."""

    def __init__(
        self, config: EmbeddingConfig, shape: RankerShape, shares_users: bool = False
    ) -> None:
        super().__init__(config, shape)
        self.make_embeddings(config, shape, user_tables=1 if shares_users else shape.domains)
        width = config.embedding_width
        self.scorers = Each(shape.domains, lambda: ScoringMlp(width, width, config.dropout))

    def preferences(self, domain: int, users: Users) -> Preferences:
        return Preferences(self.scorers[domain].user.forward(users.vectors))


@dataclass(frozen=True)
class CoNetConfig(EmbeddingConfig):
    history: int = setting(50, ge=1, le=1000)
    sparsity: float = setting(1e-5, ge=0)


class CoNet(Ncf, name="conet"):
    """CoNet (Hu et al., 2018): each hidden layer also gets the other domains' layer below it.

    The paper pairs a candidate with one item of the other domain. Here that item is the mean of
    the user's history there, so a score depends on no draw.
    """

    Config = CoNetConfig

    def __init__(self, config: CoNetConfig, shape: RankerShape) -> None:
        super().__init__(config, shape, shares_users=True)
        self.longest_history, self._sparsity = config.history, config.sparsity
        self.first = nn.Linear(2 * config.embedding_width, HIDDEN[0], bias=False)
        self.second = nn.Linear(*HIDDEN, bias=False)

    def preferences(self, domain: int, users: Users) -> Preferences:
        vectors, (domains, count) = users.vectors, users.lengths.shape
        lengths = torch.as_tensor(users.lengths, device=vectors.device)
        owners = owners_of(users.lengths, vectors.device)
        sums = vectors.new_zeros(domains * count, vectors.shape[1]).index_add(
            0, owners, users.history
        )
        means = sums.view(domains, count, -1) / lengths.clamp(min=1)[..., None]
        first = self.scorers[domain].user(vectors)
        second = first.new_zeros(count, HIDDEN[1])
        for other in np.flatnonzero(users.lengths.any(1)).tolist():
            if other != domain:
                scorer, present = self.scorers[other], (lengths[other] > 0)[:, None]
                first = first + self.first(torch.cat([vectors, means[other]], 1)) * present
                hidden = (scorer.user(vectors) + scorer.item(means[other])).relu()
                second = second + self.second(hidden) * present
        size = self.first.weight.abs().sum() + self.second.weight.abs().sum()
        return Preferences(torch.cat([first, second], 1), self._sparsity * size)

    def score(self, domain: int, users: Tensor, items: Tensor) -> Tensor:
        first, second = users.split(list(HIDDEN), -1)
        return self.scorers[domain].forward(first, items, second)
