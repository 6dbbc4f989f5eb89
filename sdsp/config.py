"""The settings of one training.

These are plain dataclasses, so that training needs no validation library. `sdsp.spec` checks
values against the types and limits declared here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

T = TypeVar("T")
Settings = dict[str, Any]
"""Dotted keys and their values, such as {"training.seed": 1}."""

Method = Literal["sdsp", "average", "custom", "random", "fixed", "shield", "routed", "none"]
Estimator = Literal["branches", "lookahead", "gradient_cosine", "order_free_prototypes"]
TaskName = Literal["click", "ranking"]
CheckpointRule = Literal["auto", "overall", "per_domain"]
GateForm = Literal["released", "paper", "logit"]

_PROTOTYPES: tuple[Method, ...] = ("sdsp",)
_BANDIT: tuple[Method, ...] = ("sdsp", "average", "custom")
CHOOSING: tuple[Method, ...] = (*_BANDIT, "random")
MASKING: tuple[Method, ...] = (*CHOOSING, "fixed")
ROUTING: tuple[Method, ...] = ("shield", "routed")
LEARNING: tuple[Method, ...] = (*CHOOSING, "shield")  # an oracle judges what these choose
USUAL_EPOCHS = 40  # the limit where none is given, unless they are very short
ESTIMATOR = "estimator"  # in a trial's config, and in no spec: it estimates transfer, by this


def setting(
    default: T,
    *,
    methods: tuple[Method, ...] | None = None,
    task: TaskName | None = None,
    **limits: float,
) -> T:
    """A field with bounds (gt, ge, lt, le) that only the given task and selection methods read."""
    return field(default=default, metadata={"limits": limits, "methods": methods, "task": task})


def extra(default: T, **limits: float) -> T:
    """A setting that its default turns off. It then takes no part in a trial's name."""
    return field(default=default, metadata={"limits": limits, "extra": True})


def section(settings: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The settings under one prefix, without it."""
    prefix = f"{name}."
    return {k.removeprefix(prefix): v for k, v in settings.items() if k.startswith(prefix)}


@dataclass(frozen=True)
class SelectionConfig:
    method: Method = "sdsp"
    gamma: float = setting(1e-4, methods=_PROTOTYPES, ge=0)
    prototypes: int = setting(10, methods=_PROTOTYPES, ge=1, le=1024)
    detach: bool = setting(True, methods=_PROTOTYPES)
    measure: str | None = setting(None, methods=("custom",))
    distance_batches: int = setting(10, methods=_BANDIT, ge=1, le=1000)
    epsilon: float = setting(1.0, methods=_BANDIT, ge=0, le=1)
    epsilon_decay: float = setting(0.9, methods=_BANDIT, ge=0, le=1)
    epsilon_floor: float = setting(0.1, methods=_BANDIT, ge=0, le=1)
    gate: GateForm = setting("released", methods=MASKING)
    warmup: float = setting(5.0, methods=CHOOSING, ge=0)
    interval: float = setting(2.0, methods=CHOOSING, ge=0.001)
    mask: dict[str, list[str]] | None = setting(None, methods=("fixed",))
    max_models: int = setting(4, methods=("shield",), ge=1, le=64)
    routes: dict[str, list[str]] | None = setting(None, methods=("routed",))


@dataclass(frozen=True)
class TrainingConfig:
    learning_rate: float = setting(1e-3, gt=0)
    l2: float = setting(1e-5, ge=0)
    embedding_l2: float | None = extra(None, ge=0)
    averaging: float = extra(0.0, ge=0, le=0.5)
    grading: float = extra(0.0, ge=0, le=100)
    batch_size: int = setting(4096, ge=2, le=2**20)
    max_epochs: int | None = setting(None, ge=1)
    patience: float = setting(4.0, gt=0)
    patience_steps: int = setting(100, ge=0)
    validation_interval: float = setting(1.0, ge=0.001)
    objective: Literal["auc_within_domains", "auc", "gauc", "ndcg_at_10"] = "auc_within_domains"
    checkpoint: CheckpointRule = "auto"
    seed: int = setting(1, ge=0, lt=2**32)
    domains: list[str] | None = None
    exact: bool = False
    group_size: int = setting(32, task="ranking", ge=1, le=4096)
    catalogue_users: int = setting(500, task="ranking", ge=0)


@dataclass(frozen=True)
class ResourcesConfig:
    cpus: int = setting(1, ge=1, le=1024)
    gpus: float | None = setting(None, ge=0, le=1)
    slots: int | None = setting(None, ge=1)
    stack: int = setting(1, ge=1, le=256)
    checkpoint_seconds: float = setting(60.0, ge=0)
