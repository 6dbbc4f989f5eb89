"""What a result is laid out in. Blocks hold raw text, which each renderer escapes."""

from dataclasses import dataclass, field
from typing import Literal

TextTable = list[list[str]]
"""The first row is the header."""


@dataclass(frozen=True)
class Block:
    page_only: bool = field(default=False, kw_only=True)  # not in the terminal or in Markdown


@dataclass(frozen=True)
class Text(Block):
    text: str
    style: Literal["title", "heading", "text", "aside", "note", "warning", "error"] = "text"


@dataclass(frozen=True)
class Findings(Block):
    doubts: list[str]  # reasons not to believe the others, so every renderer shows them first
    others: list[str]


@dataclass(frozen=True)
class Table(Block):
    rows: TextTable
    most: int | None = None  # rows below the header; the page shows all

    @property
    def shortened(self) -> TextTable:
        return self.rows[: self.most and self.most + 1]


@dataclass(frozen=True)
class Figure(Block):
    """Only the page shows it, and only if it is given a PNG file of this name."""

    name: str


def heading(text: str) -> Text:
    return Text(text, "heading", page_only=True)


def aside(text: str) -> Text:
    """An explanation for a reader who has the time."""
    return Text(text, "aside", page_only=True)
