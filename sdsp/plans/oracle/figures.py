"""An oracle's matrices as heatmaps, in pairs that are meant to be compared."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from sdsp.plans.oracle.runs import Sharing
from sdsp.plans.oracle.tables import OracleTables
from sdsp.plans.oracle.transfer import HEADLINE
from sdsp.render.drawing import axis_names, house_style, png
from sdsp.render.heatmap import annotate, annotated_heatmap, heatmap, side_by_side
from sdsp.wording import amount, measure_name

_LEAST_SCALE = 0.001
_MOST_BARS = 60
_VERDICT_COLOURS = {
    "helps": "#2166ac",
    "hurts": "#b2182b",
    "negligible": "#1b7837",
    "undecided": "#888888",
}


@house_style()
def oracle_figures(tables: OracleTables) -> dict[str, bytes]:
    """PNG files by name."""
    gains = {measure: partial(_gains, tables, measure) for measure in tables.matrices}
    distance = (
        [] if tables.distances is None else [partial(_distances, tables.names, tables.distances)]
    )
    distance += [] if tables.gates is None else [partial(_gates, tables.names, tables.gates)]
    best = partial(_mask, tables, [tables.best.sets], "Best mask, by the oracle")
    learned = tables.learned and partial(_mask, tables, tables.learned.choices, "Learned mask")
    rows: dict[str, list[Callable[[Axes], None]]] = {
        "distance_and_transfer.png": [*distance, gains.pop(HEADLINE)],
        "masks.png": [learned, best] if learned else [best],
        "other_measures.png": list(gains.values()),
    }
    return {
        name: png(side_by_side(panels, tables.names)) for name, panels in rows.items() if panels
    }


@house_style()
def estimate_figure(
    gains: dict[str, pd.DataFrame], distances: np.ndarray | None, order: np.ndarray | None
) -> bytes:
    """`order` puts each cluster's domains side by side."""
    order = np.arange(len(gains[HEADLINE])) if order is None else order
    names = list(gains[HEADLINE].index[order])
    panels = [partial(_estimated, own.iloc[order, order], name) for name, own in gains.items()]
    if distances is not None:  # three would be too small to read
        panels = [partial(_distances, names, distances[np.ix_(order, order)]), panels[-1]]
    return png(side_by_side(panels, names))


@house_style()
def sharing_figure(sharing: pd.DataFrame, label: str) -> bytes:
    known = sharing.dropna(subset="gain").sort_values("gain")
    if len(known) > _MOST_BARS:
        known = pd.concat([known[: _MOST_BARS // 2], known[-_MOST_BARS // 2 :]])
    figure = Figure(figsize=(8, 1.4 + 0.24 * len(known)), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(known))
    for verdict, colour in _VERDICT_COLOURS.items():
        if len(own := known[known.verdict == verdict]):
            at, reach = places[known.verdict == verdict], own.high - own.gain
            axes.errorbar(own.gain, at, xerr=reach, fmt="o", color=colour, label=verdict)
    axes.axvline(0, color="black", lw=0.8)
    axes.set_yticks(places, axis_names(list(known.index)))
    axes.set(
        xlabel=f"{label} in the shared model, less {label} alone", ylim=(-0.7, len(known) - 0.3)
    )
    axes.set_title("What sharing does to each domain, with 95% intervals")
    if len(known):  # one very wide interval must not flatten the others
        reach = np.nan_to_num((known.high - known.gain).median()) * 2 + _LEAST_SCALE
        axes.set_xlim(min(known.gain.min(), 0) - reach, max(known.gain.max(), 0) + reach)
        figure.legend(loc="outside right upper")
    return png(figure)


def _estimated(table: pd.DataFrame, measure: str, axes: Axes) -> None:
    gains = table.to_numpy()
    limit = np.nanmax([*np.abs(gains).flat, _LEAST_SCALE])
    norm = Normalize(-limit, limit)
    annotated_heatmap(
        axes, list(table), gains, "RdBu", norm, lambda d, j: amount(gains[d, j], signed=True)
    )
    axes.set_title(f"Estimated {measure_name(measure)} gain (blue helps)")


def _distances(names: list[str], values: np.ndarray, axes: Axes) -> None:
    def text(d: int, j: int) -> str:
        return "collapsed" if np.isnan(values[d, j]) else f"{values[d, j]:.3g}"

    annotated_heatmap(axes, names, values, "Blues_r", Normalize(), text)
    axes.set_title("Learned distance (darker is nearer)")


def _gates(names: list[str], values: np.ndarray, axes: Axes) -> None:
    def text(d: int, j: int) -> str:
        return "none" if np.isnan(values[d, j]) else f"{values[d, j]:.3f}"

    annotated_heatmap(axes, names, values, "Blues", Normalize(0, 1), text)
    axes.set_title("Learned gate, mean of seeds (darker is more open)")


def _gains(tables: OracleTables, measure: str, axes: Axes) -> None:
    effects = tables.matrices[measure]
    mean = effects.estimates.mean

    def text(d: int, j: int) -> str:
        size, verdict = effects.text((d, j)).replace(" ± ", "\n±"), effects.verdicts[d, j]
        return size if verdict == "undefined" else f"{size}\n{verdict}"

    # The scale reaches at least the detectable gain, so that mere noise stays pale.
    noise = effects.estimates.typically_detectable() or 0
    limit = np.nanmax([*np.abs(mean).flat, noise, _LEAST_SCALE])
    key, score = "blue helps", tables.task.label
    if not annotated_heatmap(axes, tables.names, mean, "RdBu", Normalize(-limit, limit), text):
        key += "; a dot is sure"
        rows, columns = np.nonzero(np.isin(effects.verdicts, ["helps", "hurts"]))
        axes.scatter(
            columns + 0.5, rows + 0.5, 200 / len(mean), "white", edgecolors="black", lw=0.4
        )
    axes.set_title(f"Oracle: {measure_name(measure)} gain in {score} ({key})")


def _mask(tables: OracleTables, choices: list[Sharing], title: str, axes: Axes) -> None:
    domains, seeds = range(len(tables.names)), len(choices)
    counts = np.array([[sum(j in sets[d] for sets in choices) for j in domains] for d in domains])

    def text(d: int, j: int) -> str:
        return f"{counts[d, j]}/{seeds}" if seeds > 1 else "uses" if counts[d, j] else "drops"

    annotate(axes, heatmap(axes, tables.names, counts, "Blues", Normalize(0, 1.3 * seeds)), text)
    axes.set_title(f"{title} ({'seeds that use the source' if seeds > 1 else 'blue is used'})")
