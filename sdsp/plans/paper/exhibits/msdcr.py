"""The MSDCR paper's comparison, its ablation, and its curves over width and aspects."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sdsp.plans.paper.exhibits.base import Exhibit, VariantResult
from sdsp.plans.paper.exhibits.cells import Columns, model_columns, stars, with_interval
from sdsp.plans.paper.exhibits.claims import Claim, all_gain, calls
from sdsp.plans.paper.exhibits.drawing import AXIS_LABELS, STYLES, error_bars, grid, tick
from sdsp.plans.paper.exhibits.hyperparameters import curves
from sdsp.render.drawing import axis_names
from sdsp.render.text import printable
from sdsp.stats.samples import Sample, holm_p_values

_MEAN = "mean of domains"
_OTHER_METRICS = ("hr_at_10", "ndcg_at_5", "hr_at_5", "full_ndcg_at_10", "full_hr_at_10")
_PRINTED_METRICS = ("ndcg_at_10", "hr_at_10", "full_ndcg_at_10")


def _row(own: VariantResult, d: int | None, domains: list[str]) -> dict[str, Any]:
    row = {"model": own.model, "domain": _MEAN if d is None else domains[d], **own.row(d)}
    for metric in _OTHER_METRICS:
        is_measured = own.variant.config["training.catalogue_users"] or "full" not in metric
        row |= (own.score(d, metric) if is_measured else Sample()).columns(f"test_{metric}")
    return row


class _Leads(Exhibit):
    """The first model against each of the others."""

    task, drops_recipe = "ranking", False

    def caption(self) -> str:
        return (
            "Each test item is ranked among 99 that its user has not met, or among all of those "
            f"(full). {self.about_stars('lead or loss in NDCG@10')}"
        )

    def numbers(self) -> pd.DataFrame:
        """A row per domain and model. `lead` is the first model's, over the row's."""
        first, rows, tested = self.models[0], [], []
        for d, own in product(self.domains_and_all, self.models):
            lead = Sample() if own is first else first.gain_over(own, d)
            tested.append(lead if self.is_judged(d) else Sample())
            rows.append(_row(own, d, self.domains) | lead.columns("lead"))
        return pd.DataFrame(rows).assign(p_holm=holm_p_values(tested), star=calls(tested) != 0)

    def columns(self, numbers: pd.DataFrame) -> Columns:
        leads = with_interval(numbers, "lead", "+z.4f") + stars(numbers)
        return {
            "Domain": numbers.domain,
            **model_columns(numbers),
            **{
                self.plan.task.label_of(name): with_interval(numbers, f"test_{name}")
                for name in _PRINTED_METRICS
            },
            f"Lead of {self.models[0].model}": leads,
        }


class Comparison(_Leads):
    title = "MSDCR against other models"

    def claims(self) -> Iterator[Claim]:
        first, *others = self.models
        judged = list(filter(self.is_judged, range(len(self.domains))))
        for other in others if judged else ():
            leads = {self.domains[d]: first.gain_over(other, d) for d in judged}
            evidence = "; ".join(f"{name} {lead}" for name, lead in leads.items())
            sentence = f"{first.model} beats {other.model} in every domain."
            yield Claim(sentence, all_gain([*leads.values()]), f"Test NDCG@10: {evidence}.")


class Ablation(_Leads):
    title = "MSDCR without each of its parts"

    def claims(self) -> Iterator[Claim]:
        first, *others = self.models
        for other in others:
            lead, sentence = first.gain_over(other), f"{first.model} beats {other.model}."
            yield Claim(sentence, all_gain([lead]), f"Test NDCG@10 {lead}, as a {_MEAN}.")


class Sizes(Exhibit):
    title = "MSDCR by width and number of aspects"
    task, drops_recipe = "ranking", False
    changes = staticmethod(curves)

    def caption(self) -> str:
        return "One setting changes at a time, at the rate that is best for the spec's own sizes."

    def numbers(self) -> pd.DataFrame:
        rows = [
            {"setting": key, "value": own.variant.point[key]} | _row(own, d, self.domains)
            for own, d in product(self.variants, self.domains_and_all)
            if (key := own.variant.varied)
        ]
        return pd.DataFrame(rows, columns=None if rows else ["setting", "value", "model", "domain"])

    def draw(self, numbers: pd.DataFrame) -> Figure:
        groups, labels = numbers.groupby(["model", "setting"], sort=False), {_MEAN: _MEAN}
        if len(self.domains) < len(STYLES):
            labels = dict(zip(self.domains, axis_names(self.domains), strict=True))
        figure, panels = grid(1, len(groups) or 1, shared=True)
        for axes, ((model, key), rows) in zip(panels.flat, groups, strict=False):
            for place, (domain, label) in enumerate(labels.items()):
                curve, style = rows[rows.domain == domain], STYLES[place]
                x = np.arange(len(curve)) + 0.06 * (place - (len(labels) - 1) / 2)
                error_bars(axes, x, curve, "test_ndcg_at_10", style, label)
                axes.plot(x, curve.test_ndcg_at_10, color=style[0], linewidth=1)
            ticks = list(dict.fromkeys(map(tick, rows.value)))
            axes.set_xticks(range(len(ticks)), ticks)
            axes.set_xlabel(AXIS_LABELS.get(key, key))
            axes.set_title(printable(model) * (numbers.model.nunique() > 1))
        panels[0, 0].set_ylabel("test NDCG@10")
        return figure
