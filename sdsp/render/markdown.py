"""Blocks as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable

from sdsp.render.blocks import Block, Findings, Table, Text, TextTable
from sdsp.render.text import printable


def markdown_paragraphs(blocks: Iterable[Block]) -> list[str]:
    """MLflow shows only the top of a description, so doubts go there and notes go last."""
    doubts, body, notes = [], [], []
    for block in (block for block in blocks if not block.page_only):
        match block:
            case Findings():
                doubts += [f"**{escape(doubt)}**" for doubt in block.doubts]
                body.append("\n".join(f"- {escape(finding)}" for finding in block.others))
            case Table() if block.rows:
                body.append(markdown_table(block.shortened))
            case Text(text, "note"):
                notes.append(escape(text))
            case Text(text, style):
                body.append(f"**{escape(text)}**" if style == "title" else escape(text))
    return list(filter(None, doubts + body + notes))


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
