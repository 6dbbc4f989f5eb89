"""Tables 2 and 3 and Figure 4: models against each other."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, cycle, product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sdsp.plans.paper.exhibits.base import ALL_ROWS, Exhibit, VariantResult
from sdsp.plans.paper.exhibits.cells import Columns, formatted, model_columns, stars, with_interval
from sdsp.plans.paper.exhibits.claims import TOLERANCE, Claim, all_gain, calls, verdict
from sdsp.plans.paper.exhibits.drawing import PUBLISHED, STYLES, error_bars, grid
from sdsp.render.drawing import GREY
from sdsp.render.text import printable
from sdsp.stats.samples import Sample, holm_p_values, sides

_MOST_DOMAIN_COLUMNS = 8


class _Comparison(Exhibit):
    @abstractmethod
    def rival_of(self, model: VariantResult) -> VariantResult | None:
        """The model that a selecting one's `gain` and `star` are measured against."""

    def numbers(self) -> pd.DataFrame:
        """For each model, a row per domain and then one over all rows."""
        rows, tested = [], []
        for own, d in product(self.models, self.domains_and_all):
            rival = self.rival_of(own) if own in self.selecting else None
            control = self.control_of(own) if own in self.selecting else None
            gain, part = own.gain_over(rival, d), "" if d is None else f"/{self.domains[d]}"
            tested.append(gain if self.is_judged(d) else Sample())
            row = {
                **own.labels,
                "domain": ALL_ROWS if d is None else self.domains[d],
                **own.row(d),
                **own.score(d, "logloss").columns("test_logloss"),
                "against": rival and rival.model,
                **gain.columns("gain"),
                **own.gain_over(control, d).columns("gain_over_same_size"),
                "published_auc": self.published.value(f"auc{part}", own.model),
                "published_logloss": self.published.value(f"logloss{part}", own.model),
                "published_comparable": self.published.comparable,
            }
            rows.append(row)
        return pd.DataFrame(rows).assign(p_holm=holm_p_values(tested), star=calls(tested) > 0)

    def _auc_columns(self, numbers: pd.DataFrame) -> tuple[pd.DataFrame, Columns]:
        """The numbers over all rows, and the columns that both tables begin with."""
        step = len(self.domains_and_all)
        *by_domain, whole = (numbers[start::step] for start in range(step))
        columns = model_columns(whole)
        if len(self.domains) <= _MOST_DOMAIN_COLUMNS:
            for name, rows in zip(self.domains, by_domain, strict=True):
                columns[f"AUC, {name}"] = formatted(rows.test_auc, ".4f") + stars(rows)
        columns["AUC"] = with_interval(whole, "test_auc") + stars(whole)
        columns[f"AUC as {self.published.label}"] = formatted(whole.published_auc, ".4f")
        return whole, columns

    def _published_gain(self, own: VariantResult, rival: VariantResult) -> float:
        ours, theirs = (self.published.to_match("auc", one.model) for one in (own, rival))
        return ours - theirs


def _beats(
    own: VariantResult, rival: VariantResult, called: str = "", claimed: float = np.nan
) -> Claim:
    gain = own.gain_over(rival)
    published = f"; published {claimed:+.4f}" if np.isfinite(claimed) else ""
    evidence = f"Test AUC {gain} against {rival.model}, over {len(gain)} seeds{published}."
    return Claim(f"{own.model} beats {called or rival.model}.", all_gain([gain], claimed), evidence)


class Table2(_Comparison):
    title = "Test scores of every model"
    _BEST = "the baseline that is best on validation rows"

    @cached_property
    def best(self) -> VariantResult | None:
        def objective(model: VariantResult) -> float:
            return float(np.mean([trial.outcome.objective for trial in model.trials.values()]))

        return max((own for own in self.plain if own.trials), key=objective, default=None)

    def rival_of(self, model: VariantResult) -> VariantResult | None:
        return self.best

    def caption(self) -> str:
        return self.about_stars(f"gain over {self._BEST} ({self.best.model})") if self.best else ""

    def claims(self) -> Iterator[Claim]:
        for own in self.selecting:
            if self.best:
                # The paper claims its gain over its own best baseline, which may be another.
                gains = pd.Series([self._published_gain(own, plain) for plain in self.plain])
                yield _beats(own, self.best, self._BEST, gains.min())
        yield from self._reach_published("baseline", self.plain)
        yield from self._reach_published("SDSP model", self.selecting)

    def _reach_published(self, who: str, models: list[VariantResult]) -> Iterator[Claim]:
        gaps = {
            own.model: own.score() - published
            for own in models
            if np.isfinite(published := self.published.to_match("auc", own.model))
        }
        if gaps:
            short = [name for name, gap in gaps.items() if not gap.mean >= -TOLERANCE]
            shown = short or [min(gaps, key=lambda name: gaps[name].mean)]
            evidence = "; ".join(f"{name} {gaps[name]}" for name in shown)
            yield Claim(
                f"Each {who} reaches its published AUC, less {TOLERANCE}.",
                verdict(not short, (sides(gaps.values(), -TOLERANCE) < 0).any()),
                f"{'Short' if short else 'The lowest'}, against the published value: {evidence}.",
            )

    def columns(self, numbers: pd.DataFrame) -> Columns:
        whole, columns = self._auc_columns(numbers)
        return columns | {
            "Log loss": with_interval(whole, "test_logloss"),
            f"Log loss as {self.published.label}": formatted(whole.published_logloss, ".4f"),
        }


class Table3(_Comparison):
    title = "Backbones with and without SDSP"
    rival_of = Exhibit.baseline_of

    def caption(self) -> str:
        return self.about_stars("gain over the baseline with the same backbone")

    def claims(self) -> Iterator[Claim]:
        gains: dict[str, tuple[str, Sample]] = {}  # by backbone: its baseline, and the gain over it
        for own in self.selecting:
            if baseline := self.baseline_of(own):
                yield _beats(own, baseline, claimed=self._published_gain(own, baseline))
                gains.setdefault(own.backbone, (baseline.model, own.gain_over(baseline)))
            if (control := self.control_of(own)) and control is not baseline:
                yield _beats(own, control, "the same network without SDSP")
        if "mmoe" in gains and len(gains) > 1:
            _, of_mmoe = gains.pop("mmoe")
            leads = {name: of_mmoe - gain for name, gain in gains.values()}
            evidence = "; ".join(f"less {name}'s: {lead}" for name, lead in leads.items())
            yield Claim("MMOE gains most.", all_gain([*leads.values()]), f"Its gain, {evidence}.")

    def columns(self, numbers: pd.DataFrame) -> Columns:
        whole, columns = self._auc_columns(numbers)
        return columns | {
            "Gain over baseline": with_interval(whole, "gain", "+z.4f"),
            "Gain over same size": with_interval(whole, "gain_over_same_size", "+z.4f"),
        }


class Figure4(_Comparison):
    title = "Ablations"
    rival_of = Exhibit.control_of

    def caption(self) -> str:
        return (
            "Random picks any domains at each round. Average measures the distance between mean "
            "representations. The same network without selection is our addition."
        )

    def claims(self) -> Iterator[Claim]:
        best_first = ("sdsp", "average", "random")
        ranked = [own for method in best_first for own in self.models if own.method == method]
        for better, worse in combinations(ranked, 2):
            if better.backbone == worse.backbone and better.method != worse.method:
                yield _beats(better, worse)

    def draw(self, numbers: pd.DataFrame) -> Figure:
        groups = numbers.groupby("model", sort=False).tail(1).groupby("backbone", sort=False)
        figure, panels = grid(1, len(groups), shared=True)
        scores = {own.model: [*own.score().by_seed.values()] for own in self.models}
        for axes, (backbone, rows), style in zip(panels.flat, groups, cycle(STYLES)):
            x = np.arange(len(rows))
            error_bars(axes, x, rows, "test_auc", style)
            for place, each in enumerate(scores[model] for model in rows.model):
                axes.plot([place + 0.15] * len(each), each, ".", c=GREY, ms=4, label="one seed")
            if (published := rows.published_auc.where(rows.published_comparable)).count():
                axes.plot(x, published, color="black", label="published in Table 2", **PUBLISHED)
            axes.set_xticks(x, ["SDSP" if m == "sdsp" else m.capitalize() for m in rows.method])
            axes.set(xlabel="selection", xlim=(-0.5, len(x) - 0.5))
            axes.set_title(printable(backbone.upper()))
        panels[0, 0].set_ylabel("test AUC")
        return figure
