"""The models of the ranking task."""

from sdsp.models.rankers.baselines import CoNet, Ncf, Popularity
from sdsp.models.rankers.msdcr import Msdcr
from sdsp.models.rankers.ranker import Ranker

RANKERS: dict[str, type[Ranker]] = {
    "msdcr": Msdcr,
    "ncf": Ncf,
    "conet": CoNet,
    "popularity": Popularity,
}
