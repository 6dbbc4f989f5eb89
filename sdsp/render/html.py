"""Blocks on one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from sdsp.render.blocks import Block
from sdsp.render.text import printable

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("sdsp.render", "."), autoescape=True, finalize=printable
)
_TEMPLATES.filters["base64"] = lambda png: b64encode(png).decode()


class Section(NamedTuple):
    name: str
    blocks: Sequence[Block]  # the title first
    figures: dict[str, bytes]  # PNG files by name


def html_page(sections: Sequence[Section]) -> str:
    return _TEMPLATES.get_template("page.html").render(sections=sections)
