"""Reading the preset of a figure or a table, laid over the spec of some data."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from sdsp.config import Settings
from sdsp.config.trial import TrialConfig
from sdsp.errors import InputError, suggestion
from sdsp.plans.paper.exhibits import EXHIBIT_CLASSES
from sdsp.plans.paper.exhibits.base import Change, Exhibit
from sdsp.plans.paper.variants import RATE, Variant, reproduce_config
from sdsp.protocols.method import Method
from sdsp.protocols.task import task_of
from sdsp.spec.documents import find_spec, presets, read_spec
from sdsp.spec.judged_method import with_judged_method
from sdsp.spec.keys import (
    PLUGINS,
    TRIAL_SECTIONS,
    MsdcrExhibit,
    ReproduceConfig,
    SdspExhibit,
    all_keys,
    extras_turned_off,
    keys_for_checking,
)
from sdsp.spec.loading import (
    Overrides,
    SpecSource,
    as_mapping,
    check_pairing,
    plain_values,
    read_entries,
    warn_of_unused,
)
from sdsp.spec.spec import Spec

_GROUPS = {"all": get_args(SdspExhibit), "msdcr": get_args(MsdcrExhibit)}  # the cheapest first
_QUICK: Settings = {
    "reproduce.seeds": 2,
    "reproduce.rates": [],
    "training.max_epochs": 3,
    "selection.warmup": 1,
    "selection.interval": 1,
}
_PAPERS_STOPPING: Settings = {"training.objective": "auc", "training.checkpoint": "overall"}
_KEYS_OF_A_MODEL = (*TRIAL_SECTIONS, "reproduce.seeds")
_SET_BY_PRESETS = {"selection.method", "selection.mask", "selection.routes", "training.domains"}
_NOT_VARIED = ("model.backbone", "selection.method", "training.domains", "training.seed")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExhibitSpec:
    name: str
    spec: Spec  # the keys that its models have in common
    models: dict[str, Spec]

    @property
    def config(self) -> ReproduceConfig:
        return reproduce_config(self.spec)

    @property
    def exhibit_class(self) -> type[Exhibit]:
        return EXHIBIT_CLASSES[str(self.config.shows)]

    def variants(self, domains: list[str]) -> list[Variant]:
        """A model that is the same as an earlier one, as a control can be, is left out."""
        variants: list[Variant] = []
        seen: list[TrialConfig] = []
        for name, spec in self.models.items():
            if _has_too_few_experts(self.config.models[name], len(domains)):
                log.info("%s is left out: it has fewer experts than there are domains.", name)
            elif (config := spec.trial_config(domains)) not in seen:
                seen.append(config)
                changes = self.exhibit_class.changes(spec, domains)
                variants += [self._variant(name, change, domains) for change in changes]
        return variants

    def _variant(self, name: str, change: Change, domains: list[str]) -> Variant:
        spec, asked = self.models[name], reproduce_config(self.models[name])
        config = spec.trial_config(domains, change.keys)
        if not self.exhibit_class.trains:
            return Variant(name, config, seeds=[], candidates=[])
        seeds = [(config.training.seed + index) % 2**32 for index in range(asked.seeds)]
        tuned = change.keys if self.exhibit_class.tunes_each_variant else {}
        candidates = [spec.trial_config(domains, tuned | {RATE: rate}) for rate in asked.rates]
        point = change.keys if change.varied else {}
        return Variant(name, config, seeds, candidates, point, change.varied)


def _has_too_few_experts(model: Settings, domains: int) -> bool:
    experts, method = (
        model.get("model.experts"),
        Method.registry[model.get("selection.method", "none")],
    )
    return method.chooses and isinstance(experts, int) and experts < domains


def default_data(name: SpecSource) -> str:
    """Read without checks, since plug-ins that bring keys are not loaded yet."""
    source = _sources(name)[0]
    document = source if isinstance(source, Mapping) else read_spec(find_spec(source))
    nested = own if isinstance(own := document.get("reproduce"), Mapping) else {}
    shows = nested.get("shows", document.get("reproduce.shows"))
    return "msdcr-douban" if shows in _GROUPS["msdcr"] else "movielens"


def load_exhibits(
    name: SpecSource, data: SpecSource, overrides: Overrides, quick: bool
) -> list[ExhibitSpec]:
    """`name` is a preset, a copy of one, "all" or "msdcr"."""
    base, changed = read_entries(data, overrides)
    if base.get("reproduce.shows"):
        raise InputError(f"--spec takes the spec of some data, and {data} is a figure or a table.")
    for key in changed.keys() & _SET_BY_PRESETS:
        raise InputError(f"Each figure and table sets {key} itself, under reproduce.models.")
    base = with_judged_method(base, base, changed)
    if changed.get("data.source", base.get("data.source")) != base.get("data.source"):
        base = {k: v for k, v in base.items() if k not in ("reproduce.published", "model.numbers")}
    if RATE in changed:  # an override pins its key
        changed = {"reproduce.rates": []} | changed
    if quick or changed.get("reproduce.quick"):
        changed = _QUICK | changed | {"reproduce.quick": True}
    only = changed.pop("model.backbone", None)
    exhibits = [_exhibit(one, base, changed, only) for one in _sources(name)]
    wanted = [own for own in exhibits if own.models or not own.exhibit_class.needs_models]
    if only and not any(own.models for own in wanted):
        raise InputError(
            f"{name} has no model with the backbone {all_keys()['model.backbone'].check(only)}. "
            "Add one under reproduce.models, in a copy of the preset."
        )
    in_use = [spec.settings() for own in wanted for spec in (own.spec, *own.models.values())]
    used = [
        {k: v for k, v in s.items() if not k.startswith(("search.", "oracle."))} for s in in_use
    ]
    warn_of_unused({k: v for k, v in changed.items() if k not in _QUICK}, used)
    return wanted


def _without_recipe(spec: Settings) -> Settings:
    """A figure shows the paper's method, also on a spec from `init`. Overrides can add to it."""
    extras = set(extras_turned_off())
    dropped = extras | {"selection.gate"} if extras & spec.keys() else set()
    return {key: value for key, value in spec.items() if key not in dropped}


def _sources(name: SpecSource) -> list[SpecSource]:
    if isinstance(name, str) and name in _GROUPS:
        return [presets()[own] for own in _GROUPS[name]]
    if name in ("table5", "figure2"):
        raise InputError(f"{name} holds no result: it is the paper's settings or its diagram.")
    if isinstance(name, str) and name in EXHIBIT_CLASSES:
        return [presets()[name]]
    if isinstance(name, str | Path) and not Path(name).expanduser().is_file():
        hint = suggestion(str(name), [*EXHIBIT_CLASSES, *_GROUPS])
        raise InputError(f"{name} is not a figure or a table that sdsp reproduces. {hint}")
    return [name]


def _exhibit(
    source: SpecSource, base: Settings, changed: Settings, only: str | None
) -> ExhibitSpec:
    own, _ = read_entries(source)
    for key in (key for key in own if key.startswith("data.")):
        raise InputError(f"A figure or a table has no {key}. The spec of your data goes in --spec.")
    if not own.get("reproduce.shows"):
        raise InputError(f"{source} has no reproduce.shows. Start from a preset, such as figure3.")
    shows = all_keys()["reproduce.shows"].check(
        changed.get("reproduce.shows", own["reproduce.shows"])
    )
    if (task := EXHIBIT_CLASSES[shows].task) != task_of(base | changed).name:
        raise InputError(f"{shows} is for data.task={task}. Give such a spec as --spec.")
    base = {k: v for k, v in base.items() if k != "training.domains"}
    if EXHIBIT_CLASSES[shows].drops_recipe:
        base = _PAPERS_STOPPING | _without_recipe(base)
    written = base | own
    if own[PLUGINS]:
        raise InputError("Name plugins in the spec of the data, or as an override.")
    written[PLUGINS] = base[PLUGINS]
    given = plain_values(written | changed)
    models = {}
    for label, keys in given.get("reproduce.models", {}).items():
        model = _checked_model(label, keys)
        spec = Spec(_with_checked_grids(plain_values(written | model | changed)), {})
        check_pairing(spec.given["model.backbone"], model.get("selection.method", "none"))
        if only in (None, spec.given["model.backbone"]):
            models[label] = spec
    if not given.get("reproduce.models") and EXHIBIT_CLASSES[shows].needs_models:
        raise InputError(f"{shows} needs some reproduce.models.")
    name = Path(source).stem.lower() if isinstance(source, str | Path) else shows
    return ExhibitSpec(name, Spec(given, {}), models)


def _checked_model(label: str, keys: Settings) -> Settings:
    model = as_mapping(keys)
    for key in model:
        if not key.startswith(_KEYS_OF_A_MODEL) or key == "training.domains":
            raise InputError(f"reproduce.models: {label} cannot have a {key} of its own.")
    return model


def _with_checked_grids(given: Settings) -> Settings:
    keys, vary = keys_for_checking(given), {}
    for key, values in given.get("reproduce.vary", {}).items():
        as_mapping({key: None})  # names the nearest key, if this is none
        if key not in keys or not key.startswith(TRIAL_SECTIONS) or key in _NOT_VARIED:
            raise InputError(f"reproduce.vary: {key} cannot be varied.")
        vary[key] = list(map(keys[key].check, values))
    rates = list(dict.fromkeys(map(keys[RATE].check, given.get("reproduce.rates", []))))
    return given | {"reproduce.vary": vary, "reproduce.rates": rates}
