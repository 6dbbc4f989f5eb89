"""A saved ranking model, which scores pairs and lists a user's best items."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk
from sdsp.data.encoder import ScoringCounts
from sdsp.errors import InputError, suggestion
from sdsp.features.feature import Values
from sdsp.features.kinds.identifier import Identifier
from sdsp.models.rankers.ranker import Ranker
from sdsp.serving.model import UNSCORED, Model, reading
from sdsp.tasks.ranking.catalogue import CATALOGUE_FILE, Catalogue, user_and_item
from sdsp.tasks.ranking.scoring import DomainScoring, make_ranker


class RankingModel(Model):
    """Its scores put one user's items of one domain in order. They are no probabilities."""

    def _new_network(self) -> Ranker:
        with reading(self.folder):
            self._catalogue = Catalogue.from_bytes((self.folder / CATALOGUE_FILE).read_bytes())
        self._ranker = make_ranker(self.trial_config, self._catalogue)
        return self._ranker

    @property
    def user(self) -> Identifier:
        return user_and_item(self.encoder.schema)[0]

    @property
    def item(self) -> Identifier:
        return user_and_item(self.encoder.schema)[1]

    def files(self) -> dict[str, bytes]:
        return {CATALOGUE_FILE: self._catalogue.to_bytes()} | super().files()

    def top(self, users: object, domain: str, k: int = 10) -> pd.DataFrame:
        """The k best items in a domain, for one user or a list, among those each has not met."""
        many = isinstance(users, Iterable) and not isinstance(users, str)
        asked = pd.DataFrame({self.user.name: list(users) if many else [users]})  # type: ignore[call-overload]
        if str(domain) not in self.encoder.domains:
            hint = suggestion(str(domain), self.encoder.domains)
            raise InputError(f"Unknown domain {domain!r}. {hint}")
        asked[self.encoder.mapping.domain if self.encoder.mapping else "domain"] = str(domain)
        chunk = Chunk(parsing.table_of(asked), "The list of users")
        if (unknown := _ids(self.user, chunk, np.zeros(len(chunk), int)) < 0).any():
            known = self.user.vocabularies[0].values
            user = chunk.text(self.user.name)[unknown.argmax()].as_py()
            raise InputError(
                f"The model knows no {self.user.name} {user[:80]!r}. It has those of the rows "
                f"it kept, such as {known[0][:80]!r}; see data.common_users."
            )
        rows, best = self.best_items(chunk, k, ScoringCounts())
        return pd.concat([asked.take(rows).reset_index(drop=True), best.to_pandas()], axis=1)

    @torch.no_grad()
    def score_rows(
        self, rows: pd.DataFrame | Chunk, counts: ScoringCounts | None = None
    ) -> np.ndarray:
        """NaN for a user, an item or a domain that the data did not have."""
        counts = ScoringCounts() if counts is None else counts
        chunk, users, domains = self._completed(rows, counts, self.item.name)
        ids, scores = _ids(self.item, chunk, domains), np.full(len(chunk), np.nan)
        with self._scoring:
            for _, scoring, own in self._each_domain(users, domains):
                items = ids[own].astype(np.int64)
                counts[UNSCORED + self.item.name] += int((items < 0).sum())
                own, items = own[items >= 0], items[items >= 0]
                distinct, owners = np.unique(users[own], return_inverse=True)
                for block, at, places in scoring.blocks_of_rows(distinct, owners):
                    scores[own[at]] = scoring.pairs(block, places, items[at, None])[:, 0]
        return scores

    @torch.no_grad()
    def best_items(
        self, chunk: Chunk, k: int, counts: ScoringCounts
    ) -> tuple[np.ndarray, pa.Table]:
        """Up to k ranks, items and scores for each row in turn, and the row that each is for."""
        if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"The number of top items is a whole number from 1, not {k!r}.")
        _, users, domains = self._completed(chunk, counts)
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
        columns = [places + 1, self.item.decode(items[rows, places]), scores[rows, places]]
        return rows, pa.table(columns, ["rank", self.item.name, "score"])

    def _completed(
        self, rows: pd.DataFrame | Chunk, counts: ScoringCounts, *required: str
    ) -> tuple[Chunk, np.ndarray, np.ndarray]:
        chunk, _, domains = self.encoder.complete(rows, counts, [self.user.name, *required])
        self._check_trained(np.unique(domains[domains >= 0]))
        users = _ids(self.user, chunk, domains).astype(np.int64)
        counts[UNSCORED + self.user.name] += int(((users < 0) & (domains >= 0)).sum())
        return chunk, users, domains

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


def _ids(feature: Identifier, chunk: Chunk, domains: np.ndarray) -> np.ndarray:
    return feature.ids(Values(chunk.ids(feature.name), domains))
