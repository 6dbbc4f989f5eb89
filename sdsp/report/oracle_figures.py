"""An oracle's matrices as heatmaps, in pairs that are meant to be compared."""

from collections.abc import Callable
from functools import partial
from itertools import permutations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from sdsp.analysis.answer import Answer
from sdsp.analysis.transfer import HEADLINE
from sdsp.analysis.wording import measure_name
from sdsp.report.drawing import axis_names, house_style, png
from sdsp.sweep.design import Sharing

_MOST_ANNOTATED = 8
_MOST_NAMED = 40
_LEAST_SCALE = 0.001


@house_style()
def oracle_figures(answer: Answer) -> dict[str, bytes]:
    """PNG files by name."""
    gains = {measure: partial(_gains, answer, measure) for measure in answer.matrices}
    distance = [] if answer.distances is None else [partial(_distances, answer)]
    best = partial(_mask, answer, [answer.best.sets], "Best mask, by the oracle")
    learned = answer.learned and partial(_mask, answer, answer.learned.choices, "Learned mask")
    rows: dict[str, list[Callable[[Axes], None]]] = {
        "distance_and_transfer.png": [*distance, gains.pop(HEADLINE)],
        "masks.png": [learned, best] if learned else [best],
        "other_measures.png": list(gains.values()),
    }
    return {name: _side_by_side(panels, answer.names) for name, panels in rows.items() if panels}


def _side_by_side(panels: list[Callable[[Axes], None]], names: list[str]) -> bytes:
    """In inches, with room for long names beside and below the cells."""
    side = min(max(2.2 + 0.62 * len(names), 5), 7.5)
    labels = 0.09 * max(max(map(len, axis_names(names))) - 6, 0)
    height = side * (0.62 if len(names) <= 4 else 0.8) + labels / 2
    figure = Figure(figsize=((side + labels) * len(panels), height), layout="constrained")
    for draw, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False).flat, strict=True):
        draw(axes)
    return png(figure)


def _distances(answer: Answer, axes: Axes) -> None:
    values = answer.distances
    assert values is not None

    def text(d: int, j: int) -> str:
        return "collapsed" if np.isnan(values[d, j]) else f"{values[d, j]:.3g}"

    mesh = _heatmap(axes, answer.names, values, "Blues_r", Normalize())
    if not _annotate(axes, mesh, text):
        axes.figure.colorbar(mesh, shrink=0.8)
    axes.set_title("Learned distance, mean of seeds (darker is nearer)")


def _gains(answer: Answer, measure: str, axes: Axes) -> None:
    effects = answer.matrices[measure]
    mean = effects.estimates.mean

    def text(d: int, j: int) -> str:
        size, verdict = effects.text((d, j)).replace(" ± ", "\n±"), effects.verdicts[d, j]
        return size if verdict == "undefined" else f"{size}\n{verdict}"

    # No darker than the noise allows, so that a matrix of nothing looks like one.
    noise = effects.estimates.typically_detectable() or 0
    limit = np.nanmax([*np.abs(mean).flat, noise, _LEAST_SCALE])
    mesh = _heatmap(axes, answer.names, mean, "RdBu", Normalize(-limit, limit))
    key = "blue helps"
    if not _annotate(axes, mesh, text):
        axes.figure.colorbar(mesh, shrink=0.8)
        key += "; a dot is sure"
        rows, columns = np.nonzero(np.isin(effects.verdicts, ["helps", "hurts"]))
        axes.scatter(
            columns + 0.5, rows + 0.5, 200 / len(mean), "white", edgecolors="black", lw=0.4
        )
    axes.set_title(f"Oracle: {measure_name(measure)} gain in test AUC ({key})")


def _mask(answer: Answer, choices: list[Sharing], title: str, axes: Axes) -> None:
    domains, seeds = range(len(answer.names)), len(choices)
    counts = np.array([[sum(j in sets[d] for sets in choices) for j in domains] for d in domains])

    def text(d: int, j: int) -> str:
        return f"{counts[d, j]}/{seeds}" if seeds > 1 else "uses" if counts[d, j] else "drops"

    _annotate(axes, _heatmap(axes, answer.names, counts, "Blues", Normalize(0, 1.3 * seeds)), text)
    axes.set_title(f"{title} ({'seeds that use the source' if seeds > 1 else 'blue is used'})")


def _heatmap(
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


def _annotate(axes: Axes, mesh: QuadMesh, text: Callable[[int, int], str]) -> bool:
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
