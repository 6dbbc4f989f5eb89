"""An oracle's matrices as heatmaps, in pairs that are meant to be compared."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from sdsp.plans.oracle.design import Sharing
from sdsp.plans.oracle.tables import Answer
from sdsp.plans.oracle.transfer import HEADLINE
from sdsp.protocols.task import CLICK
from sdsp.render.drawing import house_style, png
from sdsp.render.heatmap import annotate, heatmap, side_by_side
from sdsp.wording import amount, measure_name

_LEAST_SCALE = 0.001


@house_style()
def oracle_figures(answer: Answer) -> dict[str, bytes]:
    """PNG files by name."""
    gains = {measure: partial(_gains, answer, measure) for measure in answer.matrices}
    distance = [] if answer.distances is None else [partial(_distances, answer)]
    distance += [] if answer.gates is None else [partial(_gates, answer)]
    best = partial(_mask, answer, [answer.best.sets], "Best mask, by the oracle")
    learned = answer.learned and partial(_mask, answer, answer.learned.choices, "Learned mask")
    rows: dict[str, list[Callable[[Axes], None]]] = {
        "distance_and_transfer.png": [*distance, gains.pop(HEADLINE)],
        "masks.png": [learned, best] if learned else [best],
        "other_measures.png": list(gains.values()),
    }
    return {
        name: png(side_by_side(panels, answer.names)) for name, panels in rows.items() if panels
    }


@house_style()
def estimate_figure(gains: dict[str, pd.DataFrame]) -> bytes:
    panels = [partial(_estimated, table, measure) for measure, table in gains.items()]
    return png(side_by_side(panels, list(gains[HEADLINE])))


def _estimated(table: pd.DataFrame, measure: str, axes: Axes) -> None:
    gains = table.to_numpy()
    limit = np.nanmax([*np.abs(gains).flat, _LEAST_SCALE])
    mesh = heatmap(axes, list(table), gains, "RdBu", Normalize(-limit, limit))
    if not annotate(axes, mesh, lambda d, j: amount(gains[d, j], signed=True)):
        axes.figure.colorbar(mesh, shrink=0.8)
    axes.set_title(f"Branches: estimated {measure_name(measure)} gain (blue helps)")


def _distances(answer: Answer, axes: Axes) -> None:
    values = answer.distances
    assert values is not None

    def text(d: int, j: int) -> str:
        return "collapsed" if np.isnan(values[d, j]) else f"{values[d, j]:.3g}"

    mesh = heatmap(axes, answer.names, values, "Blues_r", Normalize())
    if not annotate(axes, mesh, text):
        axes.figure.colorbar(mesh, shrink=0.8)
    axes.set_title("Learned distance, mean of seeds (darker is nearer)")


def _gates(answer: Answer, axes: Axes) -> None:
    gates = answer.gates
    assert gates is not None
    mesh = heatmap(axes, answer.names, gates, "Blues", Normalize(0, 1))
    if not annotate(
        axes, mesh, lambda d, j: "none" if np.isnan(gates[d, j]) else f"{gates[d, j]:.3f}"
    ):
        axes.figure.colorbar(mesh, shrink=0.8)
    axes.set_title("Learned gate, mean of seeds (darker is more open)")


def _gains(answer: Answer, measure: str, axes: Axes) -> None:
    effects = answer.matrices[measure]
    mean = effects.estimates.mean

    def text(d: int, j: int) -> str:
        size, verdict = effects.text((d, j)).replace(" ± ", "\n±"), effects.verdicts[d, j]
        return size if verdict == "undefined" else f"{size}\n{verdict}"

    # No darker than the noise allows, so that a matrix of nothing looks like one.
    noise = effects.estimates.typically_detectable() or 0
    limit = np.nanmax([*np.abs(mean).flat, noise, _LEAST_SCALE])
    mesh = heatmap(axes, answer.names, mean, "RdBu", Normalize(-limit, limit))
    key, score = "blue helps", "test AUC" if answer.task is CLICK else answer.task.label
    if not annotate(axes, mesh, text):
        axes.figure.colorbar(mesh, shrink=0.8)
        key += "; a dot is sure"
        rows, columns = np.nonzero(np.isin(effects.verdicts, ["helps", "hurts"]))
        axes.scatter(
            columns + 0.5, rows + 0.5, 200 / len(mean), "white", edgecolors="black", lw=0.4
        )
    axes.set_title(f"Oracle: {measure_name(measure)} gain in {score} ({key})")


def _mask(answer: Answer, choices: list[Sharing], title: str, axes: Axes) -> None:
    domains, seeds = range(len(answer.names)), len(choices)
    counts = np.array([[sum(j in sets[d] for sets in choices) for j in domains] for d in domains])

    def text(d: int, j: int) -> str:
        return f"{counts[d, j]}/{seeds}" if seeds > 1 else "uses" if counts[d, j] else "drops"

    annotate(axes, heatmap(axes, answer.names, counts, "Blues", Normalize(0, 1.3 * seeds)), text)
    axes.set_title(f"{title} ({'seeds that use the source' if seeds > 1 else 'blue is used'})")
