"""The selection method that an oracle or a figure judges, where a spec only searches it."""

from sdsp.config import Settings
from sdsp.protocols.method import Method
from sdsp.protocols.task import task_of
from sdsp.spec.keys import is_maskable

_METHOD = "selection.method"


def with_judged_method(plain: Settings, written: Settings, changed: Settings) -> Settings:
    """`plain`, with the first searched method that learns in the place of none.

    `plain` is the spec as `written`, or with a winner's settings. A winner without selection has
    no selection keys, so those come from the spec. The overrides, `changed`, can insist on none.
    """
    searched = (written | changed).get(f"search.space.{_METHOD}")
    if plain.get(_METHOD) != "none" or _METHOD in changed or not isinstance(searched, list | tuple):
        return plain
    entries = plain | changed
    can_mask = is_maskable(str(entries.get("model.backbone", task_of(entries).default_backbone)))
    for name in map(str, searched):
        method = Method.registry.get(name, Method)
        if method.learns and (can_mask or not method.masks):
            own = {key: value for key, value in written.items() if key.startswith("selection.")}
            return plain | own | {_METHOD: name}
    return plain
