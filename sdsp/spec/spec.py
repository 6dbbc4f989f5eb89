"""A checked spec, and the trial configs that follow from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

from sdsp.config import MASKING, ROUTING, ResourcesConfig, Settings, section
from sdsp.data.loading import source_of
from sdsp.errors import InputError, suggestion
from sdsp.models import model_of
from sdsp.models.backbone import experts_per_domain
from sdsp.plugins import BACKBONE_HASH, MEASURE_HASH, Plugin, plugin_of
from sdsp.protocols.task import task_of
from sdsp.selection.distances import Measure
from sdsp.spec.keys import (
    TRIAL_SECTIONS,
    OracleConfig,
    SearchConfig,
    extras_turned_off,
    is_maskable,
    keys_in_use,
)
from sdsp.spec.space import BRANCHING_KEYS, Space

MAX_EXPERTS = 1024


@dataclass(frozen=True)
class Spec:
    given: Settings  # always has data.source, model.backbone and selection.method
    space: Space

    @property
    def search(self) -> SearchConfig:
        return SearchConfig(**section(self.given, "search"))

    @property
    def oracle(self) -> OracleConfig:
        return OracleConfig(**section(self.given, "oracle"))

    @property
    def resources(self) -> ResourcesConfig:
        return ResourcesConfig(**section(self.given, "resources"))

    def settings(self, params: Settings | None = None) -> Settings:
        """Every key in use: its searched value, else its given one, else its default."""
        given = self.given | (params or {})
        if given["selection.method"] in MASKING and not is_maskable(given["model.backbone"]):
            given["selection.method"] = "none"
        return {name: given.get(name, key.default) for name, key in keys_in_use(given).items()}

    def branches(self) -> Iterator[Settings]:
        """Each pairing of a searched backbone with a searched method; one empty pairing if none."""
        names = [name for name in BRANCHING_KEYS if name in self.space]
        for values in product(*(self.space[name].countable for name in names)):
            yield dict(zip(names, values, strict=True))

    def searched_under(self, branch: Settings) -> list[str]:
        """The other searched keys that apply under one pairing."""
        in_use = self.settings(branch)
        return [name for name in self.space if name in in_use and name not in BRANCHING_KEYS]

    def points(self, most: int) -> Iterator[Settings]:
        """The space's grid, with at most so many values of each key."""
        for branch in self.branches():
            names = self.searched_under(branch)
            for point in product(*(islice(self.space[n].countable, most) for n in names)):
                yield branch | dict(zip(names, point, strict=True))

    def trial_config(self, domains: list[str], params: Settings | None = None) -> Settings:
        """What one training computes, spelled one way however it was asked for."""
        config = {k: v for k, v in self.settings(params).items() if k.startswith(TRIAL_SECTIONS)}
        selects = config["selection.method"] in MASKING
        if "model.experts" in config:
            config["model.experts"] = _check_experts(config["model.experts"], domains, selects)
        for key in config.keys() & {"selection.mask", "selection.routes"}:
            config[key] = _check_sharing(key, config, domains)
        if config["selection.method"] in ROUTING:
            config["training.checkpoint"] = "per_domain"  # or the largest would stop every group
        if subset := _check_subset(config.pop("training.domains"), domains):
            config["training.domains"] = subset
        if config["training.embedding_l2"] == config["training.l2"]:
            config["training.embedding_l2"] = None
        if config["training.grading"]:
            self._check_ratings()
        if config.get("model.item_ids") is False and not source_of(self.settings()).has_attributes:
            raise InputError(
                "model.item_ids=false needs items with attributes, and these have none."
            )
        if config.get("model.cross_fields") is None:
            config.pop("model.cross_history", None)
        else:
            self._check_cross(config["model.cross_fields"])
        for name, off in extras_turned_off().items():
            if config.get(name) == off and name not in task_of(config).defaults:
                config.pop(name, None)
        if config["training.batch_size"] < len(domains):
            raise InputError(
                f"training.batch_size: {config['training.batch_size']} cannot hold a row from "
                f"each of {len(domains)} domains."
            )
        return config | {key: plugin.hash for key, plugin in plugins_of(config).items()}

    def check_space(self, domains: list[str]) -> None:
        """Refuse now any value that a trial would refuse later."""
        for branch in self.branches():
            names = self.searched_under(branch)
            first = branch | {name: self.space[name].extremes[0] for name in names}
            self.trial_config(domains, first)
            for name in names:
                for value in self.space[name].extremes[1:]:
                    self.trial_config(domains, first | {name: value})

    def _check_ratings(self) -> None:
        if not source_of(self.settings()).has_ratings:
            raise InputError(
                "training.grading needs ratings, and this data has only labels. For your own "
                "files, make a rating data.label and set data.positive_above."
            )

    def _check_cross(self, fields: list[str]) -> None:
        known = source_of(self.settings()).id_fields
        for name in (name for name in fields if name not in known):
            raise InputError(
                f"model.cross_fields: {name!r} is not a categorical feature. "
                + suggestion(name, known)
            )
        if len(fields) != 2 or fields[0] == fields[1]:
            raise InputError(
                "model.cross_fields names two different features, such as [user, item]."
            )


def plugins_of(settings: Settings) -> dict[str, Plugin]:
    """Those that a training runs, by the key that holds each one's hash."""
    classes: dict[str, type] = {BACKBONE_HASH: model_of(settings)}
    if settings["selection.method"] == "custom":
        name = settings["selection.measure"]
        if name not in Measure.registry:
            known = suggestion(name or "", Measure.registry) if Measure.registry else ""
            raise InputError(
                "selection.method=custom needs selection.measure, the name of a measure in one "
                f"of the `plugins`. {known}".strip()
            )
        classes[MEASURE_HASH] = Measure.registry[name]
    return {key: plugin for key, defined in classes.items() if (plugin := plugin_of(defined))}


def _in_order(key: str, names: list[str], domains: list[str]) -> list[str]:
    for name in names:
        if name not in domains:
            raise InputError(f"{key}: there is no domain {name!r}. {suggestion(name, domains)}")
    return [domain for domain in domains if domain in names]


def _check_subset(names: list[str] | None, domains: list[str]) -> list[str] | None:
    """None for all of them."""
    subset = domains if names is None else _in_order("training.domains", names, domains)
    if not subset:
        raise InputError("training.domains is empty. Name at least one domain.")
    return None if subset == domains else subset


def _check_sharing(key: str, config: Settings, domains: list[str]) -> dict[str, list[str]]:
    """Only the domains that go without another. Each always has itself."""
    if (sets := config[key]) is None:
        example = {domains[0]: [domains[1]]}
        method = config["selection.method"]
        raise InputError(f"selection.method={method} needs {key}, such as {example}.")
    trained = _check_subset(config["training.domains"], domains)
    if trained and key == "selection.routes":
        key, domains = f"{key}, within training.domains", trained
    listed = _in_order(key, list(sets), domains)
    rows = {own: _in_order(key, [own, *sets[own]], domains) for own in listed}
    return {own: row for own, row in rows.items() if row != domains}


def _check_experts(
    experts: int | list[int] | None, domains: list[str], selects: bool
) -> int | list[int]:
    """A total where that says it all. Without selection no one owns an expert, so one will do."""
    counts = experts_per_domain(experts, len(domains))
    if selects and min(counts) < 1:
        raise InputError(
            f"model.experts: {experts} leaves the domain {domains[counts.index(min(counts))]!r} "
            f"without an expert. Each of the {len(domains)} domains needs one."
        )
    total = sum(counts)
    if min(counts) < 0 or not 1 <= total <= MAX_EXPERTS:
        raise InputError(f"model.experts: {experts} is not from 1 to {MAX_EXPERTS} experts.")
    return counts if selects and counts != experts_per_domain(total, len(domains)) else total
