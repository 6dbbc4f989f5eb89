"""MSDCR (Zhao, Yang and Yu, WSDM 2022). docs/ranking.md says what is reconstructed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from sdsp.config import setting
from sdsp.models.dense import Each, PartitionedNorm
from sdsp.models.rankers.adversary import LOWERS, RAISES, Discriminator
from sdsp.models.rankers.aspects import AspectEncoder, SelfAttention, xavier
from sdsp.models.rankers.ranker import (
    EmbeddingConfig,
    MlpRanker,
    Preferences,
    RankerShape,
    ScoringMlp,
    Users,
    dropout,
)


@dataclass(frozen=True)
class MsdcrConfig(EmbeddingConfig):
    aspects: int = setting(7, ge=1, le=64)
    history: int = setting(50, ge=1, le=1000)
    separation_weight: float = setting(0.001, ge=0)
    alignment_weight: float = setting(0.01, ge=0)
    adversary: Literal["paper", "capped", "cooperative"] = "capped"
    ablation: Literal[
        "none", "no_specific", "no_invariant", "no_separation", "no_enhancement", "single_target"
    ] = "none"
    standardise: bool = True
    residual: bool = True
    gated_aspects: bool = False
    fusion: Literal["sigmoid", "tanh"] = "sigmoid"


class Enhancement(nn.Module):
    """Equations 7 and 8. A gate's weights belong to the giving domain."""

    def __init__(self, config: MsdcrConfig, domains: int) -> None:
        super().__init__()
        width, self._fusion = config.embedding_width, getattr(torch, config.fusion)
        self.gate = xavier(domains, width, 2 * width)
        self.gate_bias = nn.Parameter(torch.zeros(domains, 1, config.aspects, width))
        self.fusion = xavier(domains, width, domains * width)
        self.fusion_bias = nn.Parameter(torch.zeros(domains, config.aspects, width))

    def forward(self, domain: int, specific: Tensor) -> tuple[Tensor, Tensor]:
        """From [S, B, M, d]: the domain's enhanced preferences, and the gates [S, B, M, d]."""
        own = specific[domain]
        compared = torch.cat([own * specific, own - specific], 3).flatten(1, 2)
        gates = ((compared @ self.gate.mT).view_as(specific) + self.gate_bias).sigmoid()
        passed = [*(gates * specific)]
        passed[domain] = own
        fused = torch.cat(passed, 2) @ self.fusion[domain].T + self.fusion_bias[domain]
        return self._fusion(fused), gates


class Encoders(nn.Module):
    """All of a model between its embeddings and its scorers."""

    def __init__(self, config: MsdcrConfig, domains: int) -> None:
        super().__init__()
        self._config, width, without = config, config.embedding_width, config.ablation

        def encoder(wanted: bool) -> AspectEncoder | None:
            return AspectEncoder(width, config.aspects, config.gated_aspects) if wanted else None

        def discriminator(wanted: object, own: int, encoders: int) -> Discriminator | None:
            inputs, capped = config.aspects * width, config.adversary == "capped"
            return Discriminator(inputs, domains, (own, encoders), capped) if wanted else None

        self.attention = Each(domains, lambda: SelfAttention(width, config.residual))
        self.specific = encoder(without != "no_specific")
        self.invariant = encoder(without != "no_invariant")
        enhances = self.specific and without != "no_enhancement"
        self.enhancement = Enhancement(config, domains) if enhances else None
        # The paper weakens the separator on purpose: domains must be told apart even so.
        weakened = LOWERS if config.adversary == "cooperative" else RAISES
        separates = self.specific and without != "no_separation"
        self.separator = discriminator(separates, own=weakened, encoders=LOWERS)
        self.aligner = discriminator(self.invariant, own=LOWERS, encoders=RAISES)

    def forward(self, domain: int, users: Users, among: list[int]) -> Preferences:
        """Its terms are the preferences that the domain's scorer reads."""
        config, lengths = self._config, users.lengths
        histories = users.history.split(lengths.sum(1).tolist())
        each = zip(self.attention, histories, lengths, strict=True)
        items = torch.cat([attend(own, counts) for attend, own, counts in each])
        parts, gates, loss = [], None, items.new_zeros(())
        if self.specific:
            specific = self.specific.forward(items, users.vectors, lengths)
            own = specific[domain]
            if self.enhancement:
                own, every = self.enhancement.forward(domain, specific)
                gives = (lengths > 0) & (np.arange(len(lengths)) != domain)[:, None]
                known = torch.as_tensor(gives, device=items.device)
                gates = every.detach().mean((2, 3)).where(known, torch.nan)
            if self.separator and self.training:
                loss = loss + config.separation_weight * self.separator(specific, lengths, among)
            parts.append(own)
        if self.invariant:
            invariant = self.invariant.forward(items, users.vectors, lengths)
            if self.aligner and self.training:
                loss = loss + config.alignment_weight * self.aligner(invariant, lengths, among)
            parts.append(invariant[domain])
        return Preferences(torch.cat(parts, 1).flatten(1), loss, gates)


class _Standardised(PartitionedNorm):
    """To a length of about one, with nothing learned.

    After two sigmoids, users differ by little. As they are, the scorer learns popularity alone.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width, epsilon=1e-5)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(
            x, x.new_full(x.shape[1:], x.shape[1] ** -0.5), x.new_zeros(x.shape[1:])
        )


class Msdcr(MlpRanker, name="msdcr"):
    Config = MsdcrConfig

    def __init__(self, config: MsdcrConfig, shape: RankerShape) -> None:
        super().__init__(config, shape)
        self.longest_history, width = config.history, config.embedding_width
        models = shape.domains if config.ablation == "single_target" else 1
        self.make_embeddings(config, shape, models, models)
        self.encoders = Each(models, lambda: Encoders(config, shape.domains))
        kinds = 1 if config.ablation in ("no_specific", "no_invariant") else 2
        inputs = kinds * config.aspects * width
        norm = _Standardised if config.standardise else nn.Identity
        self.norms = Each(
            shape.domains, lambda: nn.Sequential(norm(inputs), dropout(config.dropout))
        )
        self.scorers = Each(shape.domains, lambda: ScoringMlp(inputs, width, config.dropout))

    def preferences(self, domain: int, users: Users) -> Preferences:
        among = np.flatnonzero(self.mask.selected[domain]).tolist()
        found = self.encoders[domain % len(self.encoders)].forward(domain, users, among)
        return found._replace(terms=self.scorers[domain].user(self.norms[domain](found.terms)))
