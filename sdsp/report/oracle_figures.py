"""An oracle's matrices as heatmaps, in pairs that are meant to be compared."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from sdsp.analysis.answer import Answer
from sdsp.analysis.transfer import HEADLINE
from sdsp.analysis.wording import measure_name
from sdsp.report.drawing import axis_names, house_style, png
from sdsp.sweep.design import Sharing

_MOST_ANNOTATED = 8
_MOST_NAMED = 40
_MARKS = {"helps": "+", "hurts": "-", "negligible": "0"}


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
    return {
        name: _side_by_side(panels, len(answer.names)) for name, panels in rows.items() if panels
    }


def _side_by_side(panels: list[Callable[[Axes], None]], domains: int) -> bytes:
    side = min(max(2.2 + 0.62 * domains, 5), 7.5)
    figure = Figure(
        figsize=(side * len(panels), side * (0.62 if domains <= 4 else 0.8)), layout="constrained"
    )
    for draw, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False).flat, strict=True):
        draw(axes)
    return png(figure)


def _distances(answer: Answer, axes: Axes) -> None:
    values = answer.distances
    assert values is not None
    texts = np.where(np.isnan(values), "collapsed", np.vectorize("{:.3g}".format)(values))
    _heatmap(axes, answer, values, texts, "Blues_r", Normalize())
    axes.set_title("Learned distance, mean of seeds (darker is nearer)")


def _gains(answer: Answer, measure: str, axes: Axes) -> None:
    effects = answer.matrices[measure]
    mean, half_width = effects.estimates.mean, effects.estimates.half_width()

    def text(d: int, j: int) -> str:
        verdict = str(effects.verdicts[d, j])
        if len(mean) > _MOST_ANNOTATED:
            return _MARKS.get(verdict, "")
        size = effects.text((d, j)).replace(" ± ", "\n±")
        return size if verdict == "undefined" else f"{size}\n{verdict}"

    # No paler than the noise, so that a matrix of nothing looks like one.
    limit = np.fmax.reduce(
        [*np.abs(mean).flat, *half_width.flat, answer.design.config.margin, 1e-4]
    )
    texts = np.fromfunction(np.vectorize(text), mean.shape, dtype=int)
    _heatmap(axes, answer, mean, texts, "RdBu", Normalize(-limit, limit))
    axes.set_title(f"Oracle: {measure_name(measure)} gain in test AUC (blue helps)")


def _mask(answer: Answer, choices: list[Sharing], title: str, axes: Axes) -> None:
    domains = range(len(answer.names))
    counts = np.array([[sum(j in sets[d] for sets in choices) for j in domains] for d in domains])
    texts = np.vectorize(f"{{}}/{len(choices)}".format)(counts)
    if len(choices) == 1:
        texts = np.where(counts, "uses", "drops")
    if len(counts) > _MOST_ANNOTATED:
        texts[:] = ""
    _heatmap(axes, answer, counts, texts, "Blues", Normalize(0, 1.3 * len(choices)), scale=False)
    axes.set_title(
        f"{title} ({'seeds that use the source' if len(choices) > 1 else 'blue is used'})"
    )


def _heatmap(
    axes: Axes,
    answer: Answer,
    values: np.ndarray,
    texts: np.ndarray,
    colours: str,
    norm: Normalize,
    scale: bool = True,
) -> None:
    size = len(values)
    values = np.where(np.eye(size), np.nan, values)
    axes.set_facecolor("#e4e4e4")
    mesh = axes.pcolormesh(
        values, cmap=colours, norm=norm, edgecolor="white", lw=0.5 * (size <= _MOST_NAMED)
    )
    for d, j in np.argwhere(~np.eye(size, dtype=bool)):
        if texts[d, j] and size <= (_MOST_NAMED if len(texts[d, j]) == 1 else _MOST_ANNOTATED):
            dark = np.isfinite(values[d, j]) and sum(mesh.to_rgba(values[d, j])[:3]) < 1.5
            style = {"color": "white" if dark else "black", "size": 9 if size <= 5 else 7.5}
            axes.text(j + 0.5, d + 0.5, texts[d, j], style, ha="center", va="center")
    if scale and size > _MOST_ANNOTATED:
        axes.figure.colorbar(mesh, shrink=0.8)
    shown = np.arange(0, size, -(-size // _MOST_NAMED))
    names = np.array(axis_names(answer.names))[shown]
    crowded = size * max(map(len, names)) > 45
    axes.set_xticks(shown + 0.5, names, rotation=35 * crowded, ha="right" if crowded else "center")
    axes.set_yticks(shown + 0.5, names)
    axes.set(ylim=(size, 0), xlabel="source", ylabel="domain that learns")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
