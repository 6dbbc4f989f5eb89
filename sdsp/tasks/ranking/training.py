"""The batches, loss and scores of one training for ranking."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from sdsp.config import TrainingConfig, setting
from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import FEWEST_ROWS, SPLITS, Dataset
from sdsp.models.rankers.ranker import Ranker
from sdsp.models.scoring import as_tensor
from sdsp.models.trainable import Weights
from sdsp.protocols.metric import ScoredRows
from sdsp.tasks.ranking.catalogue import (
    CATALOGUE_FILE,
    NEGATIVES,
    NO_NEGATIVE,
    Catalogue,
    validation_negatives,
)
from sdsp.tasks.ranking.metrics import FULL, RankMetric
from sdsp.tasks.ranking.sampler import RankingBatch, RankingSampler
from sdsp.tasks.ranking.scoring import Block, DomainScoring, make_ranker, terms_of
from sdsp.training.results import Scores, ValidationScores, as_matrix
from sdsp.training.task import USER_GROUPS, TrainingTask

_TIE = 2e-6  # equal items can be rounded differently in two batches


@dataclass(frozen=True)
class RankingConfig(TrainingConfig):
    group_size: int = setting(32, task="ranking", ge=1, le=4096)
    catalogue_users: int = setting(500, task="ranking", ge=0)


class HeldOutItems:
    """One domain's rows of a split. What they are ranked against is the same for every model."""

    def __init__(
        self,
        data: Dataset,
        catalogue: Catalogue,
        split: str,
        domain: int,
        sampled: int,
        cut: int = 10,
    ) -> None:
        """`sampled` users also meet the whole catalogue, where ranks are exact up to `cut`."""
        self._cut = cut
        rows = data.splits[split].rows
        self.row_users, self.items = np.split(rows.ids, rows.counts.cumsum())[domain].T
        self.users, self.owners = np.unique(self.row_users, return_inverse=True)
        random = np.random.default_rng([int(data.fingerprint, 16), SPLITS.index(split), domain])
        self.negatives = (
            validation_negatives(data, domain, self.users)
            if split == "validation"
            else catalogue.seen.unseen(self.users, catalogue.domains[domain], NEGATIVES, random)
        )
        self.meets_catalogue = random.permutation(len(self.users)) < sampled

    def ranks(self, scoring: DomainScoring, domains: int) -> tuple[np.ndarray, np.ndarray]:
        """[2, rows], among the negatives and in the catalogue or NaN; and the mean gates."""
        ranks, gates = np.full((2, len(self.items)), np.nan, np.float32), []
        for block, rows, owners in scoring.blocks_of_rows(self.users, self.owners):
            items = self.items[rows]
            negatives = self.negatives[block.places]
            real = negatives != NO_NEGATIVE
            others = scoring.pairs(block, np.arange(len(real)), np.where(real, negatives, items[0]))
            others[~real] = -np.inf
            own = scoring.pairs(block, owners, items[:, None])
            own -= _TIE * (1 + np.abs(own))
            ranks[0, rows] = 1 + (others[owners] >= own).sum(1)
            ranks[1, rows] = self._in_catalogue(scoring, block, owners, own)
            gates += [] if block.gates is None else [block.gates]
        return ranks, torch.cat(gates, 1).nanmean(1).cpu().numpy() if gates else np.full(
            domains, np.nan
        )

    def _in_catalogue(
        self, scoring: DomainScoring, block: Block, owners: np.ndarray, own: np.ndarray
    ) -> np.ndarray:
        """Counting stops once an item is past the last cut, which for most is soon."""
        ranks = np.where(self.meets_catalogue[block.places][owners], 1.0, np.nan)
        for part in scoring.parts():
            if not len(rows := np.flatnonzero(ranks <= self._cut)):
                break
            places, inverse = np.unique(owners[rows], return_inverse=True)
            ranks[rows] += (scoring.unseen(block, places, part)[inverse] >= own[rows]).sum(1)
        return ranks


class RankingTraining(TrainingTask):
    network: Ranker
    sampler: RankingSampler
    largest_gradient = 5.0  # an adversary that climbs a cross-entropy has no top

    def __init__(
        self,
        config: TrialConfig,
        data: Dataset,
        seed: np.random.SeedSequence,
        device: torch.device,
    ) -> None:
        super().__init__(config, data, seed, device)
        assert isinstance(config.training, RankingConfig)
        self._settings = settings = config.training
        self._catalogue = catalogue = Catalogue.of(data)
        self._trained = np.flatnonzero(self.included).tolist()
        metrics = cast(Collection[RankMetric], config.task.metrics.values())
        self._metrics, last_cut = metrics, max(metric.cut for metric in metrics)

        @cache
        def held_out(split: str, domain: int) -> HeldOutItems:
            sampled = settings.catalogue_users if split == "test" else 0
            return HeldOutItems(data, catalogue, split, domain, sampled, last_cut)

        self._held_out = held_out
        self.network = ranker = make_ranker(config, catalogue).to(device)
        reads = np.outer(self.included, self.included) & bool(ranker.longest_history)
        ranker.mask.select(reads | np.eye(len(reads), dtype=bool), device)
        sizes = settings.batch_size, settings.group_size, ranker.longest_history
        self.sampler = RankingSampler(catalogue, self.included.tolist(), *sizes, seed)

    def batches(self, steps: int) -> Iterator[RankingBatch]:
        return self.sampler.take(steps)

    def loss(self, batch: RankingBatch) -> tuple[Tensor, Sequence[Tensor]]:
        """Its value is the pairwise loss alone, and its gradient is that of every term."""
        network, (domain, users, histories, groups, candidates) = self.network, batch
        found, items = terms_of(network, domain, users, histories, candidates.ravel())
        own = found.terms.index_select(0, as_tensor(groups, self.device))
        positive, negative = network.score(domain, own, items.unflatten(0, (2, -1)))
        others = torch.as_tensor(found.loss)
        return softplus(negative - positive).mean() + (others - others.detach()), ()

    @torch.no_grad()
    def evaluate(self, split: str, weights: Sequence[Weights] = ()) -> tuple[Scores, np.ndarray]:
        """With each row's rank among its negatives. Ties count against it."""
        count = len(self.included)
        ranks, gates = [np.empty((2, 0), np.float32)] * count, np.full((count, count), np.nan)
        for domain in self._trained:
            if weights:
                self.network.restore(weights[domain])
            scoring = DomainScoring(self.network, self._catalogue, domain)
            ranks[domain], gates[domain] = self._held_out(split, domain).ranks(scoring, count)
        scores = self._scores([sampled for sampled, _ in ranks])
        if split == "test" and self._settings.catalogue_users:
            full = self._scores([own[~np.isnan(own)] for _, own in ranks])
            scores.overall.update({FULL + name: own for name, own in full.overall.items()})
            scores.by_domain.update({FULL + name: own for name, own in full.by_domain.items()})
        scores = replace(scores, gates=None if np.isnan(gates).all() else as_matrix(gates))
        return scores, np.hstack(ranks)[0]

    def _scores(self, ranks: list[np.ndarray]) -> Scores:
        return Scores.of(self._metrics, _ranked(np.concatenate(ranks)), map(len, ranks))

    def validation_scores(self, scores: Scores, outputs: np.ndarray) -> ValidationScores:
        influences: list[list[float]] = [[] for _ in self.included]
        for domain in self._trained:
            users = self._held_out("validation", domain).row_users
            ranks, outputs = np.split(outputs, [len(users)])
            if len(ranks) >= FEWEST_ROWS:
                moves = self.config.objective.influence(_ranked(ranks, users), USER_GROUPS)
                influences[domain] = moves.round(7).tolist()
        return ValidationScores(self.domain_objectives(scores), influences)

    def objective(self, scores: Scores) -> float:
        return scores.overall[self._settings.objective] or 0.0

    def domain_objectives(self, scores: Scores) -> list[float | None]:
        return scores.by_domain[self._settings.objective]

    def model_files(self, weights: Sequence[Weights]) -> dict[str, bytes]:
        return {CATALOGUE_FILE: self._catalogue.to_bytes()} | super().model_files(weights)


def _ranked(ranks: np.ndarray, users: np.ndarray | None = None) -> ScoredRows:
    return ScoredRows(np.ones(len(ranks)), ranks, users)
