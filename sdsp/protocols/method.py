"""What a selection method is. Its fields are its `selection.*` settings."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np

from sdsp.config import Settings, setting
from sdsp.errors import InputError, suggestion
from sdsp.plugins import Registry

if TYPE_CHECKING:
    from sdsp.training.loop import Training, TrainingUpdate
    from sdsp.training.selector import Selector

GateForm = Literal["released", "paper", "logit"]


class Round(NamedTuple):
    """What a method knows when it chooses. The D domains are those that are trained on."""

    selected: np.ndarray  # [D, D]: whether the row's domain has been using the column's experts
    rewards: Sequence[float | None]  # each domain's validation objective; None for a tiny one
    quotas: Sequence[int]  # each domain's rows in a batch, which follow its size
    random: np.random.Generator  # seeded, and kept in checkpoints


@dataclass(frozen=True)
class Method:
    """As it stands here, every domain learns from all."""

    registry: ClassVar[Registry[type["Method"]]] = Registry("sdsp.selection.methods")
    masks: ClassVar[bool] = False  # it needs a backbone whose experts can be masked
    chooses: ClassVar[bool] = False  # it changes the mask as it trains
    routes_domains: ClassVar[bool] = False  # some domains may get a model of their own
    learns: ClassVar[bool] = False  # it finds the sets itself, so an oracle can judge them
    trainings_at_once: ClassVar[int] = 1  # that it holds in memory
    # Whether trainings can be stacked, and the keys in which those may then differ.
    stackable: ClassVar[bool] = False
    free_keys: ClassVar[Sequence[str]] = ()

    def __init_subclass__(cls, name: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.stackable = vars(cls).get("stackable", False)  # each has to say so again
        if name:
            Method.registry.add(name, cls)

    @property
    def gate_form(self) -> GateForm:
        return "logit"

    @property
    def rounds(self) -> tuple[float, float] | None:
        """The epoch of its first choice, and the epochs between two."""
        return None

    @property
    def given_sets(self) -> dict[str, list[str]] | None:
        """For a method that is told whom some domains learn from."""
        return None

    @property
    def can_learn_sparingly(self) -> bool:
        """Whether what it learns beside the network may skip batches to save time."""
        return False

    def defining_class(self) -> type:
        """If this comes from a plug-in, its source is part of the trial's name."""
        return type(self)

    def checked(self, domains: list[str], trained: list[str]) -> Settings:
        """Any settings that it spells one way or overrules, once the domains are known."""
        return {}

    def expected_trainings(self, domains: int) -> float:
        """Its time, in trainings on all domains."""
        return 1

    def first_mask(self, domains: list[str]) -> np.ndarray:
        return np.ones((len(domains), len(domains)), bool)

    def selector(
        self, quotas: Sequence[int], signed: bool, random: np.random.Generator
    ) -> "Selector | None":
        """For a method that watches the batches, or keeps state. It then chooses in its place."""
        return None

    def choose(self, known: Round) -> np.ndarray:
        """[D, D]: whose experts each row's domain may use until the next round."""
        return known.selected

    def run(self, training: "Training") -> Generator["TrainingUpdate"]:
        return training.run()


@dataclass(frozen=True)
class MaskingMethod(Method):
    masks = True
    gate: GateForm = "released"

    @property
    def gate_form(self) -> GateForm:
        return self.gate


@dataclass(frozen=True)
class ChoosingMethod(MaskingMethod):
    """Chooses each domain's experts anew at every round."""

    chooses = learns = True
    free_keys: ClassVar[Sequence[str]] = ("warmup", "interval")
    warmup: float = setting(5.0, ge=0)
    interval: float = setting(2.0, ge=0.001)

    @property
    def rounds(self) -> tuple[float, float]:
        return self.warmup, self.interval


def in_order(key: str, names: list[str], domains: list[str]) -> list[str]:
    """The names that a key gives, in the data's order."""
    for name in names:
        if name not in domains:
            raise InputError(f"{key}: there is no domain {name!r}. {suggestion(name, domains)}")
    return [domain for domain in domains if domain in names]
