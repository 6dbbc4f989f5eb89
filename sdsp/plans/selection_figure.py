"""One trial's distances or gates, and its masks, over time."""

from itertools import permutations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from sdsp.ledger.records import Record
from sdsp.render.drawing import BLUE, ORANGE, axis_names, house_style, png

_MOST_LINES = 6
_MOST_LABELLED_PAIRS = 30


@house_style()
def selection_figure(record: Record, domains: list[str]) -> bytes:
    history = record.history
    pairs = list(permutations(range(len(domains)), 2))
    sources, targets = np.array(pairs).T
    names = axis_names(domains)
    edges = np.array([0, *(point.epoch for point in history)])

    # Margins are worked out here because every trial draws this, and a layout engine is slow.
    margin = 1.4 + 0.15 * max(map(len, names))  # inches for a label with two names
    width = 5.5 + 2 * margin
    figure = Figure(figsize=(width, 5.4 + 0.16 * min(len(pairs), _MOST_LABELLED_PAIRS)))
    grid = {"left": margin / width, "right": 1 - margin / width, "top": 0.94, "bottom": 0.08}
    above, below = figure.subplots(2, sharex=True, gridspec_kw=grid)

    has_gates = history[0].scores.gates is not None
    matrices = [point.scores.gates if has_gates else point.distances for point in history]
    verb = "from" if has_gates else "to"
    if matrices[0] is None:
        above.text(
            0.5, 0.5, "This method measures no distances.", ha="center", transform=above.transAxes
        )
        above.set_axis_off()
    else:
        distances = np.array(matrices, dtype=float)[:, sources, targets]
        if len(pairs) <= _MOST_LINES:
            lines = above.plot(edges[1:], distances, marker=".")
            labels = [f"{names[a]} {verb} {names[b]}" for a, b in pairs]
            above.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1))
            above.set_ylim(0, 1 if has_gates else None)
        else:
            mesh = above.pcolormesh(edges, np.arange(len(pairs) + 1), distances.T)
            figure.colorbar(mesh, cax=above.inset_axes((1.02, 0, 0.03, 1)))
            _label_pairs(above, pairs, names, verb)
        gaps = "; gaps are collapsed prototypes" if np.isnan(distances).any() else ""
        title = f"Distance between domains (lower is nearer{gaps})"
        above.set_title("Mean gate (higher is more open)" if has_gates else title)

    masks = np.array([point.selected for point in history])[:, sources, targets]
    colours = ListedColormap(["#eeeeee", BLUE])
    below.pcolormesh(edges, np.arange(len(pairs) + 1), masks.T, cmap=colours, vmin=0, vmax=1)
    _label_pairs(below, pairs, names, "uses")
    below.set(title="Mask (blue: selected, grey: masked)", xlabel="epoch")
    below.set_xlim(0, edges[-1] * 1.02)
    for best in set(record.outcome.best_points) if record.outcome else ():
        for axes in (above, below) if matrices[0] else (below,):
            marker = axes.axvline(history[best].epoch, color=ORANGE, linestyle="--")
        below.legend([marker], ["best checkpoint"], loc="upper left", bbox_to_anchor=(1, 1))
    return png(figure)


def _label_pairs(axes: Axes, pairs: list[tuple[int, int]], names: list[str], verb: str) -> None:
    axes.set_ylim(len(pairs), 0)
    if len(pairs) <= _MOST_LABELLED_PAIRS:
        axes.set_yticks(
            np.arange(len(pairs)) + 0.5, [f"{names[a]} {verb} {names[b]}" for a, b in pairs]
        )
        axes.hlines(range(1, len(pairs)), 0, 1, "white", transform=axes.get_yaxis_transform())
    else:
        shown = range(0, len(names), -(-len(names) // _MOST_LABELLED_PAIRS))
        middles = [(d + 0.5) * (len(names) - 1) for d in shown]
        axes.set_yticks(middles, [f"{names[d]} {verb} …" for d in shown])
