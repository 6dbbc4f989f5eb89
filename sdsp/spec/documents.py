"""Finding and reading spec files, presets and `key=value` overrides."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from sdsp.errors import InputError, suggestion
from sdsp.files import PACKAGE

# A wheel carries sweeps/ inside the package; a checkout has it beside.
_PRESETS = PACKAGE / "presets" if (PACKAGE / "presets").is_dir() else PACKAGE.parent / "sweeps"


class _Constructor(SafeConstructor):
    """007 is a name, of a domain or a column. As a number it would name another."""

    def construct_yaml_int(self, node: Any) -> Any:
        is_padded = re.fullmatch(r"0\d+", node.value)
        return node.value if is_padded else super().construct_yaml_int(node)


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.construct_yaml_int)


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_PRESETS.glob("*.yaml"))}


def find_spec(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if str(name) in presets():
        return presets()[str(name)]
    raise InputError(f"{name} is neither a file nor a preset. {suggestion(str(name), presets())}")


def read_spec(path: Path) -> dict[Any, Any]:
    try:
        document = parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not isinstance(document, dict):
        raise InputError(f"{path} is not a spec: it should have sections such as `data:`.")
    return document


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _Constructor
        return yaml.load(text)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{origin}, line {mark.line + 1}" if mark and isinstance(text, bytes) else origin
        problem = getattr(error, "problem", None) or " ".join(str(error).split())
        raise InputError(f"{place}: not valid YAML (in UTF-8): {problem}.") from None
