"""Figure 3: test AUC as one setting changes."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sdsp.plans.paper.exhibits.base import Change, Exhibit, VariantResult
from sdsp.plans.paper.exhibits.claims import TOLERANCE, Claim, all_gain, verdict
from sdsp.plans.paper.exhibits.drawing import AXIS_LABELS, PUBLISHED, STYLES, Style, grid, tick
from sdsp.plans.paper.variants import reproduce_config
from sdsp.render.drawing import GREY
from sdsp.render.text import printable
from sdsp.spec.spec import Spec
from sdsp.stats.samples import Sample, sides

_GAMMA, _DETACH = "selection.gamma", "selection.detach"
_PAPERS_BEST = {_GAMMA: 1e-4, "training.batch_size": 4096, "selection.prototypes": 10}
_PAPERS_DOMAINS = 3
_GAMMA_LABELS = {
    True: "γ, detached as in the released code",  # noqa: RUF001
    False: "γ, reaching the backbone as in Eq. 12",  # noqa: RUF001
}


def curves(model: Spec, domains: list[str]) -> Iterator[Change]:
    """The model as it is, and then with one key of `reproduce.vary` changed at a time."""
    yield Change({})
    for key, values in reproduce_config(model).vary.items():
        for value in values if key in model.settings() else ():
            if key == "model.experts" and isinstance(value, int):
                yield Change({key: len(domains) + max(value - _PAPERS_DOMAINS, 0)}, key)
            elif key == _GAMMA:  # it means another thing when it reaches the backbone
                yield from (Change({key: value, _DETACH: on}, key) for on in (True, False))
            else:
                yield Change({key: value}, key)


class Figure3(Exhibit):
    title = "Hyperparameters"
    tunes_each_variant = True

    @staticmethod
    def changes(model: Spec, domains: list[str]) -> list[Change]:
        is_plain = model.settings()["selection.method"] == "none"
        return [Change({})] if is_plain else list(curves(model, domains))

    def caption(self) -> str:
        text = "One setting changes at a time. The paper prints no curve's values: these are ours."
        varied = {own.variant.varied for own in self.variants}
        if varied & {"training.batch_size", "selection.prototypes"}:
            text += " Nor does it give its batch and prototype grids."
        if _GAMMA in varied:
            text += (
                " The released code detaches the prototypes from the backbone, and Eq. 12 does "
                "not, so γ is drawn both ways."  # noqa: RUF001
            )
        return text

    def numbers(self) -> pd.DataFrame:
        defaults, rows = {own.model: own for own in self.models}, []
        for own in self.variants:
            variant, default = own.variant, defaults[own.model]
            published = self.published.to_match("auc", own.model)
            row = {
                **own.labels,
                "setting": variant.varied,
                "value": variant.point.get(variant.varied or ""),
                "detach": variant.point.get(_DETACH),
                "is_default": variant.config == default.variant.config,
                **own.row(),
                **own.gain_over(default).columns("gain_over_default"),
                "seeds_collapsed": sum(bool(trial.collapsed) for trial in own.trials.values()),
                "published_auc": published if own is default else np.nan,
            }
            rows.append(row)
        values = pd.Series([row["value"] for row in rows], dtype=object)  # whole numbers stay whole
        return pd.DataFrame(rows).assign(value=values)

    def claims(self) -> Iterator[Claim]:
        for own in self.selecting:
            for key, best in _PAPERS_BEST.items():
                curve = self._curve(own, key)
                if (top := curve.pop(best, None)) and curve:
                    leads = {value: top.gain_over(other) for value, other in curve.items()}
                    sentence = f"{own.model} is best at {key} {best:g}."
                    yield Claim(
                        sentence, all_gain([*leads.values()]), _each("Its lead over", leads)
                    )
            if (baseline := self.baseline_of(own)) and (curve := self._curve(own, _GAMMA)):
                gains = {value: point.gain_over(baseline) for value, point in curve.items()}
                sentence = f"{own.model} beats its backbone at every {_GAMMA}."
                yield Claim(sentence, all_gain([*gains.values()]), _each("Its gain at", gains))
            if len(curve := self._curve(own, "model.experts")) > 1:
                fewest, *more = curve
                changes = {count: curve[count].gain_over(curve[fewest]) for count in more}
                upper, lower = (sides(changes.values(), bar) for bar in (TOLERANCE, -TOLERANCE))
                yield Claim(
                    f"{own.model} hardly depends on the number of experts (within {TOLERANCE}).",
                    verdict(((upper < 0) & (lower > 0)).all(), ((upper > 0) | (lower < 0)).any()),
                    _each(f"The change from {fewest} to", changes),
                )

    def _curve(self, model: VariantResult, key: str) -> dict[float, VariantResult]:
        """By the key's value. Claims are judged on the released, detached form of the method."""
        return {
            value: own
            for own in self.variants
            if (own.model, own.variant.varied) == (model.model, key)
            and isinstance(value := own.variant.point[key], int | float)
            and own.variant.point.get(_DETACH, True)
        }

    def draw(self, numbers: pd.DataFrame) -> Figure:
        published = numbers[numbers.setting.isna()].set_index("model").published_auc
        styles = dict(zip((own.model for own in self.selecting), cycle(STYLES)))
        colours = {own.backbone: styles[own.model][0] for own in self.selecting}
        varied = numbers.dropna(subset="setting")
        groups = varied.groupby(["setting", "detach"], sort=False, dropna=False)
        figure, panels = grid(-(-len(groups) // 3) or 1, min(len(groups), 3) or 1)
        on_one_scale = []
        for axes, ((key, detach), rows) in zip(panels.flat, groups, strict=False):
            ticks = list(dict.fromkeys(map(tick, rows.value)))
            for model, curve in rows.groupby("model", sort=False):
                x = np.array([ticks.index(tick(value)) for value in curve.value])
                _draw_curve(axes, x, curve, styles[model], published[model])
            for plain in self.plain:
                line = {"color": colours.get(plain.backbone, GREY), "ls": "--", "linewidth": 1}
                axes.axhline(plain.score().mean, label=printable(plain.model), **line)
            axes.set_xticks(range(len(ticks)), ticks)
            label = _GAMMA_LABELS[detach] if key == _GAMMA else AXIS_LABELS.get(key, key)
            axes.set(xlabel=label, ylabel="test AUC")
            if key != _GAMMA or detach:  # otherwise training can break down, far off that scale
                on_one_scale.append(axes)
        limits = [limit for axes in on_one_scale for limit in axes.get_ylim()]
        for axes in on_one_scale:
            axes.set_ylim(min(limits), max(limits))
        for axes in panels.flat[len(groups) :]:
            axes.set_axis_off()
        return figure


def _each(lead_in: str, samples: dict[float, Sample]) -> str:
    return f"{lead_in} {'; '.join(f'{value:g}: {own}' for value, own in samples.items())}."


def _draw_curve(
    axes: Axes, x: np.ndarray, rows: pd.DataFrame, style: Style, published: float
) -> None:
    (colour, marker), model = style, printable(rows.model.iloc[0])
    axes.fill_between(x, rows.test_auc_low, rows.test_auc_high, color=colour, alpha=0.15, lw=0)
    axes.plot(x, rows.test_auc, marker=marker, color=colour, markersize=4.5, label=model)
    if np.isfinite(published) and len(at := x[rows.is_default]):
        label = f"{model}, published in Table 2"
        axes.plot(at[0], published, color=colour, label=label, **PUBLISHED)
    if (collapsed := rows.seeds_collapsed.to_numpy() > 0).any():
        label = "prototypes collapsed in some seed"
        axes.plot(x[collapsed], rows.test_auc[collapsed], "kx", markersize=8, label=label)
