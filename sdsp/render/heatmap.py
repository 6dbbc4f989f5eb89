"""A matrix over pairs of domains, drawn without its diagonal."""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from sdsp.render.drawing import axis_names

_MOST_ANNOTATED = 8
_MOST_NAMED = 40


def side_by_side(panels: Sequence[Callable[[Axes], None]], names: list[str]) -> Figure:
    """In inches, with room for long names beside and below the cells."""
    side = min(max(2.2 + 0.62 * len(names), 5), 7.5)
    labels = 0.09 * max(max(map(len, axis_names(names))) - 6, 0)
    height = side * (0.62 if len(names) <= 4 else 0.8) + labels / 2
    figure = Figure(figsize=((side + labels) * len(panels), height), layout="constrained")
    for draw, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False).flat, strict=True):
        draw(axes)
    return figure


def heatmap(
    axes: Axes, names: list[str], values: np.ndarray, colours: str, norm: Normalize
) -> QuadMesh:
    size = len(names)
    shown = np.arange(0, size, -(-size // _MOST_NAMED))
    labels = np.array(axis_names(names))[shown]
    slant = 90 if size > _MOST_ANNOTATED else 35 * (size * max(map(len, labels)) > 45)
    axes.set_xticks(shown + 0.5, labels, rotation=slant, ha="right" if slant == 35 else "center")
    axes.set_yticks(shown + 0.5, labels)
    axes.set(
        xlim=(0, size),
        ylim=(size, 0),
        xlabel="source",
        ylabel="domain that learns",
        facecolor="#e4e4e4",
    )
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    off_diagonal, lines = np.where(np.eye(size), np.nan, values), 0.5 * (size <= _MOST_NAMED)
    return axes.pcolormesh(off_diagonal, cmap=colours, norm=norm, edgecolor="white", lw=lines)


def annotate(axes: Axes, mesh: QuadMesh, text: Callable[[int, int], str]) -> bool:
    """Returns whether the cells had room for text."""
    values = mesh.get_array()
    if values is None or len(values) > _MOST_ANNOTATED:
        return False
    colours = mesh.to_rgba(values)
    for d, j in permutations(range(len(values)), 2):
        *channels, opacity = colours[d, j]
        style = {
            "color": "white" if opacity and sum(channels) < 1.5 else "black",
            "size": 9 if len(values) <= 5 else 8,
        }
        axes.text(j + 0.5, d + 0.5, text(d, j), style, ha="center", va="center")
    return True


def annotated_heatmap(
    axes: Axes,
    names: list[str],
    values: np.ndarray,
    colours: str,
    norm: Normalize,
    text: Callable[[int, int], str],
) -> bool:
    """Returns whether the cells had room for text. Without it, there is a colour bar."""
    mesh = heatmap(axes, names, values, colours, norm)
    if not (has_text := annotate(axes, mesh, text)):
        axes.figure.colorbar(mesh, shrink=0.8)
    return has_text
