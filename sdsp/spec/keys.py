"""Every key a spec can hold, with its type, limits and default."""

from collections.abc import Iterable
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from sdsp.config import (
    Estimator,
    ResourcesConfig,
    SelectionConfig,
    Settings,
    TrainingConfig,
    setting,
)
from sdsp.data.loading import SOURCES
from sdsp.errors import InputError, suggestion
from sdsp.models import MaskableConfig, ModelConfig, backbones, model_of
from sdsp.models.rankers import RANKERS
from sdsp.plugins import is_ours
from sdsp.protocols.task import task_of

TRIAL_SECTIONS = ("model.", "selection.", "training.")
PLUGINS = "plugins"
SdspExhibit = Literal[
    "table1",
    "table6",
    "table4",
    "figure3",
    "figure4",
    "figure6",
    "table3",
    "figure5",
    "table2",
    "figure1",
]
MsdcrExhibit = Literal["msdcr-comparison", "msdcr-ablation", "msdcr-sizes"]
Exhibit = Literal[SdspExhibit, MsdcrExhibit]
Subsets = Literal["all", "joint", "sampled", "pairs", "leave_one_out", "estimated"]


@dataclass(frozen=True)
class SearchConfig:
    trials: int = setting(24, ge=1, le=100_000)
    seed: int = setting(1, ge=0, lt=2**32)
    random_trials: int = setting(8, ge=1)
    prune: bool = True
    prune_after: float = setting(3.0, ge=0)
    finalists: int = setting(3, ge=0, le=100)
    finalist_seeds: int = setting(3, ge=2, le=100)


@dataclass(frozen=True)
class OracleConfig:
    kind: Literal["data", "mask"] = "data"
    subsets: Subsets = "all"
    seeds: int = setting(5, ge=1, le=1000)
    samples: int = setting(1, ge=1, le=1000)
    budget: int = setting(1000, ge=1, le=100_000)
    margin: float = setting(0.001, ge=0, le=0.5)
    false_discovery_rate: float = setting(0.05, gt=0, le=0.5)
    estimators: list[Estimator] = field(default_factory=lambda: list(get_args(Estimator)))
    max_models: int = setting(4, ge=1, le=64)


@dataclass(frozen=True)
class ReproduceConfig:
    shows: Exhibit | None = None
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    vary: dict[str, list[Any]] = field(default_factory=dict)
    rates: list[float] = field(default_factory=list)
    seeds: int = setting(5, ge=1, le=1000)
    quick: bool = False
    published: Literal["movielens", "amazon", "douban"] | None = None
    budget: int = setting(2000, ge=1, le=100_000)


@dataclass(frozen=True)
class Key:
    name: str
    kind: Any
    default: Any
    limits: dict[str, float]
    methods: tuple[str, ...] | None = None
    is_extra: bool = False
    task: str | None = None  # the only one that reads it
    namesakes: tuple["Key", ...] = ()  # of the other backbones that a value must suit

    @property
    def is_text(self) -> bool:
        return self.kind in (str, str | None) or self.name in ("data.decimal", "data.thousands")

    def check(self, value: Any) -> Any:
        """The value in its own type, or an error that names this key."""
        for other in self.namesakes:
            other.check(value)
        if self.is_text and isinstance(value, Path):
            value = str(value)
        if get_origin(self.kind) is Literal and value not in get_args(self.kind):
            hint = suggestion(str(value), get_args(self.kind))
            hint += " One of your own needs plugins=FILE.py." * (self.name == "model.backbone")
            raise InputError(f"{self.name}: {value!r} is not an option. {hint}")
        if self.kind is not bool and any(isinstance(v, bool) for v in _items(value)):
            raise InputError(f"{self.name}: {value!r} is not valid: this is not a true/false key.")
        try:
            return _adapter(self.kind, tuple(self.limits.items())).validate_python(value)
        except ValidationError as error:
            first = error.errors()[0]
            place = "".join(f".{part}" for part in first["loc"]) if isinstance(value, dict) else ""
            shown = "" if place else f"{value!r} is not valid: "
            advice = " Write it in brackets, as [a,b] or []." * (first["type"] == "list_type")
            message = f"{self.name}{place}: {shown}{first['msg'].lower()}.{advice}"
            raise InputError(message) from None


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@cache
def _adapter(kind: Any, limits: tuple[tuple[str, Any], ...]) -> TypeAdapter[Any]:
    strictness = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
    return TypeAdapter(Annotated[kind, Field(**dict(limits))], config=strictness)


@cache
def _keys_of(section: str, config: Any) -> dict[str, Key]:
    kinds = get_type_hints(config)
    keys = [
        Key(
            f"{section}.{own.name}",
            kinds[own.name],
            own.default if own.default_factory is MISSING else own.default_factory(),
            own.metadata.get("limits", {}),
            own.metadata.get("methods"),
            own.metadata.get("extra", False),
            own.metadata.get("task"),
        )
        for own in fields(config)
    ]
    return {key.name: key for key in keys}


def _keys_for(sources: Iterable[str], models: Iterable[Any]) -> dict[str, Key]:
    known = backbones() | RANKERS
    keys = {"data.source": Key("data.source", Literal.__getitem__(tuple(SOURCES)), None, {})}
    for source in sources:
        keys |= _keys_of("data", SOURCES[source])
    keys["model.backbone"] = Key("model.backbone", Literal.__getitem__(tuple(known)), "mmoe", {})
    for model in models:
        keys |= _keys_of("model", model.Config)
    return (
        keys
        | _keys_of("selection", SelectionConfig)
        | _keys_of("training", TrainingConfig)
        | _keys_of("search", SearchConfig)
        | _keys_of("oracle", OracleConfig)
        | _keys_of("reproduce", ReproduceConfig)
        | _keys_of("resources", ResourcesConfig)
        | {PLUGINS: Key(PLUGINS, list[str], [], {})}
    )


def is_maskable(backbone: str) -> bool:
    return backbone in backbones() and issubclass(backbones()[backbone].Config, MaskableConfig)


def all_keys() -> dict[str, Key]:
    """Where a plug-in has a key of the same name as a built-in model's, this has the latter."""
    models = [*RANKERS.values(), *backbones().values()]
    return _keys_for(SOURCES, [*models, *filter(is_ours, models)])


def keys_for_checking(entries: Settings) -> dict[str, Key]:
    """All keys, with the limits of the backbones that these entries choose or search."""
    keys, known = all_keys(), dict[str, Any](backbones() | RANKERS)
    plain = task_of(entries).defaults.get("model.backbone", keys["model.backbone"].default)
    searched = entries.get("search.space.model.backbone")
    names = [
        entries.get("model.backbone", plain),
        *(searched if isinstance(searched, list | tuple) else ()),
    ]
    each = [_keys_of("model", model.Config) for name, model in known.items() if name in names]
    for name in {name for own in each for name in own}:
        first, *others = (own[name] for own in each if name in own)
        keys[name] = replace(first, namesakes=tuple(others))
    return keys


def extras_turned_off() -> Settings:
    """What a trial's config means by not naming these keys."""
    keys = _keys_of("model", ModelConfig) | _keys_of("training", TrainingConfig)
    return {name: key.default for name, key in keys.items() if key.is_extra}


def keys_in_use(settings: Settings) -> dict[str, Key]:
    """The keys that the chosen task, data source, backbone and selection method read."""
    keys = _keys_for([settings["data.source"]], [model_of(settings)])
    method, task = settings["selection.method"], task_of(settings).name
    return {
        name: key
        for name, key in keys.items()
        if key.task in (None, task) and (not key.methods or method in key.methods)
    }
