"""What a task is: all that the rest of sdsp may ask about what a model is trained for."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from sdsp import config
from sdsp.plugins import Registry
from sdsp.protocols.metric import Metric
from sdsp.protocols.rival import Rival

if TYPE_CHECKING:
    from sdsp.config.trial import TrialConfig
    from sdsp.data.dataset import Dataset, DataSummary
    from sdsp.data.preparation import Preparation
    from sdsp.models.trainable import Trainable
    from sdsp.serving.model import Model
    from sdsp.training.results import Outcome, Scores
    from sdsp.training.task import TrainingTask

DEFAULT_TASK = "click"


class RowBytes(NamedTuple):
    """The memory that a trial's rows take beside the data itself."""

    scoring: int  # once in a process
    training: int  # for each training of a stack


class Task(ABC):
    registry: ClassVar[Registry[type["Task"]]] = Registry("sdsp.tasks", inside="task")
    name: ClassVar[str]

    # Its settings.
    defaults: ClassVar[Mapping[str, Any]] = {}  # where they differ from the keys' own
    limits: ClassVar[Mapping[str, list[Any]]] = {}  # for keys of which it takes only some values
    TrainingConfig: ClassVar[type[config.TrainingConfig]] = config.TrainingConfig

    # Its parts.
    base_model: ClassVar[Any]  # the class whose `registry` has what model.backbone can name
    base_metric: ClassVar[type[Metric]]  # likewise
    main_metric: ClassVar[str]  # what transfer is measured in
    preparation_class: ClassVar[type["Preparation"]]
    training_class: ClassVar[type["TrainingTask"]]
    model_class: ClassVar[type["Model"]]
    model_files: ClassVar[Sequence[str]] = ()  # what a saved model has beside weights and encoder

    # What it costs.
    work_per_row: ClassVar[int] = 1  # against a click's
    epochs_to_peak: ClassVar[float]  # typically, in units of the patience

    # How its results read.
    labels: ClassVar[Sequence[int]]  # a domain's score needs test rows of each
    lack_of_labels: ClassVar[str]  # why a domain has no score
    scarce_users: ClassVar[str]  # completes "Fewer than 20 test users ... in DOMAIN"
    overall_rows: ClassVar[Sequence[tuple[str, str]]]  # under a table of domains: name and metric
    chance: ClassVar[float | None] = None  # the main metric's value for guessing, if it is fixed
    can_draft: ClassVar[bool] = False  # whether `init` writes specs for it

    def __init_subclass__(cls, name: str) -> None:
        super().__init_subclass__()
        cls.name = name
        Task.registry.add(name, cls)

    @property
    def models(self) -> Registry[Any]:
        return self.base_model.registry  # type: ignore[no-any-return]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {name: metric() for name, metric in self.base_metric.registry.items()}

    @property
    def objectives(self) -> list[str]:
        return [name for name, metric in self.metrics.items() if metric.is_objective]

    @property
    def default_backbone(self) -> str:
        return str(self.defaults.get("model.backbone", "mmoe"))

    @property
    def default_method(self) -> str:
        return str(self.defaults.get("selection.method", "sdsp"))

    @property
    def label(self) -> str:
        return self.label_of(self.main_metric)

    def label_of(self, metric: str) -> str:
        return self.metrics[metric].label

    @property
    def table_metrics(self) -> list[str]:
        """Those that a table of domains shows beside the main one."""
        return [name for name, metric in self.metrics.items() if metric.in_tables]

    @abstractmethod
    def new_network(self, config: "TrialConfig", data: "Dataset") -> "Trainable":
        """Untrained, and on the CPU."""

    @abstractmethod
    def row_bytes(self, config: "TrialConfig", data: "Dataset") -> RowBytes: ...

    def variants(self, data: "Dataset") -> Mapping[str, "Rival"]:
        """Rivals that are the winner under other conditions."""
        return {}

    def domain_score(self, scores: "Scores", metric: str, domain: int) -> float:
        """What ranks trainings for one domain, even where the metric is undefined."""
        return scores.by_domain[metric][domain] or 0

    def baselines(self) -> Mapping[str, Rival]:
        """The simple models that a search's winner is compared with, by name."""
        return {}

    def setup_notes(self, trainings: Sequence["Outcome"], data: "DataSummary") -> list[str]:
        """Faults of the settings, which show in trainings on many subsets of the domains."""
        return []

    def doubts(self, outcome: "Outcome", trained: list[str], data: "DataSummary") -> list[str]:
        """Reasons not to believe a model's scores as a whole."""
        return []

    def domain_notes(
        self, outcome: "Outcome", trained: list[str], data: "DataSummary"
    ) -> list[str]:
        """About single domains, which a good whole can hide."""
        return []

    def __reduce__(self) -> tuple[Any, ...]:
        return task_of, ({"data.task": self.name},)


@cache
def _instance(kind: type[Task]) -> Task:
    return kind()


def tasks() -> dict[str, Task]:
    return {name: _instance(kind) for name, kind in Task.registry.items()}


def task_of(settings: Mapping[str, Any]) -> Task:
    """Of a spec. One whose data.task is not valid gets the default, until that key is checked."""
    return tasks().get(str(settings.get("data.task")), tasks()[DEFAULT_TASK])
