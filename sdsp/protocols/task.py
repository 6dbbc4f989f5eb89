"""What a model can be trained for, and the metric that says how well it does."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sdsp.config import Settings, TaskName


class Task(NamedTuple):
    name: TaskName
    metric: str  # what transfer is measured in
    objectives: tuple[str, ...]
    defaults: Settings  # where they differ from the keys' own

    @property
    def label(self) -> str:
        return label_of(self.metric)


WITHIN_DOMAINS = "auc_within_domains"
CLICK = Task("click", "auc", (WITHIN_DOMAINS, "auc", "gauc"), {})
RANKING = Task(
    "ranking",
    "ndcg_at_10",
    ("ndcg_at_10",),
    {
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
    },
)


def task_of(settings: Mapping[str, Any]) -> Task:
    """Of a spec, or of a trial's config, which has no `data` section."""
    if "data.source" in settings:
        return RANKING if settings.get("data.task") == RANKING.name else CLICK
    return RANKING if settings.get("training.objective") in RANKING.objectives else CLICK


def objective_of(config: Mapping[str, Any]) -> str:
    """Of a trial or a plan. A stored one that names none had the pooled AUC."""
    return str(config.get("training.objective", "auc"))


def headline_of(config: Mapping[str, Any]) -> str:
    """The metric that a result leads with."""
    objective = objective_of(config)
    return WITHIN_DOMAINS if objective == "gauc" else objective


def in_one_domain(metric: str) -> str:
    return "auc" if metric == WITHIN_DOMAINS else metric


def label_of(metric: str) -> str:
    """As people write it: full_ndcg_at_10 is "full NDCG@10"."""
    words = {"logloss": "log loss", WITHIN_DOMAINS: "AUC within domains"}
    return words.get(metric) or metric.upper().replace("_AT_", "@").replace("FULL_", "full ")
