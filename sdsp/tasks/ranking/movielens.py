"""MovieLens-1M for ranking: every rating is an interaction, and genres are domains."""

import pandas as pd

from sdsp.data.sources.movielens import MovieLens, look_up
from sdsp.errors import InputError, suggestion
from sdsp.features.feature import Feature
from sdsp.features.kinds.categorical import Categorical
from sdsp.features.kinds.multi_valued import MultiValued


class MovieLensByGenre(MovieLens):
    has_ratings = False

    @property
    def features(self) -> list[Feature]:
        return [Categorical("decade"), MultiValued("genres")]

    @property
    def fixed_domains(self) -> list[str]:
        return list(dict.fromkeys(self.genres))

    def read(self) -> pd.DataFrame:
        """Only of the movies that have just one of the genres, since domains share no items."""
        ratings, _, movies = self.tables()
        has, genres = movies.genres.str.get_dummies("|"), self.fixed_domains
        for genre in (genre for genre in genres if genre not in has):
            raise InputError(
                f"data.genres: no movie is {genre!r}. {suggestion(genre, has.columns)}"
            )
        if len(genres) < 2:
            raise InputError("data.genres needs two genres or more, which become the domains.")
        only = has[genres].idxmax(axis=1).where(has[genres].sum(axis=1) == 1)
        movies["domain"] = pd.Categorical(only, genres)
        movies["decade"] = movies.title.str.extract(r"\((\d{3})\d\)$")[0] + "0s"
        rows = look_up(ratings.movie, movies.drop(columns="title"), "movies.dat")
        rows = rows.assign(user=ratings.user.array, label=1)
        return rows[rows.domain.notna()].reset_index(drop=True)
