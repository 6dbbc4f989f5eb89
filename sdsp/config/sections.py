"""The `training.*` and `resources.*` settings."""

from dataclasses import dataclass
from typing import Literal

from sdsp.config.settings import extra, setting

CheckpointRule = Literal["auto", "overall", "per_domain"]
USUAL_EPOCHS = 40  # the limit where none is given, unless they are very short


@dataclass(frozen=True)
class TrainingConfig:
    learning_rate: float = setting(1e-3, gt=0)
    l2: float = setting(1e-5, ge=0)
    embedding_l2: float | None = extra(None, ge=0)
    averaging: float = extra(0.0, ge=0, le=0.5)
    id_dropout: float = extra(0.0, ge=0, le=0.9)
    grading: float = extra(0.0, ge=0, le=100)
    batch_size: int = setting(4096, ge=2, le=2**20)
    max_epochs: int | None = setting(None, ge=1)
    patience: float = setting(4.0, gt=0)
    patience_steps: int = setting(100, ge=0)
    validation_interval: float = setting(1.0, ge=0.001)
    objective: str = "auc_within_domains"
    checkpoint: CheckpointRule = "auto"
    seed: int = setting(1, ge=0, lt=2**32)
    domains: list[str] | None = extra(None)
    scale_to_subset: bool = extra(False)
    exact: bool = False


@dataclass(frozen=True)
class ResourcesConfig:
    cpus: int = setting(1, ge=1, le=1024)
    gpus: float | None = setting(None, ge=0, le=1)
    slots: int | None = setting(None, ge=1)
    stack: int = setting(1, ge=1, le=256)
    checkpoint_seconds: float = setting(60.0, ge=0)
