"""A search's history, its settings' importance, and the objective against each setting."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from sdsp.ledger.records import Trial, measure_of
from sdsp.plans.search.finalists import searched
from sdsp.plans.search.importance import MIN_TRIALS, importances
from sdsp.plans.search.result import Result
from sdsp.plans.search.seed_noise import SeedNoise
from sdsp.render.drawing import BLUE, GREY, ORANGE, house_style, png
from sdsp.render.text import setting_value
from sdsp.spec.space import Choices, Dimension

_COLUMNS = 3
_THINNEST_BAND = 1e-5


@house_style()
def search_figures(result: Result) -> dict[str, bytes]:
    """PNG files by name. Needs a complete trial."""
    assert result.winner
    trials = [t for t in searched(result.records) if t.record.state in ("complete", "pruned")]
    winner = result.winner.trial
    figures = {"history.png": _history(trials, winner, result.noise)}
    if result.plan.space:
        figures["importance.png"] = _importance(importances(trials, result.plan.space))
        figures[f"{result.plan.task.main_metric}_by_setting.png"] = _by_setting(
            trials, winner, result.plan.space, result.noise
        )
    return {name: png(figure) for name, figure in figures.items()}


def _single_axes(height: float, left: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(9, height))
    figure.subplots_adjust(left=left, right=0.97, top=1 - 0.4 / height, bottom=0.55 / height)
    return figure, figure.subplots()


def _history(trials: list[Trial], winner: Trial, noise: SeedNoise | None) -> Figure:
    figure, axes = _single_axes(4.5, left=0.1)
    complete = [trial for trial in trials if trial.record.state == "complete"]
    best = np.maximum.accumulate([trial.objective or 0 for trial in complete])
    numbers = [*(trial.number for trial in complete), trials[-1].number]
    axes.step(numbers, [*best, best[-1]], where="post", color=BLUE, lw=1, label="best so far")
    _scatter(axes, trials, winner, lambda trial: trial.number)
    _band(axes, trials, winner, noise)
    axes.set(title="Search history", xlabel="trial", ylabel=_score_label(axes, trials))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def _importance(shares: dict[str, float]) -> Figure:
    figure, axes = _single_axes(1.6 + 0.4 * len(shares), left=0.22)
    axes.set_title("Importance of each setting (fANOVA; rough with few trials)")
    if shares:
        axes.bar_label(axes.barh(list(shares), list(shares.values()), color=BLUE), fmt=" %.2f")
        axes.set(xlabel="share of the variation in the objective", xlim=(0, 1.05))
        axes.invert_yaxis()
    else:
        axes.text(0, 0.5, f"It takes {MIN_TRIALS} finished trials that differ.")
        axes.set_axis_off()
    return figure


def _by_setting(
    trials: list[Trial], winner: Trial, space: dict[str, Dimension], noise: SeedNoise | None
) -> Figure:
    rows = len(space) // _COLUMNS + 1  # leaves a cell for the legend
    figure = Figure(figsize=(11, 3.3 * rows))
    spacing = {
        "left": 0.08,
        "right": 0.98,
        "top": 1 - 0.15 / rows,
        "bottom": 0.16 / rows,
        "hspace": 0.3,
    }
    cells = list(
        figure.subplots(rows, _COLUMNS, sharey=True, squeeze=False, gridspec_kw=spacing).flat
    )
    for index, (key, dimension) in enumerate(space.items()):
        _setting_panel(cells[index], trials, winner, key, dimension)
        _band(cells[index], trials, winner, noise)
        if index % _COLUMNS == 0:
            cells[index].set_ylabel(_score_label(cells[index], trials))
    for spare in cells[len(space) :]:
        spare.set_axis_off()
    cells[len(space)].legend(*cells[0].get_legend_handles_labels(), loc="center")
    figure.suptitle(f"Validation {measure_of(trials)} against each setting", x=0.08, ha="left")
    return figure


def _setting_panel(
    axes: Axes, trials: list[Trial], winner: Trial, key: str, dimension: Dimension
) -> None:
    def position(trial: Trial) -> float:
        value = trial.proposal.params[key]
        if isinstance(dimension, Choices):
            # Spread a little, or equal choices would hide each other.
            return dimension.choices.index(value) + 0.04 * (trial.number % 7 - 3)
        return float(value)

    _scatter(axes, [t for t in trials if key in t.proposal.params], winner, position)
    axes.set_xlabel(key)
    if isinstance(dimension, Choices):
        axes.set_xticks(range(len(dimension.choices)), map(setting_value, dimension.choices))
        axes.set_xlim(-0.5, len(dimension.choices) - 0.5)
    elif dimension.log:
        axes.set_xscale("log")
        axes.set_xlim(dimension.low / 1.3, dimension.high * 1.3)
        middle = (dimension.low * dimension.high) ** 0.5
        digits = 1 if dimension.high >= 4 * dimension.low else 4
        ticks = [dimension.low, float(f"{middle:.{digits}g}"), dimension.high]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())


def _score_label(axes: Axes, trials: list[Trial]) -> str:
    return f"best validation {measure_of(trials)}" + (
        "" if axes.get_yscale() == "linear" else "\n(uneven scale)"
    )


def _band(axes: Axes, trials: list[Trial], winner: Trial, noise: SeedNoise | None) -> None:
    """A setting has no effect to speak of if its values all reach into this."""
    if not (noise and noise.gap > _THINNEST_BAND):
        return
    top, gap = winner.objective or 0, noise.gap
    label = f"within seed noise of the winner\n(measured over {noise.seeds} seeds)"
    axes.axhspan(top - gap, top, color=ORANGE, alpha=0.16, lw=0, zorder=0, label=label)

    # Linear near the winner and logarithmic below, or one poor trial would make the band a line.
    def squeeze(auc: ArrayLike) -> np.ndarray:
        return np.asarray(np.arcsinh(np.subtract(auc, top) / gap))

    def expand(height: ArrayLike) -> np.ndarray:
        return np.asarray(top + gap * np.sinh(height))

    heights = squeeze([top - gap, *(trial.objective or 0 for trial in trials)])
    ticks = expand(np.linspace(heights.min(), 0, 6)).round(4)
    axes.set_yscale("function", functions=(squeeze, expand))
    axes.set_yticks(np.unique(ticks))
    axes.set_ylim(*expand([heights.min() - 0.25, heights.max() + 0.25]))


def _scatter(
    axes: Axes, trials: list[Trial], winner: Trial, position: Callable[[Trial], float]
) -> None:
    pruned = [trial for trial in trials if trial.record.state == "pruned"]
    groups = {
        "pruned (best before it was stopped)": (GREY, "x", 24, pruned),
        "complete": (BLUE, "o", 24, [t for t in trials if t.record.state == "complete"]),
        "winner": (ORANGE, "*", 160, [t for t in trials if t is winner]),
    }
    for label, (colour, marker, size, members) in groups.items():
        values = [trial.objective or 0 for trial in members]
        axes.scatter(list(map(position, members)), values, size, colour, marker=marker, label=label)
    axes.grid(axis="y", alpha=0.25)
