"""Markdown for descriptions of runs and for tables, in which users' text stays text."""

import re

from sdsp.plans.tables import TextTable
from sdsp.render.text import printable

_LONGEST_DESCRIPTION = 8000


def fit(blocks: list[str]) -> str:
    """MLflow cuts a long description anywhere. Leave out the longest blocks whole instead."""
    while len(text := "\n\n".join(blocks)) > _LONGEST_DESCRIPTION:
        blocks[blocks.index(max(blocks, key=len))] = "(Too long for this page: see Artifacts.)"
    return text


def markdown_table(table: TextTable, gap: str = "&emsp;") -> str:
    """The `gap` follows each heading, since MLflow pads no cell."""
    rows = [[escape(cell) for cell in row] for row in table]
    rows[0] = [heading + gap for heading in rows[0]]
    rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def escape(text: str) -> str:
    """Character references, which Markdown shows as text and never acts on."""
    markup = r"[\\`*_\[\]<>&|#~!$@]|:(?! )|(?<=www)\."
    list_marks = r"^[-+](?= )|^ " + r"|[.)](?= )" * bool(re.match(r"\d+[.)] ", text))
    return re.sub(f"{markup}|{list_marks}", lambda found: f"&#{ord(found[0])};", printable(text))
