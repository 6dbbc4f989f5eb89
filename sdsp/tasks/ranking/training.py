"""Top-k ranking from implicit feedback, as the loop's task."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from sdsp.config import Settings, TrainingConfig
from sdsp.data.dataset import FEWEST_ROWS, SPLITS, Dataset
from sdsp.models.rankers.ranker import Ranker
from sdsp.models.trainable import Weights
from sdsp.tasks.click.scoring import as_tensor
from sdsp.tasks.ranking.catalogue import (
    CATALOGUE_FILE,
    NEGATIVES,
    NO_NEGATIVE,
    Catalogue,
    validation_negatives,
)
from sdsp.tasks.ranking.sampler import RankingBatch, RankingSampler
from sdsp.tasks.ranking.scoring import Block, DomainScoring, make_ranker, terms_of
from sdsp.training.metrics import CUTS, mean_influence, ndcg, ranking_scores
from sdsp.training.results import Scores, ValidationScores, as_matrix
from sdsp.training.task import USER_GROUPS, TrainingTask

_TIE = 2e-6  # equal items can be rounded differently in two batches


class HeldOutItems:
    """One domain's rows of a split. What they are ranked against is the same for every model."""

    def __init__(
        self, data: Dataset, catalogue: Catalogue, split: str, domain: int, sampled: int
    ) -> None:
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
            if not len(rows := np.flatnonzero(ranks <= max(CUTS))):
                break
            places, inverse = np.unique(owners[rows], return_inverse=True)
            ranks[rows] += (scoring.unseen(block, places, part)[inverse] >= own[rows]).sum(1)
        return ranks


class RankingTask(TrainingTask):
    sampler: RankingSampler
    largest_gradient = 5.0  # an adversary that climbs a cross-entropy has no top

    def __init__(
        self,
        data: Dataset,
        included: Sequence[bool],
        config: TrainingConfig,
        seed: np.random.SeedSequence,
        device: torch.device,
    ) -> None:
        self._catalogue = catalogue = Catalogue.of(data)
        self._included, self._device, self._metric = included, device, config.objective
        self._trained, self._config, self._seed = np.flatnonzero(included).tolist(), config, seed

        @cache
        def held_out(split: str, domain: int) -> HeldOutItems:
            sampled = config.catalogue_users if split == "test" else 0
            return HeldOutItems(data, catalogue, split, domain, sampled)

        self._held_out = held_out

    def network(self, settings: Settings, start: Weights | None) -> Ranker:
        ranker, config = make_ranker(settings, self._catalogue).to(self._device), self._config
        reads = np.outer(self._included, self._included) & bool(ranker.longest_history)
        ranker.mask.select(reads | np.eye(len(reads), dtype=bool), self._device)
        sizes = config.batch_size, config.group_size, ranker.longest_history
        self.sampler = RankingSampler(self._catalogue, self._included, *sizes, self._seed)
        return ranker

    def batches(self, steps: int) -> Iterator[RankingBatch]:
        return self.sampler.take(steps)

    def loss(self, network: Ranker, batch: RankingBatch) -> tuple[Tensor, Sequence[Tensor]]:
        """Its value is the pairwise loss alone, and its gradient is that of every term."""
        domain, users, histories, groups, candidates = batch
        found, items = terms_of(network, domain, users, histories, candidates.ravel())
        own = found.terms.index_select(0, as_tensor(groups, self._device))
        positive, negative = network.score(domain, own, items.unflatten(0, (2, -1)))
        others = torch.as_tensor(found.loss)
        return softplus(negative - positive).mean() + (others - others.detach()), ()

    @torch.no_grad()
    def evaluate(
        self, network: Ranker, name: str, weights: Sequence[Weights] = ()
    ) -> tuple[Scores, np.ndarray]:
        """With each row's rank among its negatives. Ties count against it."""
        count = len(self._included)
        ranks, gates = [np.empty((2, 0), np.float32)] * count, np.full((count, count), np.nan)
        for domain in self._trained:
            if weights:
                network.restore(weights[domain])
            scoring = DomainScoring(network, self._catalogue, domain)
            ranks[domain], gates[domain] = self._held_out(name, domain).ranks(scoring, count)
        kinds = {"": [own[0] for own in ranks]}
        if name == "test" and self._config.catalogue_users:
            kinds["full_"] = [own[1][~np.isnan(own[1])] for own in ranks]
        scores = ranking_scores(kinds, None if np.isnan(gates).all() else as_matrix(gates))
        return scores, np.concatenate(kinds[""])

    def standing(self, scores: Scores, of_rows: np.ndarray) -> ValidationScores:
        influences: list[list[float]] = [[] for _ in self._included]
        for domain in self._trained:
            groups = self._held_out("validation", domain).row_users % USER_GROUPS
            ranks, of_rows = np.split(of_rows, [len(groups)])
            if len(ranks) >= FEWEST_ROWS:
                influences[domain] = (
                    mean_influence(ndcg(ranks), groups, USER_GROUPS).round(7).tolist()
                )
        return ValidationScores(scores.by_domain[self._metric], influences)

    def objective(self, scores: Scores) -> float:
        return scores.overall[self._metric] or 0.0

    def domain_objectives(self, scores: Scores) -> list[float | None]:
        return scores.by_domain[self._metric]

    def files(self) -> dict[str, bytes]:
        return {CATALOGUE_FILE: self._catalogue.to_bytes()}
