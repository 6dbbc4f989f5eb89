"""Ranking, as the rest of sdsp sees it."""

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.models.rankers import Ranker
from sdsp.protocols.task import RowBytes, Task
from sdsp.tasks.ranking.catalogue import CATALOGUE_FILE, Catalogue
from sdsp.tasks.ranking.metrics import FULL, RankMetric
from sdsp.tasks.ranking.model import RankingModel
from sdsp.tasks.ranking.preparation import RankingPreparation
from sdsp.tasks.ranking.scoring import make_ranker
from sdsp.tasks.ranking.training import RankingConfig, RankingTraining

_BYTES_FOR_A_PAIR = 200  # its places in the catalogue, and its share of the fixed negatives
_DEFAULTS = {
    "model.backbone": "msdcr",
    "selection.method": "none",
    "training.objective": "ndcg_at_10",
    "training.learning_rate": 0.02,
    "training.l2": 1e-6,
    "training.embedding_l2": 3e-5,
    "training.averaging": 0.2,
    "training.batch_size": 1024,
    "training.patience": 6.0,
    "training.checkpoint": "per_domain",
    "search.prune_after": 15.0,  # rankers that start slowly often end ahead
    "oracle.estimators": [],
    "oracle.folds": 0,
}
_LIMITS: dict[str, list[object]] = {
    "selection.method": ["none", "routed"],
    "training.grading": [0],
    "training.id_dropout": [0],
    "oracle.kind": ["data"],
    "oracle.subsets": ["auto", "all", "sampled", "pairs", "leave_one_out"],
    "oracle.estimators": [[]],
    "oracle.folds": [0],
}


class Ranking(Task, name="ranking"):
    defaults, limits, TrainingConfig = _DEFAULTS, _LIMITS, RankingConfig
    base_model, base_metric, main_metric = Ranker, RankMetric, "ndcg_at_10"
    preparation_class, training_class = RankingPreparation, RankingTraining
    model_class, model_files = RankingModel, (CATALOGUE_FILE,)
    work_per_row = 10  # with its negative and its share of a history
    epochs_to_peak = 6  # as on Douban
    labels, lack_of_labels, scarce_users = (1,), "it has no test rows", "are"
    overall_rows = (("(mean)", main_metric),)

    def label_of(self, metric: str) -> str:
        return "full " * metric.startswith(FULL) + super().label_of(metric.removeprefix(FULL))

    @property
    def table_metrics(self) -> list[str]:
        return [*super().table_metrics, FULL + self.main_metric]

    def new_network(self, config: TrialConfig, data: Dataset) -> Ranker:
        return make_ranker(config, Catalogue.of(data))

    def row_bytes(self, config: TrialConfig, data: Dataset) -> RowBytes:
        return RowBytes(0, sum(len(own.labels) for own in data.splits.values()) * _BYTES_FOR_A_PAIR)
