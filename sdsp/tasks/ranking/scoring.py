"""Running a ranker: each user's preferences once, and then any number of items against them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sdsp.config.trial import TrialConfig
from sdsp.errors import DivergedError
from sdsp.models.rankers.ranker import Preferences, Ranker, RankerShape, Users
from sdsp.models.scoring import as_tensor
from sdsp.tasks.ranking.catalogue import Catalogue, Histories

_PAIRS_AT_ONCE, _ITEMS_AT_ONCE = 2048, 512
_HISTORY_ROWS_AT_ONCE = 2**14


def make_ranker(config: TrialConfig, catalogue: Catalogue) -> Ranker:
    rows = np.bincount(catalogue.items, minlength=len(catalogue.attributes))
    shape = RankerShape(len(catalogue.sizes), catalogue.user_count, catalogue.attributes, rows)
    ranker: Ranker = config.model_class(config.model, shape)
    return ranker


def terms_of(
    ranker: Ranker, domain: int, users: np.ndarray, histories: Histories, items: np.ndarray
) -> tuple[Preferences, Tensor]:
    """The users' part of a score, and the items'."""
    wanted = as_tensor(np.concatenate([histories.items, items]), ranker.device)
    own, vectors = ranker.embed(domain, as_tensor(users, ranker.device), wanted)
    history, candidates = vectors.split([len(histories.items), len(items)])
    preferences = ranker.preferences(domain, Users(own, history, histories.lengths))
    return preferences, ranker.item_terms(domain, candidates)


class Block(NamedTuple):
    """Some of the users that were asked for."""

    places: slice
    users: np.ndarray
    terms: Tensor
    gates: Tensor | None


class DomainScoring:
    """For use without gradients."""

    def __init__(self, ranker: Ranker, catalogue: Catalogue, domain: int) -> None:
        self._ranker, self._catalogue, self._domain = ranker.eval(), catalogue, domain
        self.items = catalogue.domains[domain]

    def blocks(self, users: np.ndarray) -> Iterator[Block]:
        ranker, visible = self._ranker, self._ranker.mask.selected[self._domain]
        step = max(_HISTORY_ROWS_AT_ONCE // max(ranker.longest_history * len(visible), 4), 1)
        for start in range(0, len(users), step):
            some = users[start : start + step]
            histories = self._catalogue.histories(some, ranker.longest_history, visible)
            found, _ = terms_of(ranker, self._domain, some, histories, some[:0])
            yield Block(slice(start, start + len(some)), some, found.terms, found.gates)

    def blocks_of_rows(
        self, users: np.ndarray, owners: np.ndarray
    ) -> Iterator[tuple[Block, slice, np.ndarray]]:
        """`owners` are sorted places in `users`. A block comes with its rows and their places."""
        for block in self.blocks(users):
            rows = slice(*owners.searchsorted([block.places.start, block.places.stop]))
            yield block, rows, owners[rows] - block.places.start

    def pairs(self, block: Block, places: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The scores [n, k] of items [n, k], each row for the user at a place in the block."""
        scores, step = np.empty(items.shape, np.float32), max(_PAIRS_AT_ONCE // items.shape[1], 1)
        for start in range(0, len(places), step):
            rows = slice(start, start + step)
            users = block.terms[as_tensor(places[rows], self._ranker.device)]
            terms = self._item_terms(items[rows].ravel()).unflatten(0, items[rows].shape)
            scores[rows] = self._score(users[:, None], terms)
        return scores

    def parts(self) -> Iterator[range]:
        """The domain's items, some at a time."""
        return (
            self.items[at : at + _ITEMS_AT_ONCE] for at in range(0, len(self.items), _ITEMS_AT_ONCE)
        )

    def unseen(self, block: Block, places: np.ndarray, part: range) -> np.ndarray:
        """Some users' scores for each of these items; minus infinity for one they have met."""
        terms = self._item_terms(np.arange(part.start, part.stop))
        users = block.terms[as_tensor(places, self._ranker.device), None]
        scores = np.concatenate(
            [self._score(own, terms) for own in users.split(_PAIRS_AT_ONCE // len(part))]
        )
        rows, items = self._catalogue.seen.of(block.users[places], part)
        scores[rows, items - part.start] = -np.inf
        return scores

    def best(self, users: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each user's unseen items and their scores, [users, k]. Past the last, a score is -inf."""
        k = min(k, len(self.items))
        items, values = np.empty((len(users), k), np.int32), np.empty((len(users), k), np.float32)
        for block in self.blocks(users):
            places, kept, scores = np.arange(len(block.users)), [], []
            for part in self.parts():
                kept.append(np.broadcast_to(part, (len(places), len(part))))
                scores.append(self.unseen(block, places, part))
                if (len(kept) - 1) * _ITEMS_AT_ONCE >= k or part.stop == self.items.stop:
                    found = torch.from_numpy(np.hstack(scores)).topk(k)
                    kept = [np.take_along_axis(np.hstack(kept), found.indices.numpy(), 1)]
                    scores = [found.values.numpy()]
            items[block.places], values[block.places] = kept[0], scores[0]
        return items, values

    def _item_terms(self, items: np.ndarray) -> Tensor:
        wanted = as_tensor(items, self._ranker.device)
        _, vectors = self._ranker.embed(self._domain, wanted[:0], wanted)
        return self._ranker.item_terms(self._domain, vectors)

    def _score(self, users: Tensor, items: Tensor) -> np.ndarray:
        scores = self._ranker.score(self._domain, users, items).cpu().numpy()
        if not np.isfinite(scores).all():
            raise DivergedError("Training diverged: scores are not finite.")
        return scores
