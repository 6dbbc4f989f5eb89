"""What `init` makes of one column."""

from typing import Any, NamedTuple


class Role(NamedTuple):
    kind: str  # of feature, or "weight" or "left out"
    note: str
    option: Any = None  # such as the separator, if the kind's key maps each column to one
