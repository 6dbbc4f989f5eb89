"""Click prediction, as the rest of sdsp sees it."""

from collections.abc import Mapping, Sequence

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset, DataSummary
from sdsp.models.backbone import Backbone
from sdsp.models.network import Network
from sdsp.models.scoring import shape_of
from sdsp.protocols.rival import Rival
from sdsp.protocols.task import RowBytes, Task
from sdsp.tasks.click.baselines import BASELINES
from sdsp.tasks.click.doubts import domain_doubts, doubts_about, setup_notes
from sdsp.tasks.click.freshness import fresher
from sdsp.tasks.click.metrics import WITHIN_DOMAINS, ClickMetric
from sdsp.tasks.click.model import ClickModel
from sdsp.tasks.click.preparation import ClickPreparation
from sdsp.tasks.click.training import ClickTraining
from sdsp.training.results import Outcome, Scores

# Of one row.
_BYTES_TO_SHUFFLE, _BYTES_TO_SCORE, _BYTES_FOR_HISTORY, _BYTES_TO_REPLAY = 16, 48, 80, 200


class Click(Task, name="click"):
    base_model, base_metric, main_metric = Backbone, ClickMetric, "auc"
    preparation_class, training_class, model_class = ClickPreparation, ClickTraining, ClickModel
    epochs_to_peak = 2.5  # as on MovieLens
    labels, chance, can_draft = (0, 1), 0.5, True
    lack_of_labels = "its test rows lack one of the labels"
    scarce_users = "have the rarer label"
    overall_rows = (("(within domains)", WITHIN_DOMAINS), ("(all rows)", "auc"))

    def new_network(self, config: TrialConfig, data: Dataset) -> Network:
        return Network(config, shape_of(data.encoder))

    def row_bytes(self, config: TrialConfig, data: Dataset) -> RowBytes:
        train, *held_out = (len(split.labels) for split in data.splits.values())
        drawn = _BYTES_TO_SHUFFLE + _BYTES_FOR_HISTORY * bool(config.model.cross_history)
        once, schema = max(held_out) * _BYTES_TO_SCORE, data.encoder.schema
        if schema.history:  # each process builds its own copy of the rows
            once += (train + sum(held_out)) * (4 * sum(schema.widths) + _BYTES_TO_REPLAY)
        return RowBytes(once, train * drawn)

    def variants(self, data: Dataset) -> Mapping[str, Rival]:
        return fresher(data)

    def domain_score(self, scores: Scores, metric: str, domain: int) -> float:
        value = scores.by_domain[metric][domain]
        return -(scores.by_domain["logloss"][domain] or 0) if value is None else value

    def baselines(self) -> Mapping[str, Rival]:
        return BASELINES

    def setup_notes(self, trainings: Sequence[Outcome], data: DataSummary) -> list[str]:
        return setup_notes(trainings, data)

    def doubts(self, outcome: Outcome, trained: list[str], data: DataSummary) -> list[str]:
        return doubts_about(outcome, trained, data)

    def domain_notes(self, outcome: Outcome, trained: list[str], data: DataSummary) -> list[str]:
        return domain_doubts(outcome, trained, data)
