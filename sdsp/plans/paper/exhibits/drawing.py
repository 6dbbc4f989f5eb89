"""What the figures have in common."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sdsp.render.drawing import BLUE, ORANGE
from sdsp.render.text import printable, setting_value

Style = tuple[str, str]  # colour and marker
STYLES = list(zip((BLUE, ORANGE, "#1b7837", "#762a83", "#555555"), "osD^v", strict=True))
PUBLISHED: dict[str, Any] = {"marker": "*", "ms": 10, "markerfacecolor": "white", "linestyle": ""}
AXIS_LABELS = {
    "model.embedding_width": "width d",
    "model.aspects": "aspects M",
    "model.experts": "experts",
    "training.batch_size": "batch size (our grid)",
    "selection.prototypes": "prototypes (our grid)",
}
_PANEL = 3.3, 2.6  # inches


def grid(rows: int, columns: int, shared: bool = False) -> tuple[Figure, np.ndarray]:
    size = max(_PANEL[0] * columns, 6.6), _PANEL[1] * rows + 0.8
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, sharey=shared)
    for axes in panels.flat:
        axes.grid(axis="y", color="#e8e8e8", linewidth=0.6)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.set_axisbelow(True)
    return figure, panels


def error_bars(
    axes: Axes, x: np.ndarray, rows: pd.DataFrame, name: str, style: Style, label: str = ""
) -> None:
    half = rows[f"{name}_high"] - rows[name]
    colour, marker = style
    axes.errorbar(x, rows[name], half, fmt=marker, color=colour, ms=4.5, capsize=2.5, label=label)


def tick(value: object) -> str:
    if isinstance(value, float) and 0 < value < 0.01:
        return np.format_float_scientific(value, trim="-", exp_digits=1)
    return f"{value:g}" if isinstance(value, float) else printable(setting_value(value))


def finish(figure: Figure, title: str) -> None:
    """Adds the title, and one legend for all the panels."""
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    if handles := {label: handle for own in pairs for handle, label in own}:
        columns = min(len(handles), 3)
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)
    for axes in figure.axes:
        if axes.get_ylabel().startswith("test "):  # with two seeds, an interval can leave [0, 1]
            axes.set_ylim(*np.clip(axes.get_ylim(), 0, 1))
    figure.suptitle(title, x=0.01, ha="left", size=10)
