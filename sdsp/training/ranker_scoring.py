"""Running a ranker: each user's preferences once, and then any number of items against them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sdsp.config import Settings, section
from sdsp.data.catalogue import Catalogue, Histories
from sdsp.errors import DivergedError
from sdsp.models.rankers import RANKERS
from sdsp.models.rankers.ranker import Preferences, Ranker, Stock, Users
from sdsp.training.scoring import as_tensor

_PAIRS_AT_ONCE = 2048
_HISTORY_ROWS_AT_ONCE = 2**14
_SCORES_AT_ONCE = 2**22


def make_ranker(settings: Settings, catalogue: Catalogue) -> Ranker:
    options, attributes = section(settings, "model"), catalogue.attributes
    kind = RANKERS[options.pop("backbone")]
    rows = np.bincount(catalogue.items, minlength=len(attributes))
    return kind(
        kind.Config(**options), Stock(len(catalogue.sizes), catalogue.user_count, attributes, rows)
    )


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

    def best(self, users: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each user's unseen items and their scores, [users, k]. Past the last, a score is -inf."""
        shape = len(users), min(k, len(self.items))
        items, values = np.empty(shape, np.int32), np.empty(shape, np.float32)
        for block in self.blocks(users):
            for places, scores in self.catalogue(block, np.arange(len(block.users))):
                self.hide_seen(block.users[places], scores)
                found, at = torch.from_numpy(scores).topk(shape[1]), block.places.start + places
                items[at], values[at] = found.indices + self.items.start, found.values
        return items, values

    def pairs(self, block: Block, places: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The scores [n, k] of items [n, k], each row for the user at a place in the block."""
        scores, step = np.empty(items.shape, np.float32), max(_PAIRS_AT_ONCE // items.shape[1], 1)
        for start in range(0, len(places), step):
            rows = slice(start, start + step)
            users = block.terms[as_tensor(places[rows], self._ranker.device)]
            terms = self._item_terms(items[rows].ravel()).unflatten(0, items[rows].shape)
            scores[rows] = self._score(users[:, None], terms)
        return scores

    def catalogue(
        self, block: Block, places: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some of the places at a time, with their users' scores for all the domain's items."""
        step = max(_SCORES_AT_ONCE // len(self.items), 1)
        for some in (places[start : start + step] for start in range(0, len(places), step)):
            users = block.terms[as_tensor(some, self._ranker.device), None]
            scores = np.empty((len(some), len(self.items)), np.float32)
            for start in range(0, len(self.items), _PAIRS_AT_ONCE):
                items = self.items[start : start + _PAIRS_AT_ONCE]
                terms = self._item_terms(np.arange(items.start, items.stop))
                parts = users.split(_PAIRS_AT_ONCE // len(items))
                scores[:, start : start + len(items)] = np.concatenate(
                    [self._score(own, terms) for own in parts]
                )
            yield some, scores

    def hide_seen(self, users: np.ndarray, scores: np.ndarray) -> None:
        places, items = self._catalogue.seen.of(users, self.items)
        scores[places, items - self.items.start] = -np.inf

    def _item_terms(self, items: np.ndarray) -> Tensor:
        wanted = as_tensor(items, self._ranker.device)
        _, vectors = self._ranker.embed(self._domain, wanted[:0], wanted)
        return self._ranker.item_terms(self._domain, vectors)

    def _score(self, users: Tensor, items: Tensor) -> np.ndarray:
        scores = self._ranker.score(self._domain, users, items).cpu().numpy()
        if not np.isfinite(scores).all():
            raise DivergedError("Training diverged: scores are not finite.")
        return scores
