"""The paper's figures. Each draws the result's `numbers` and nothing else."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from sdsp.plans.paper.hyperparameters import GAMMA
from sdsp.plans.paper.msdcr import MEAN
from sdsp.plans.paper.result import ExhibitResult
from sdsp.plans.paper.seeds import MARGIN
from sdsp.render.drawing import BLUE, GREY, ORANGE, axis_names
from sdsp.render.heatmap import annotate, heatmap, side_by_side
from sdsp.render.text import printable, setting_value
from sdsp.wording import amount

_STYLES = list(zip((BLUE, ORANGE, "#1b7837", "#762a83", "#555555"), "osD^v", strict=True))
_PANEL = 3.3, 2.6  # inches
_MOST_ACROSS = 4
_AXES = {
    (GAMMA, True): "γ, detached as in the released code",  # noqa: RUF001
    (GAMMA, False): "γ, reaching the backbone as in Eq. 12",  # noqa: RUF001
    ("model.embedding_width", None): "width d",
    ("model.aspects", None): "aspects M",
    ("model.experts", None): "experts",
    ("training.batch_size", None): "batch size (our grid)",
    ("selection.prototypes", None): "prototypes (our grid)",
}
_PUBLISHED: dict[str, Any] = {
    "marker": "*",
    "markersize": 10,
    "markerfacecolor": "white",
    "linestyle": "",
}


def figure_of(result: ExhibitResult) -> Figure | None:
    """None for a table. Call it inside `house_style`."""
    drawers: dict[str, Callable[[ExhibitResult], Figure]] = {
        "figure1": _transfer,
        "figure3": _hyperparameters,
        "figure4": _ablations,
        "figure5": _transfer,
        "figure6": _distances,
        "msdcr-sizes": _sizes,
    }
    if result.shows not in drawers:
        return None
    figure = drawers[result.shows](result)
    for axes in figure.axes:
        if axes.get_ylabel().startswith("test "):  # the interval of two seeds can pass any score
            axes.set_ylim(*np.clip(axes.get_ylim(), 0, 1))
    seeds = sorted({len(own.trials) for own in result.results.arms})
    span = f"{seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else seeds[0]
    title = f"{printable(result.title)}\nMeans and 95% intervals; seeds: {span}"
    figure.suptitle(title, x=0.01, ha="left", size=10)
    return figure


def _grid(rows: int, columns: int, shared: bool = False) -> tuple[Figure, np.ndarray]:
    size = max(_PANEL[0] * columns, 6.6), _PANEL[1] * rows + 0.8
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, sharey=shared)
    for axes in panels.flat:
        axes.grid(axis="y", color="#e8e8e8", linewidth=0.6)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.set_axisbelow(True)
    return figure, panels


def _legend(figure: Figure) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    handles = {label: handle for own in pairs for handle, label in own}
    if handles:
        figure.legend(
            handles.values(), handles, loc="outside lower center", ncols=min(len(handles), 3)
        )


def _points(
    axes: Axes,
    x: np.ndarray,
    rows: pd.DataFrame,
    name: str,
    style: tuple[str, str],
    label: str = "",
) -> None:
    half = rows[f"{name}_high"] - rows[name]
    colour, marker = style
    axes.errorbar(x, rows[name], half, fmt=marker, color=colour, ms=4.5, capsize=2.5, label=label)


def _hyperparameters(result: ExhibitResult) -> Figure:
    numbers = result.numbers.replace({"detach": {np.nan: None}})
    whole, varied = numbers[numbers.setting.isna()], numbers.dropna(subset="setting")
    keys = list(dict.fromkeys(zip(varied.setting, varied.detach, strict=True)))
    styles = dict(zip(whole.model[whole.method != "none"], cycle(_STYLES)))
    colours = {
        backbone: styles[model][0]
        for model, backbone in zip(whole.model, whole.backbone, strict=True)
        if model in styles
    }
    figure, panels = _grid(-(-len(keys) // 3) or 1, min(len(keys), 3) or 1)
    for axes, key in zip(panels.flat, keys, strict=False):
        rows = varied[[pair == key for pair in zip(varied.setting, varied.detach, strict=True)]]
        ticks = list(dict.fromkeys(map(_tick, rows.value)))
        for model, curve in rows.groupby("model", sort=False):
            x = np.array([ticks.index(_tick(value)) for value in curve.value])
            _curve(axes, x, curve, styles[model], whole.published_auc[whole.model == model].item())
        for plain in whole[whole.method == "none"].itertuples():
            line = {"color": colours.get(plain.backbone, GREY), "linestyle": "--", "linewidth": 1}
            axes.axhline(plain.test_auc, label=printable(plain.model), **line)
        axes.set_xticks(range(len(ticks)), ticks)
        axes.set(xlabel=_AXES.get(key, key[0]), ylabel="test AUC")
    # One scale, but for the panel in which training can break down.
    alike = [axes for axes, key in zip(panels.flat, keys, strict=False) if key != (GAMMA, False)]
    limits = [limit for axes in alike for limit in axes.get_ylim()]
    for axes in alike:
        axes.set_ylim(min(limits), max(limits))
    for axes in panels.flat[len(keys) :]:
        axes.set_axis_off()
    _legend(figure)
    return figure


def _tick(value: object) -> str:
    if isinstance(value, float) and 0 < value < 0.01:
        return np.format_float_scientific(value, trim="-", exp_digits=1)
    return f"{value:g}" if isinstance(value, float) else printable(setting_value(value))


def _curve(
    axes: Axes, x: np.ndarray, rows: pd.DataFrame, style: tuple[str, str], published: float
) -> None:
    (colour, marker), model = style, printable(rows.model.iloc[0])
    axes.fill_between(x, rows.test_auc_low, rows.test_auc_high, color=colour, alpha=0.15, lw=0)
    axes.plot(x, rows.test_auc, marker=marker, color=colour, markersize=4.5, label=model)
    if np.isfinite(published) and len(at := x[rows.is_default]):
        axes.plot(
            at[0], published, color=colour, label=f"{model}, published in Table 2", **_PUBLISHED
        )
    if (collapsed := rows.seeds_collapsed.to_numpy() > 0).any():
        label = "prototypes collapsed in some seed"
        axes.plot(x[collapsed], rows.test_auc[collapsed], "kx", markersize=8, label=label)


def _sizes(result: ExhibitResult) -> Figure:
    numbers, names = result.numbers, result.plan.data.domains
    curves = numbers.groupby(["model", "setting"], sort=False)
    figure, panels = _grid(1, len(curves) or 1, shared=True)
    shown = dict(zip(names, axis_names(names), strict=True)) if len(names) < len(_STYLES) else {}
    for axes, ((model, key), rows) in zip(panels.flat, curves, strict=False):
        ticks = list(dict.fromkeys(map(_tick, rows.value)))
        for place, (domain, label) in enumerate((shown or {MEAN: MEAN}).items()):
            curve, style = rows[rows.domain == domain], _STYLES[place]
            x = np.arange(len(curve)) + 0.06 * (place - max(len(shown) - 1, 0) / 2)
            _points(axes, x, curve, "test_ndcg_at_10", style, label)
            axes.plot(x, curve.test_ndcg_at_10, color=style[0], linewidth=1)
        axes.set_xticks(range(len(ticks)), ticks)
        axes.set_xlabel(_AXES.get((key, None), key))
        axes.set_title(printable(model) * (numbers.model.nunique() > 1))
    panels[0, 0].set_ylabel("test NDCG@10")
    _legend(figure)
    return figure


def _ablations(result: ExhibitResult) -> Figure:
    groups = result.numbers.groupby("model", sort=False).tail(1).groupby("backbone", sort=False)
    figure, panels = _grid(1, len(groups), shared=True)
    scores = {own.model: own.score() for own in result.results.whole}
    for axes, (backbone, rows), style in zip(panels.flat, groups, cycle(_STYLES)):
        x = np.arange(len(rows))
        _points(axes, x, rows, "test_auc", style)
        for place, model in enumerate(rows.model):
            axes.plot(
                [place + 0.15] * len(scores[model]),
                scores[model],
                ".",
                color=GREY,
                ms=4,
                label="one seed",
            )
        if (published := rows.published_auc.where(rows.published_comparable)).count():
            axes.plot(x, published, color="black", label="published in Table 2", **_PUBLISHED)
        axes.set_xticks(x, [{"sdsp": "SDSP"}.get(name, name.capitalize()) for name in rows.method])
        axes.set(title=printable(backbone.upper()), xlabel="selection", xlim=(-0.5, len(x) - 0.5))
    panels[0, 0].set_ylabel("test AUC")
    _legend(figure)
    return figure


def _transfer(result: ExhibitResult) -> Figure:
    """For each domain, its AUC and then its gain over training alone."""
    names, numbers = result.plan.data.domains, result.numbers
    short = dict(zip(names, axis_names(names), strict=True))
    ticks = {f"with {name}": f"+ {label}" for name, label in short.items()}
    across = len(names) <= _MOST_ACROSS
    figure, panels = _grid(2, len(names)) if across else _grid(len(names), 2)
    models = list(dict.fromkeys(numbers.model))
    for name, pair in zip(names, panels.T if across else panels, strict=True):
        for place, (model, style) in enumerate(zip(models, cycle(_STYLES))):
            rows = numbers[(numbers.domain == name) & (numbers.model == model)]
            x = np.arange(len(rows)) + 0.5 * (place + 0.5) / len(models) - 0.25
            _points(pair[0], x, rows, "test_auc", style, printable(model))
            _points(pair[1], x, rows, "gain", style)
        labels = [ticks.get(label, label) for label in rows.trained]
        slant = {"rotation": 35, "ha": "right"} if len(labels) * max(map(len, labels)) > 36 else {}
        for axes, quantity in zip(pair, ("test AUC", "gain over training alone"), strict=True):
            axes.set_xticks(range(len(labels)), labels, **slant)
            axes.set(ylabel=quantity, xlim=(-0.5, len(labels) - 0.5))
        pair[0].set_title(f"Scored on {short[name]}")
        pair[1].axhline(0, color="black", linewidth=0.8)
    _legend(figure)
    return figure


def _distances(result: ExhibitResult) -> Figure:
    names = result.plan.data.domains

    def square(column: str) -> np.ndarray:
        table = result.numbers.pivot(index="domain", columns="source", values=column)
        return np.asarray(table.loc[names, names], dtype=float)

    def changes(axes: Axes) -> None:
        mean = square("change_without_source")
        judged = list(map(result.results.is_judged, range(len(names))))
        half, limit = (
            square("change_without_source_high") - mean,
            np.nanmax([*np.abs(mean[judged]).flat, MARGIN]),
        )
        mesh = heatmap(axes, names, mean, "RdBu_r", Normalize(-limit, limit))
        if not annotate(
            axes, mesh, lambda d, j: amount(mean[d, j], half[d, j], True).replace(" ± ", "\n±")
        ):
            axes.figure.colorbar(mesh, shrink=0.8)
        axes.set_title(
            "Change in test AUC without the source\n(negative, in blue: the source helps)"
        )

    def distances(axes: Axes) -> None:
        mean = square("distance")
        half, unreliable = square("distance_high") - mean, square("distance_unreliable")

        def text(d: int, j: int) -> str:
            spread = f"\n±{half[d, j]:.2g}" if np.isfinite(half[d, j]) else ""
            spread = "\nunreliable" if unreliable[d, j] else spread
            return "undefined" if np.isnan(mean[d, j]) else f"{mean[d, j]:.3g}{spread}"

        if not annotate(
            axes, mesh := heatmap(axes, names, mean, "Blues_r", Normalize(vmin=0)), text
        ):
            axes.figure.colorbar(mesh, shrink=0.8)
        axes.set_title("Learned distance at the best epoch\n(darker is nearer)")

    figure = side_by_side([changes, distances], names)
    figure.set_figheight(figure.get_figheight() + 0.8)
    return figure
