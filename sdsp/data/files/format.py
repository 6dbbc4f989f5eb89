"""The settings that say how a file is written."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from sdsp.config import setting
from sdsp.errors import InputError

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """What is left at its default is found from the file."""

    format: Literal["auto", "csv", "tsv", "jsonl", "parquet", "workbook"] = "auto"
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    thousands: Literal[",", ".", "'", "space"] | None = None
    encoding: str = "utf-8"
    skip_rows: int = setting(0, ge=0)
    columns: list[str] | None = None
    quotes: bool = True
    quote_mark: Literal['"', "'"] | None = None
    escape: Literal["quote", "backslash"] | None = None
    sheet: str | None = None

    @property
    def decimal_mark(self) -> str | None:
        if self.decimal and self.thousands == self.decimal:
            raise InputError("data.thousands and data.decimal must differ.")
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @property
    def separating_mark(self) -> str | None:
        mark = _SPELLED.get(self.separator or "", self.separator)
        if mark and len(mark.encode()) != 1:
            raise InputError(f"data.separator is one character, tab or space, and not {mark!r}.")
        return mark

    def unusual(self) -> dict[str, Any]:
        """The settings in which it differs from a plain CSV file, as a spec spells them."""
        plain = FileFormat(separator=",", decimal=".", quote_mark='"', escape="quote")
        own = {field.name: getattr(self, field.name) for field in fields(FileFormat)}
        if own.pop("format") == "tsv" and self.separator == "\t":
            own["separator"] = None
        own["separator"] = {"\t": "tab", " ": "space"}.get(own["separator"], own["separator"])
        return {key: value for key, value in own.items() if value not in (None, vars(plain)[key])}
