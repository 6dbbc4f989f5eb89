"""Every key a spec can hold, with its type, limits and default."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from sdsp.config import ResourcesConfig, Settings, setting
from sdsp.config.settings import defaults_of
from sdsp.data.loading import SOURCES
from sdsp.errors import InputError, suggestion
from sdsp.models import MaskableConfig
from sdsp.plugins import check_dataclass, is_ours
from sdsp.protocols.method import Method
from sdsp.protocols.task import task_of, tasks
from sdsp.spec.space import BRANCHING_KEYS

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
Subsets = Literal["auto", "all", "joint", "sampled", "pairs", "leave_one_out", "estimated"]


@dataclass(frozen=True)
class SearchConfig:
    trials: int = setting(24, ge=1, le=100_000)
    seed: int = setting(1, ge=0, lt=2**32)
    random_trials: int = setting(8, ge=1)
    prune: bool = True
    prune_after: float = setting(3.0, ge=0)
    finalists: int = setting(3, ge=0, le=100)
    finalist_seeds: int = setting(3, ge=2, le=100)
    baselines: bool = True


@dataclass(frozen=True)
class OracleConfig:
    kind: Literal["data", "mask"] = "data"
    subsets: Subsets = "auto"
    folds: int = setting(5, ge=0, le=100)
    seeds: int = setting(5, ge=1, le=1000)
    max_seeds: int | None = setting(None, ge=1, le=1000)
    regret: bool | None = None
    samples: int = setting(1, ge=1, le=1000)
    budget: int | None = setting(None, ge=1, le=100_000)
    margin: float = setting(0.001, ge=0, le=0.5)
    sharing_margin: float = setting(0.005, ge=0, le=0.5)
    false_discovery_rate: float = setting(0.05, gt=0, le=0.5)
    estimators: list[Literal["swaps", "branches"]] = field(default_factory=lambda: ["swaps"])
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
    is_extra: bool = False
    task: str | None = None  # the only one that reads it
    namesakes: tuple["Key", ...] = ()  # of the other backbones or methods that a value must suit

    @property
    def is_text(self) -> bool:
        marks = ("data.decimal", "data.thousands", "data.quote_mark")
        return self.kind in (str, str | None) or self.name in marks

    def check(self, value: Any) -> Any:
        """The value in its own type, or an error that names this key."""
        for other in self.namesakes:
            other.check(value)
        if self.is_text and isinstance(value, Path | date):
            value = str(value)
        if get_origin(self.kind) is Literal and value not in get_args(self.kind):
            hint = suggestion(str(value), get_args(self.kind))
            hint += " One of your own needs plugins=FILE.py." * (self.name in BRANCHING_KEYS)
            raise InputError(f"{self.name}: {value!r} is not an option. {hint}")
        if self.kind not in (bool, bool | None) and any(isinstance(v, bool) for v in _items(value)):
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
    check_dataclass(config)
    kinds, defaults = get_type_hints(config), defaults_of(config)
    keys = [
        Key(
            f"{section}.{own.name}",
            kinds[own.name],
            defaults[own.name],
            own.metadata.get("limits", {}),
            own.metadata.get("extra", False),
            own.metadata.get("task"),
        )
        for own in fields(config)
    ]
    return {key.name: key for key in keys}


def _one_of(name: str, options: Iterable[str], default: str | None) -> dict[str, Key]:
    return {name: Key(name, Literal.__getitem__(tuple(options)), default, {})}


def _options() -> dict[str, list[tuple[str, Any]]]:
    """For each branching key, its values and the dataclass of each one's own keys."""
    models = (named for task in tasks().values() for named in task.models.items())
    return {
        "model.backbone": [(name, model.Config) for name, model in models],
        "selection.method": [*Method.registry.items()],
    }


def _keys_for(
    sources: Iterable[str], models: Iterable[Any], methods: Iterable[Any], trainings: Iterable[Any]
) -> dict[str, Key]:
    usual, options = task_of({}), _options()
    keys = _one_of("data.source", SOURCES, None)
    for source in sources:
        keys |= _keys_of("data", SOURCES[source])
    keys["data.task"] = replace(keys["data.task"], kind=Literal.__getitem__(tuple(tasks())))
    for name, chosen, default in (
        ("model.backbone", models, usual.default_backbone),
        ("selection.method", methods, usual.default_method),
    ):
        keys |= _one_of(name, dict(options[name]), default)
        for declared in chosen:
            keys |= _keys_of(name.partition(".")[0], declared)
    for training in trainings:
        keys |= _keys_of("training", training)
    objectives = (name for task in tasks().values() for name in task.objectives)
    return (
        keys
        | _one_of("training.objective", objectives, keys["training.objective"].default)
        | _keys_of("search", SearchConfig)
        | _keys_of("oracle", OracleConfig)
        | _keys_of("reproduce", ReproduceConfig)
        | _keys_of("resources", ResourcesConfig)
        | {PLUGINS: Key(PLUGINS, list[str], [], {})}
    )


def is_maskable(backbone: str) -> bool:
    declared = dict(_options()["model.backbone"]).get(backbone, object)
    return issubclass(declared, MaskableConfig)


def all_keys() -> dict[str, Key]:
    """Of two keys with one name, this has sdsp's and not a plug-in's, and the default task's."""
    models, methods = (
        sorted((declared for _, declared in reversed(own)), key=is_ours)
        for own in _options().values()
    )
    return _keys_for(SOURCES, models, methods, (own.TrainingConfig for own in tasks().values()))


def keys_for_checking(entries: Settings) -> dict[str, Key]:
    """All keys, with the limits of the backbones and methods that these entries choose."""
    keys, plain = all_keys(), task_of(entries).defaults
    for branching, options in _options().items():
        searched = entries.get(f"search.space.{branching}")
        names = [
            entries.get(branching, plain.get(branching, keys[branching].default)),
            *(searched if isinstance(searched, list | tuple) else ()),
        ]
        section = branching.partition(".")[0]
        each = [_keys_of(section, declared) for name, declared in options if name in names]
        for name in {name for own in each for name in own}:
            first, *others = (own[name] for own in each if name in own)
            keys[name] = replace(first, namesakes=tuple(others))
    return keys


def extras_turned_off() -> Settings:
    """The options that are off unless a spec turns them on."""
    return {name: key.default for name, key in all_keys().items() if key.is_extra}


def keys_in_use(settings: Settings) -> dict[str, Key]:
    """The keys that the chosen task, data source, backbone and selection method read."""
    task, method = task_of(settings), Method.registry[settings["selection.method"]]
    model = task.models[settings["model.backbone"]].Config
    keys = _keys_for([settings["data.source"]], [model], [method], [task.TrainingConfig])
    return {name: key for name, key in keys.items() if key.task in (None, task.name)}


def who_reads(key: str) -> str | None:
    """A setting under which the key is in use, if it is one method's or one task's."""
    options = _options()["selection.method"]
    methods = [name for name, declared in options if key in _keys_of("selection", declared)]
    if methods:
        usual = task_of({}).default_method
        return f"selection.method={usual if usual in methods else methods[0]}"
    task = all_keys()[key].task
    return task and f"data.task={task}"
