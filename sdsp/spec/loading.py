"""From a spec and its overrides to a checked `Spec`."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from sdsp.config import Settings
from sdsp.data.files.frames import saved_frame
from sdsp.data.files.listing import under
from sdsp.data.loading import SOURCES
from sdsp.errors import InputError, suggestion
from sdsp.files import cache_folder
from sdsp.plugins import load_plugin, without_hashes
from sdsp.protocols.method import Method
from sdsp.protocols.task import task_of
from sdsp.spec.documents import find_spec, parse_yaml, presets, read_spec
from sdsp.spec.judged_method import with_judged_method
from sdsp.spec.keys import (
    PLUGINS,
    TRIAL_SECTIONS,
    Key,
    all_keys,
    is_maskable,
    keys_for_checking,
    who_reads,
)
from sdsp.spec.space import BRANCHING_KEYS, Choices, Dimension, Range, Space
from sdsp.spec.spec import Spec
from sdsp.spec.task_limits import check_task

SpecSource = str | Path | Mapping[str, Any]
Overrides = Mapping[str, Any] | Iterable[str]
_SPACE = "search.space."
_NOT_SEARCHED = ("training.domains", "training.objective")

log = logging.getLogger(__name__)


def load_spec(
    source: SpecSource,
    overrides: Overrides = (),
    trial: Mapping[str, Any] | None = None,
    *,
    to_judge: bool = False,
) -> Spec:
    """A `trial`'s config replaces the spec's own values and space, before the overrides.

    `to_judge` is for an oracle, which also runs a selection method that is only searched.
    """
    document, changed = read_entries(source, overrides)
    written = document
    if written.get("reproduce.shows"):
        raise InputError(f"{source} is a figure or a table. Run it with `sdsp reproduce {source}`.")
    if trial:
        replaced = (*TRIAL_SECTIONS, _SPACE)
        written = {k: v for k, v in written.items() if not k.startswith(replaced)}
        written |= without_hashes(trial)
    if to_judge:
        written = with_judged_method(written, document, changed)
    # A plain override pins its key.
    entries = {k: v for k, v in written.items() if k.removeprefix(_SPACE) not in changed} | changed
    given, keys = plain_values(entries), keys_for_checking(entries)
    space = {
        name: _dimension(keys[name], entries[_SPACE + name])
        for name in keys
        if entries.get(_SPACE + name) is not None
    }
    for name, dimension in space.items():
        for value in dimension.extremes:
            check_task(given | {name: value})
    # The spec's method gives way to a backbone that an override brings, but not to its own.
    asked = changed if "model.backbone" in changed else entries
    if "model.backbone" not in space:
        check_pairing(given["model.backbone"], asked.get("selection.method", "none"))
    return _without_unused(given, space, changed)


def read_entries(source: SpecSource, overrides: Overrides = ()) -> tuple[Settings, Settings]:
    """The spec's keys and the overrides', dotted and with their values not yet checked."""
    folder, document = None, source
    if not isinstance(document, Mapping):
        path = find_spec(document)
        folder, document = str(path.parent), read_spec(path)
    if not isinstance(overrides, Mapping):
        overrides = [overrides] if isinstance(overrides, str) else list(overrides)
    # Plug-ins go first, since they bring keys of their own.
    named = (
        overrides
        if isinstance(overrides, Mapping)
        else as_mapping(filter(_names_plugins, overrides))
    )
    files = (
        _load_plugins(named[PLUGINS], None)
        if PLUGINS in named
        else _load_plugins(document.get(PLUGINS), folder)
    )
    written, changed = _flatten(document), as_mapping(overrides)
    written[PLUGINS] = files
    changed.pop(PLUGINS, None)
    if folder and isinstance(written.get("data.path"), str):
        written["data.path"] = under(folder, written["data.path"])
    return written, changed


def plain_values(entries: Settings) -> Settings:
    if "data.source" not in entries:
        raise InputError(f"The spec needs data.source: one of {', '.join(SOURCES)}.")
    keys = keys_for_checking(entries)
    given = {name: keys[name].default for name in BRANCHING_KEYS}
    own = {name: keys[name].check(value) for name, value in entries.items() if name in keys}
    given |= {**task_of(own).defaults, **own}
    check_task(given)
    objective = task_of(given).metrics.get(given.get("training.objective", ""))
    lacks_users = given["data.source"] == "table" and not given.get("data.user")
    if objective and objective.needs_users and lacks_users:
        raise InputError(f"training.objective={objective.name} needs the column data.user.")
    return given


def check_pairing(backbone: str, method: str) -> None:
    if Method.registry[method].masks and not is_maskable(backbone):
        maskable = ", ".join(filter(is_maskable, task_of({}).models))
        raise InputError(
            f"The backbone {backbone} has no experts for selection to mask. Use "
            f"selection.method=none or shield, or one of {maskable}."
        )


def as_mapping(overrides: Overrides) -> Settings:
    if isinstance(overrides, Mapping):
        return _flatten(without_hashes(overrides))
    keys, parsed = all_keys(), {}
    for override in [overrides] if isinstance(overrides, str) else overrides:
        name, _, text = (part.strip() for part in override.partition("="))
        if name.endswith((".yaml", ".yml")) or override in presets():
            raise InputError(
                f"{override} is a spec, not an override. `reproduce` takes it as --spec."
            )
        if not (name and text):
            raise InputError(f"{override!r} is not an override. Write key=value, with no spaces.")
        parsed[name] = text if name in keys and keys[name].is_text else parse_yaml(text, override)
    return as_mapping(parsed)


def _names_plugins(override: str) -> bool:
    return override.partition("=")[0].strip() == PLUGINS


def _load_plugins(named: Any, folder: str | None) -> list[str]:
    listed = [named] if isinstance(named, str | Path) else named or []
    if not (isinstance(listed, list | tuple) and all(isinstance(f, str | Path) for f in listed)):
        raise InputError(f"plugins: {named!r} is not a Python file, or a list of them.")
    files = [under(folder, str(file)) if folder else str(file) for file in listed]
    for file in files:
        load_plugin(file)
    return files


def _flatten(document: Mapping[Any, Any]) -> Settings:
    """Nested and dotted keys alike, as dotted ones."""
    flat: Settings = {}
    for name, value in _leaves(document, "", all_keys()):
        if name in flat:
            raise InputError(f"{name} is given twice.")
        is_frame = name == "data.path" and isinstance(value, pd.DataFrame)
        flat[name] = saved_frame(value, cache_folder() / "frames") if is_frame else value
    return flat


def _leaves(
    document: Mapping[Any, Any], prefix: str, keys: dict[str, Key]
) -> Iterator[tuple[str, Any]]:
    for part, value in document.items():
        name = f"{prefix}{part}"
        is_section = any(f"{at}{key}".startswith(f"{name}.") for key in keys for at in ("", _SPACE))
        if name.removeprefix(_SPACE) in keys:
            yield name, value
        elif is_section and isinstance(value, Mapping | None):
            yield from _leaves(value or {}, f"{name}.", keys)
        elif is_section:
            raise InputError(f"{name} is a section: it holds keys, not the value {value!r}.")
        else:
            # Under a misspelt section, the whole key makes for the better guess.
            inner = next(iter(value), "") if isinstance(value, Mapping) and not prefix else ""
            raise _unknown(f"{name}.{inner}" if inner else name, keys)


def _unknown(name: str, keys: dict[str, Key]) -> InputError:
    prefix = _SPACE if name.startswith(_SPACE) else ""
    key = name.removeprefix(prefix)
    for whole in (known for known in keys if key.startswith(f"{known}.")):
        return InputError(f"Unknown key {name}. Give all of {prefix}{whole} at once.")
    last = {known.rpartition(".")[2]: known for known in keys}
    aliases = last | {"lr": "training.learning_rate", "epochs": "training.max_epochs"}
    near = get_close_matches(key.rpartition(".")[2].lower(), aliases, n=1, cutoff=0.8)
    same_ending = [known for known in keys if near and known.endswith(f".{near[0]}")]
    candidates = same_ending or [aliases[alias] for alias in near] or [*keys, _SPACE[:-1]]
    nearest = get_close_matches(key.lower(), candidates, n=1, cutoff=0)[0]
    return InputError(f"Unknown key {name}. Did you mean {prefix}{nearest}?")


def _dimension(key: Key, value: Any) -> Dimension:
    name = _SPACE + key.name
    if not key.name.startswith(TRIAL_SECTIONS) or key.name in _NOT_SEARCHED:
        raise InputError(
            f"{name}: only model, selection and training keys can be searched, and not "
            "training.domains or training.objective, since trials are compared on the same rows "
            "and scale."
        )
    if isinstance(value, list | tuple) and value:
        choices = [key.check(choice) for choice in value]
        return Choices([c for index, c in enumerate(choices) if c not in choices[:index]])
    if not isinstance(value, Mapping):
        raise InputError(f"{name}: give a list of choices, or a range as {{low: 1, high: 9}}.")
    for part in value.keys() - {"low", "high", "log"}:
        if ":" in str(part):
            raise InputError(f"{name}: YAML needs a space after each colon, as in {{low: 1, ...}}.")
        raise InputError(
            f"Unknown key {name}.{part}. {suggestion(str(part), ['low', 'high', 'log'])}"
        )
    if not {"low", "high"} <= value.keys():
        raise InputError(f"{name}: a range needs both low and high.")
    low, high = key.check(value["low"]), key.check(value["high"])
    logarithmic = Key(f"{name}.log", bool, False, {}).check(value.get("log", False))
    if not {type(low), type(high)} <= {int, float}:
        raise InputError(f"{name}: a range needs numbers. Give a list of choices instead.")
    if low > high or (logarithmic and low <= 0):
        raise InputError(f"{name}: low must be at most high, and above 0 on a log scale.")
    return Range(low, high, logarithmic) if low < high else Choices([low])


def warn_of_unused(changed: Settings, in_use: list[Settings]) -> None:
    for name, value in changed.items():
        if (
            value is not None
            and name != "data.task"
            and not any(name.removeprefix(_SPACE) in keys for keys in in_use)
        ):
            reader = who_reads(name.removeprefix(_SPACE))
            advice = f" It is for {reader}." if reader else ""
            log.warning(
                "%s has no effect with this data source, backbone and method.%s", name, advice
            )


def _without_unused(given: Settings, space: Space, changed: Settings) -> Spec:
    branches = [{}, *Spec(given, space).branches()]
    in_use = [Spec(given, space).settings(branch) for branch in branches]
    if given.get("oracle.kind") == "mask" and "selection.gate" in given:  # its masks have one
        in_use[0]["selection.gate"] = given["selection.gate"]
    warn_of_unused(changed, in_use)
    if "model.backbone" not in space:
        given["selection.method"] = in_use[0]["selection.method"]
        if {keys["selection.method"] for keys in in_use} == {"none"} and len(branches) > 2:
            # The backbone has no experts to mask, so every method would train the same model.
            space = {name: own for name, own in space.items() if name != "selection.method"}
    return Spec(
        {name: value for name, value in given.items() if any(name in keys for keys in in_use)},
        {name: value for name, value in space.items() if any(name in keys for keys in in_use[1:])},
    )
