"""A saved ranking model, which scores pairs and lists a user's best items."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from sdsp.data import cells
from sdsp.data.chunk import Chunk
from sdsp.data.encoder import Names, Noted
from sdsp.errors import InputError, suggestion
from sdsp.models.rankers.ranker import Ranker
from sdsp.serving.model import UNSCORED, Model, reading
from sdsp.tasks.ranking.catalogue import CATALOGUE_FILE, Catalogue
from sdsp.tasks.ranking.scoring import DomainScoring, make_ranker


class RankingModel(Model):
    """Its scores put one user's items of one domain in order. They are no probabilities."""

    def _new_network(self) -> Ranker:
        with reading(self.folder):
            self._catalogue = Catalogue.from_bytes((self.folder / CATALOGUE_FILE).read_bytes())
        self._ranker = make_ranker(self.trial_config, self._catalogue)
        return self._ranker

    @property
    def names(self) -> Names:
        assert self.encoder.names
        return self.encoder.names

    def files(self) -> dict[str, bytes]:
        return {CATALOGUE_FILE: self._catalogue.to_bytes()} | super().files()

    def top(self, users: object, domain: str, k: int = 10) -> pd.DataFrame:
        """The k best items in a domain, for one user or a list, among those each has not met."""
        many = isinstance(users, Iterable) and not isinstance(users, str)
        asked = pd.DataFrame({self.names.user: list(users) if many else [users]})  # type: ignore[call-overload]
        if str(domain) not in self.encoder.domains:
            hint = suggestion(str(domain), self.encoder.domains)
            raise InputError(f"Unknown domain {domain!r}. {hint}")
        asked[self.encoder.recipe.domain if self.encoder.recipe else "domain"] = str(domain)
        chunk = Chunk(cells.table_of(asked), "The list of users")
        if (unknown := self._user_numbers(chunk) < 0).any():
            user = chunk.text(self.names.user)[unknown.argmax()].as_py()
            raise InputError(
                f"The model knows no {self.names.user} {user[:80]!r}. It has those of the rows "
                f"it kept, such as {self.names.users[0][:80]!r}; see data.common_users."
            )
        rows, best = self.best_items(chunk, k, Noted())
        return pd.concat([asked.take(rows).reset_index(drop=True), best.to_pandas()], axis=1)

    @torch.no_grad()
    def score_rows(self, rows: pd.DataFrame | Chunk, counts: Noted | None = None) -> np.ndarray:
        """NaN for a user, an item or a domain that the data did not have."""
        counts = Noted() if counts is None else counts
        chunk, users, domains = self._placed(rows, counts)
        text, scores = chunk.ids(self.names.item), np.full(len(chunk), np.nan)
        with self._scoring:
            for domain, scoring, own in self._each_domain(users, domains):
                used, inverse = np.unique(text.indices.to_numpy()[own], return_inverse=True)
                items = _numbers(self._item_indexes[domain], text.dictionary.take(used))[inverse]
                counts[UNSCORED + self.names.item] += int((items < 0).sum())
                own, items = own[items >= 0], items[items >= 0] + scoring.items.start
                distinct, owners = np.unique(users[own], return_inverse=True)
                for block, at, places in scoring.blocks_of_rows(distinct, owners):
                    scores[own[at]] = scoring.pairs(block, places, items[at, None])[:, 0]
        return scores

    @torch.no_grad()
    def best_items(self, chunk: Chunk, k: int, counts: Noted) -> tuple[np.ndarray, pa.Table]:
        """Up to k ranks, items and scores for each row in turn, and the row that each is for."""
        if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"The number of top items is a whole number from 1, not {k!r}.")
        _, users, domains = self._placed(chunk, counts, without=self.names.item)
        k = min(k, int(self._catalogue.sizes.max()))
        items, scores = np.zeros((len(chunk), k), np.int32), np.full((len(chunk), k), -np.inf)
        with self._scoring:
            for _, scoring, own in self._each_domain(users, domains):
                distinct, owners = np.unique(users[own], return_inverse=True)
                best, values = scoring.best(distinct, k)
                items[own, : best.shape[1]], scores[own, : best.shape[1]] = (
                    best[owners],
                    values[owners],
                )
        rows, places = np.nonzero(scores > -np.inf)
        columns = [places + 1, self._item_names.take(items[rows, places]), scores[rows, places]]
        return rows, pa.table(columns, ["rank", self.names.item, "score"])

    def _placed(
        self, rows: pd.DataFrame | Chunk, counts: Noted, without: str | None = None
    ) -> tuple[Chunk, np.ndarray, np.ndarray]:
        chunk, _, domains = self.encoder.placed(rows, counts, without)
        self._check_trained(np.unique(domains[domains >= 0]))
        users = self._user_numbers(chunk)
        counts[UNSCORED + self.names.user] += int(((users < 0) & (domains >= 0)).sum())
        return chunk, users, domains

    def _user_numbers(self, chunk: Chunk) -> np.ndarray:
        text = chunk.ids(self.names.user)
        return cells.each_row(text, _numbers(self._user_index, text.dictionary))

    def _each_domain(
        self, users: np.ndarray, domains: np.ndarray
    ) -> Iterator[tuple[int, DomainScoring, np.ndarray]]:
        """With its rows of known users, in the order of those."""
        for domain in np.unique(domains[domains >= 0]).tolist():
            if self._by_domain:
                self._ranker.restore(self._by_domain[domain])
            own = np.flatnonzero((domains == domain) & (users >= 0))
            yield (
                domain,
                DomainScoring(self._ranker, self._catalogue, domain),
                own[users[own].argsort()],
            )

    @cached_property
    def _user_index(self) -> pd.Index:
        return pd.Index(self.names.users, object)

    @cached_property
    def _item_indexes(self) -> list[pd.Index]:
        return [pd.Index(items, object) for items in self.names.items]

    @cached_property
    def _item_names(self) -> pa.Array:
        return pa.array([item for items in self.names.items for item in items], pa.string())


def _numbers(known: pd.Index, values: pa.Array) -> np.ndarray:
    return np.asarray(known.get_indexer(pd.Index(values.to_numpy(zero_copy_only=False), object)))
