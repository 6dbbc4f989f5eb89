"""What a backbone is.

Shapes: B rows, n input features, H hidden features, E experts. Inputs and mixes are [features,
rows], because sums and softmaxes over a few experts vectorise only when the long axis is last.
Deep backbones, where products and norms take the time, turn them round with `Rows`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from torch import Tensor, nn

from sdsp.config import extra, setting
from sdsp.errors import InputError
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.plugins import Registry, check_dataclass


@dataclass(frozen=True)
class ModelConfig:
    """A subclass's fields are that backbone's `model.*` settings."""

    embedding_width: int = setting(16, ge=1, le=1024)
    layer_scale: float = extra(1.0, ge=0.125, le=16)
    cross_fields: list[str] | None = extra(None)
    cross_history: int = extra(0, ge=0, le=256)

    def scaled(self, *widths: int) -> list[int]:
        """Of hidden layers."""
        return [max(1, round(width * self.layer_scale)) for width in widths]


@dataclass(frozen=True)
class MaskableConfig(ModelConfig):
    """For backbones that mix experts which domains can own, and so work with selection."""

    experts: int | list[int] | None = None  # a total, a count per domain, or one each
    most_experts: int | None = extra(None, ge=1, le=1024)  # limits one each, where none are masked


@dataclass(frozen=True)
class NumbersConfig(ModelConfig):
    """For backbones to which the paper does not give MovieLens's one numeric feature, age."""

    numbers: bool = True

    def width_read(self, inputs: Width) -> int:
        return inputs if self.numbers else inputs.embeddings


class Output(NamedTuple):
    logits: Tensor  # [B]
    hidden: Sequence[Tensor] = ()  # if maskable, the gated mix [H, B_d] of each domain present


class Backbone(nn.Module, ABC):
    registry: ClassVar[Registry[type["Backbone"]]] = Registry("sdsp.models")
    Config: ClassVar[type[ModelConfig]] = ModelConfig
    signed_mix: ClassVar[bool] = False  # whether `Output.hidden` can be negative
    # How it trains in bfloat16, if that is faster and as good: under autocast, or by its own casts.
    low_precision: ClassVar[Literal["autocast", "own"] | None] = None
    # Whether it draws nothing at random, keeps no statistics and uses only `mask.weights`.
    # A subclass has to say so again.
    stackable: ClassVar[bool] = False
    unaveraged: ClassVar[Sequence[str]] = ()  # weights that averaging takes as they now are

    def __init_subclass__(cls, name: str) -> None:
        super().__init_subclass__()
        check_dataclass(cls.Config)
        Backbone.registry.add(name, cls)

    def __init__(self, config: Any, inputs: Width, mask: DomainMask) -> None:
        super().__init__()
        self.mask = mask

    @abstractmethod
    def forward(self, inputs: Inputs) -> Output:
        """Score the rows of the domains present, in the order given."""


def experts_per_domain(experts: int | Sequence[int] | None, domains: int) -> list[int]:
    """A total is spread evenly, with the remainder going to the first domains."""
    if experts is None:
        return [1] * domains
    if isinstance(experts, int):
        return [experts // domains + (d < experts % domains) for d in range(domains)]
    if len(experts) != domains:
        raise InputError(f"model.experts lists {len(experts)} counts for {domains} domains.")
    return list(experts)
