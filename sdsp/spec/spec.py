"""A checked spec, and the trial configs that follow from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

from sdsp.config import ResourcesConfig, Settings, section
from sdsp.config.trial import TrialConfig
from sdsp.data.loading import source_of
from sdsp.errors import InputError, suggestion
from sdsp.models.backbone import experts_per_domain
from sdsp.protocols.method import Method, in_order
from sdsp.protocols.task import task_of
from sdsp.spec.keys import TRIAL_SECTIONS, OracleConfig, SearchConfig, is_maskable, keys_in_use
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
        masks = Method.registry[given["selection.method"]].masks
        if masks and not is_maskable(given["model.backbone"]):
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

    def unchecked_config(self, params: Settings | None = None) -> TrialConfig:
        own = {k: v for k, v in self.settings(params).items() if k.startswith(TRIAL_SECTIONS)}
        return TrialConfig(task_of(self.given), own)

    def trial_config(self, domains: list[str], params: Settings | None = None) -> TrialConfig:
        """What one training computes, spelled one way however it was asked for."""
        config = self.unchecked_config(params)
        training, method = config.training, config.method
        trained = _check_subset(training.domains, domains)
        changes = method.checked(domains, trained)
        changes["training.domains"] = None if trained == domains else trained
        if "model.experts" in config:
            experts, most = config.model.experts, config.model.most_experts
            if experts is None and most and not method.masks:
                experts = min(most, len(domains))
            changes["model.experts"] = _check_experts(experts, domains, method.masks)
            changes["model.most_experts"] = None
        if training.embedding_l2 == training.l2:
            changes["training.embedding_l2"] = None
        if training.grading:
            self._check_ratings()
        if config.get("model.item_ids") is False and not source_of(self.settings()).has_attributes:
            raise InputError(
                "model.item_ids=false needs items with attributes, and these have none."
            )
        if config.get("model.cross_fields") is not None:
            self._check_cross(config.model.cross_fields)
        elif "model.cross_history" in config:
            changes["model.cross_history"] = 0
        if training.batch_size < len(domains):
            raise InputError(
                f"training.batch_size: {training.batch_size} cannot hold a row from "
                f"each of {len(domains)} domains."
            )
        return config | changes | {key: plugin.hash for key, plugin in config.plugins().items()}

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


def _check_subset(names: list[str] | None, domains: list[str]) -> list[str]:
    subset = domains if names is None else in_order("training.domains", names, domains)
    if not subset:
        raise InputError("training.domains is empty. Name at least one domain.")
    return subset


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
