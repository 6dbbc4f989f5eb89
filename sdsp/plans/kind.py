"""What a kind of plan is: all that shared code may ask about a plan in the ledger.

Each kind is a package beside this module, with a subclass of `Kind` in its `kind.py`. Scoring
opens plans too, and must not wait for SciPy, Optuna or matplotlib. So a subclass imports its result
and its layout inside the methods that return them.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from pydantic_core import to_jsonable_python

from sdsp.config import section
from sdsp.errors import InputError
from sdsp.ledger.migrations import FORMER_DEFAULTS, spelled_out
from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.layout import Layout
from sdsp.plans.result import PlanResult
from sdsp.plugins import Registry
from sdsp.spec.spec import Spec


class TrialName(NamedTuple):
    """How progress lines and MLflow call a trial."""

    name: str
    tags: dict[str, str]


class Kind(ABC):
    registry: ClassVar[Registry[type["Kind"]]] = Registry("sdsp.plans", inside="kind")
    name: ClassVar[str]  # as it is stored
    model_priority: ClassVar[int] = 0  # the highest scores by default; 0 if it keeps no model
    in_report: ClassVar[bool] = True  # whether a folder's report has it without being asked
    fixed_keys: ClassVar[tuple[str, ...]] = ()  # of its own section, that no relaunch may change
    has_cheap_summary: ClassVar[bool] = False  # cheap enough to rewrite while trials train
    sorted_by: ClassVar[str | None] = None  # the tag that orders its trials; else the best first

    def __init_subclass__(cls, name: str) -> None:
        super().__init_subclass__()
        cls.name = name
        Kind.registry.add(name, cls)

    def __init__(self, plan: PlanRecord) -> None:
        self.plan = plan

    @abstractmethod
    def result_class(self) -> type[PlanResult]: ...

    @abstractmethod
    def layout_class(self) -> type[Layout[Any]]: ...

    @abstractmethod
    def name_of(self, trial: Trial) -> TrialName: ...

    @abstractmethod
    def columns(self, domain_keys: list[str]) -> list[str]:
        """Of MLflow's table of its trials, such as "tags.seed". It is sorted by the first."""

    @abstractmethod
    def satisfies(self, spec: Spec, trials: list[Trial]) -> bool:
        """Whether this outdated plan has every trial that a launch of the spec asks for."""

    def model_trial(self, trials: list[Trial]) -> Trial | None:
        """The complete trial whose model it scores with."""
        return None

    def has_selection_figure(self, trial: Trial) -> bool:
        """Whether the trial's masks and distances are worth a figure in MLflow."""
        return False

    def former_spec(self, spec: Spec, domains: list[str]) -> Spec:
        """As the release that wrote this outdated plan would have recorded it."""
        exact = {"training.exact": spelled_out(self.plan.settings)["training.exact"]}
        return replace(spec, given=FORMER_DEFAULTS | exact | spec.given)

    def continuation(self, spec: Spec, trials: list[Trial]) -> tuple[Spec, str] | None:
        """A spec that takes up this outdated plan's work, and what it does, for a message."""
        return None

    def _asks_for_more(self, spec: Spec) -> bool:
        """By the keys of the kind's own section. Fewer seeds or another budget ask for nothing."""
        asked = to_jsonable_python(section(spec.settings(), self.name))
        had = section(self.plan.settings, self.name)
        return any(
            asked[key] > had[key] if key == "seeds" else asked[key] != had[key]
            for key in asked.keys() & had.keys() - {"budget"}
        )


def kind_of(plan: PlanRecord) -> Kind:
    if plan.kind not in Kind.registry:
        raise InputError(f"The plan {plan.name!r} was written by a newer sdsp. Upgrade to open it.")
    return Kind.registry[plan.kind](plan)
