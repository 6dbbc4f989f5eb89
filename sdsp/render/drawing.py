"""What all figures share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from matplotlib.figure import Figure

from sdsp.render.text import printable

_LONGEST_NAME = 24
_LAST_SURE_LETTER = "\u052f"  # Latin, Greek and Cyrillic
BLUE, GREY, ORANGE = "#2166ac", "#9a9a9a", "#e66101"


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and render inside this."""
    style = {
        "text.parse_math": False,  # domain names are text, even with a $ in them
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 11,
        "axes.titley": 1.0,  # finding the place by itself is slow
        "font.size": 9,
        "legend.frameon": False,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def axis_names(domains: list[str]) -> list[str]:
    """A name that is cut short, or that the font may draw as boxes, gets its number."""

    def label(number: int, name: str) -> str:
        if len(name) > _LONGEST_NAME:
            return f"{name[:_LONGEST_NAME]}… #{number}"
        return f"{name} #{number}" if any(c > _LAST_SURE_LETTER for c in name) else name

    return [printable(label(number, name)) for number, name in enumerate(domains)]


def png(figure: Figure, dpi: int = 110) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()
