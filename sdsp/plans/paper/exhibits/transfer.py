"""Figures 1, 5 and 6: what one domain's rows do to another's test AUC."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, cycle, permutations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from sdsp.plans.paper.exhibits.base import Change, Exhibit, VariantResult
from sdsp.plans.paper.exhibits.claims import MARGIN, Claim, all_gain, calls, verdict
from sdsp.plans.paper.exhibits.drawing import STYLES, error_bars, grid
from sdsp.render.drawing import axis_names
from sdsp.render.heatmap import annotated_heatmap, side_by_side
from sdsp.render.text import printable
from sdsp.spec.spec import Spec
from sdsp.stats.samples import Sample, holm_p_values, sides, signs
from sdsp.wording import amount

_STOPPING = "Each domain is scored at its own best validation point."
_MOST_ACROSS = 4  # with more domains, each gets a row of panels and not a column


def _subsets(domains: list[str], sizes: set[int]) -> list[Change]:
    """As in an oracle, each domain is scored at its own best point."""
    return [
        Change({"training.domains": list(subset), "training.checkpoint": "per_domain"})
        for size in sorted(sizes, reverse=True)
        for subset in combinations(domains, size)
    ]


def _trained_on(exhibit: Exhibit, model: str, subset: set[int]) -> VariantResult:
    wanted = model, [exhibit.domains[d] for d in sorted(subset)]
    return next(
        o for o in exhibit.variants if (o.model, o.variant.subset or exhibit.domains) == wanted
    )


class _Cell(NamedTuple):
    model: str
    domain: int
    source: int


class _Transfer(NamedTuple):
    gain: Sample
    call: int  # +1 if it helps, -1 if it hurts, and otherwise 0
    may_hurt: bool  # by the margin or more
    may_help: bool


class _Pairwise(Exhibit):
    """What each domain gains by training with one other, or with all, over training alone."""

    @staticmethod
    def changes(model: Spec, domains: list[str]) -> list[Change]:
        return _subsets(domains, {len(domains), 2, 1})

    def _gain(self, model: str, d: int, subset: set[int]) -> Sample:
        return _trained_on(self, model, subset).gain_over(_trained_on(self, model, {d}), d)

    @cached_property
    def cells(self) -> dict[_Cell, _Transfer]:
        """Those that may decide a claim. Each model's are one family, as in an oracle's matrix."""
        found, pairs = {}, list(permutations(range(len(self.domains)), 2))
        for own in self.models:
            gains = [self._gain(own.model, d, {d, j}) for d, j in pairs]
            tests = calls(gains), sides(gains, -MARGIN) <= 0, sides(gains, MARGIN) >= 0
            for (d, j), gain, *results in zip(pairs, gains, *tests, strict=True):
                if gain and self.is_judged(d):
                    found[_Cell(own.model, d, j)] = _Transfer(gain, *results)
        return found

    def numbers(self) -> pd.DataFrame:
        rows, gains, everyone = [], [], set(range(len(self.domains)))
        for own, (d, name) in product(self.models, enumerate(self.domains)):
            subsets = {"alone": {d}}
            subsets |= {f"with {self.domains[j]}": {d, j} for j in sorted(everyone - {d})}
            if len(everyone) > 2:
                subsets["all"] = everyone
            for label, subset in subsets.items():
                gains.append(self._gain(own.model, d, subset) if len(subset) > 1 else Sample())
                row = _trained_on(self, own.model, subset).row(d) | gains[-1].columns("gain")
                rows.append({"model": own.model, "domain": name, "trained": label} | row)
        return pd.DataFrame(rows).assign(p_holm=holm_p_values(gains))

    def _describe(self, cell: _Cell) -> str:
        domain, source = self.domains[cell.domain], self.domains[cell.source]
        return f"{cell.model}, {domain} with {source}: {self.cells[cell].gain}"

    def _some_harm(self, sentence: str, cells: list[_Cell]) -> Iterator[Claim]:
        if each := [self.cells[cell] for cell in cells]:
            some, none = any(own.call < 0 for own in each), not any(own.may_hurt for own in each)
            worst = self._describe(min(cells, key=lambda cell: self.cells[cell].gain.mean))
            yield Claim(sentence, verdict(some, none), f"The least gain is {worst}.")

    def draw(self, numbers: pd.DataFrame) -> Figure:
        """For each domain, its AUC and then its gain over training alone."""
        names, count = self.domains, len(self.models)
        short = dict(zip(names, axis_names(names), strict=True))
        ticks = {f"with {name}": f"+ {label}" for name, label in short.items()}
        across = len(names) <= _MOST_ACROSS
        figure, panels = grid(2, len(names)) if across else grid(len(names), 2)
        for name, (scores, gains) in zip(names, panels.T if across else panels, strict=True):
            for place, (own, style) in enumerate(zip(self.models, cycle(STYLES))):
                rows = numbers[(numbers.domain == name) & (numbers.model == own.model)]
                x = np.arange(len(rows)) + 0.5 * (place + 0.5) / count - 0.25
                error_bars(scores, x, rows, "test_auc", style, printable(own.model))
                error_bars(gains, x, rows, "gain", style)
            labels = [ticks.get(label, label) for label in rows.trained]
            is_crowded = len(labels) * max(map(len, labels)) > 36
            slant = {"rotation": 35, "ha": "right"} if is_crowded else {}
            for axes, quantity in ((scores, "test AUC"), (gains, "gain over training alone")):
                axes.set_xticks(range(len(labels)), labels, **slant)
                axes.set(ylabel=quantity, xlim=(-0.5, len(labels) - 0.5))
            scores.set_title(f"Scored on {short[name]}")
            gains.axhline(0, color="black", linewidth=0.8)
        return figure


class Figure1(_Pairwise):
    title = "Transfer between domains"

    def caption(self) -> str:
        return f"{_STOPPING} A model has one rate, chosen on all domains. The values are all ours."

    def claims(self) -> Iterator[Claim]:
        cells, names = list(self.cells), self.domains
        by_age = [c for c in cells if (names[c.domain], names[c.source]) == ("young", "senior")]
        both_ways = [(c, _Cell(c.model, c.source, c.domain)) for c in cells]
        two_models = [(a, b) for a, b in permutations(cells, 2) if a[1:] == b[1:]]
        yield from self._some_harm("Some domain hurts another.", cells)
        yield from self._some_harm("The senior domain hurts the young one.", by_age)
        yield from self._opposite("A domain can help one that hurts it.", both_ways)
        yield from self._opposite("A domain can help in one model and hurt in another.", two_models)

    def _opposite(self, sentence: str, pairs: list[tuple[_Cell, _Cell]]) -> Iterator[Claim]:
        """Whether the first of some pair hurts while the second helps."""
        cells = self.cells
        if pairs := [(a, b) for a, b in pairs if b in cells]:
            found = [(a, b) for a, b in pairs if cells[a].call < 0 < cells[b].call]
            possible = [(a, b) for a, b in pairs if cells[a].may_hurt and cells[b].may_help]
            nearest = min(found or possible or pairs, key=lambda pair: cells[pair[0]].gain.mean)
            evidence = f"The nearest case is {', against '.join(map(self._describe, nearest))}."
            yield Claim(sentence, verdict(found, not possible), evidence)


class Figure5(_Pairwise):
    title = "Negative transfer, with and without SDSP"
    tunes_each_variant = True

    def caption(self) -> str:
        return f"{_STOPPING} The rate is chosen for each subset. The values are all ours."

    def claims(self) -> Iterator[Claim]:
        for own in self.selecting:
            if plain := self.baseline_of(own):
                cells = [cell for cell in self.cells if cell.model == plain.model]
                for harm in self._some_harm(f"{plain.model} suffers negative transfer.", cells):
                    yield from (harm, self._relief(own.model, cells, harm))

    def _relief(self, model: str, cells: list[_Cell], harm: Claim) -> Claim:
        sentence = f"{model} relieves it."
        changes = [
            self._gain(model, cell.domain, {cell.domain, cell.source}) - self.cells[cell].gain
            for cell in cells
            if self.cells[cell].call < 0
        ]
        if not changes:
            return Claim(sentence, harm.verdict, "No harm was found for it to relieve.")
        evidence = f"Where there is harm, SDSP changes it by {'; '.join(map(str, changes))}."
        return Claim(sentence, all_gain(changes), evidence)


class Figure6(Exhibit):
    """The first plain model gives the transfer, and the first selecting one the distance."""

    title = "Transfer against distance"

    @staticmethod
    def changes(model: Spec, domains: list[str]) -> list[Change]:
        is_plain = model.settings()["selection.method"] == "none"
        return _subsets(domains, {len(domains), len(domains) - 1}) if is_plain else [Change({})]

    def caption(self) -> str:
        return (
            "Left: the change in the row's test AUC when the column's rows are left out of "
            "training, so a negative value means the source helps. Right: the distance that SDSP "
            "had learned at its best epoch. By the paper, the most negative cell of a row is also "
            f"its nearest. {_STOPPING} The values are all ours."
        )

    def _change_without(self, d: int, j: int) -> Sample:
        if not self.plain:
            return Sample()
        plain, others = self.plain[0], set(range(len(self.domains))) - {j}
        return _trained_on(self, plain.model, others).gain_over(plain, d)

    def _distance(self, d: int, j: int) -> Sample:
        trials = self.selecting[0].trials if self.selecting else {}
        return Sample.of({seed: t.distances[d][j] for seed, t in trials.items() if t.distances})

    def _is_unreliable(self, *domains: int) -> bool:
        trials = self.selecting[0].trials if self.selecting else {}
        return any(d in trial.outcome.unreliable for trial in trials.values() for d in domains)

    def numbers(self) -> pd.DataFrame:
        pairs = permutations(range(len(self.domains)), 2)
        changes = {pair: self._change_without(*pair) for pair in pairs}
        rows = [
            {"domain": self.domains[d], "source": self.domains[j], "seeds": len(change)}
            | change.columns("change_without_source")
            | self._distance(d, j).columns("distance")
            | {"distance_unreliable": self._is_unreliable(d, j)}
            for (d, j), change in changes.items()
        ]
        return pd.DataFrame(rows).assign(p_holm=holm_p_values(changes.values()))

    def claims(self) -> Iterator[Claim]:
        """In each row, every two sources should be in the same order in both matrices."""
        judged = {
            (d, j): (self._change_without(d, j), self._distance(d, j))
            for d, j in permutations(range(len(self.domains)), 2)
            if self.is_judged(d) and not self._is_unreliable(d, j)
        }
        pairs = [(judged[a], judged[b]) for a, b in combinations(judged, 2) if a[0] == b[0]]
        gaps = [(one[0] - other[0], one[1] - other[1]) for one, other in pairs]
        if not (gaps := [(change, far) for change, far in gaps if change and far]):
            return
        by_change, by_distance = calls(gap[0] for gap in gaps), signs(gap[1] for gap in gaps)
        sure = by_change * by_distance
        means = sum(change.mean * far.mean > 0 for change, far in gaps)
        seeds = [one * change.mean > 0 for change, far in gaps for one in far.by_seed.values()]
        evidence = (
            f"The means agree on {means} of {len(gaps)} pairs of sources, and single seeds on "
            f"{sum(seeds)} of {len(seeds)}; chance gives half. The order is sure for "
            f"{np.count_nonzero(by_change)} of them by transfer, and for "
            f"{np.count_nonzero(by_distance)} by distance."
        )
        sentence = "The distance orders each domain's sources as their transfer does."
        yield Claim(sentence, verdict((sure > 0).all(), (sure < 0).any()), evidence)

    def draw(self, numbers: pd.DataFrame) -> Figure:
        names = self.domains

        def square(column: str) -> np.ndarray:
            table = numbers.pivot(index="domain", columns="source", values=column)
            return np.asarray(table.loc[names, names], dtype=float)

        def changes(axes: Axes) -> None:
            mean = square("change_without_source")
            half = square("change_without_source_high") - mean
            judged = list(map(self.is_judged, range(len(names))))
            limit = np.nanmax([*np.abs(mean[judged]).flat, MARGIN])

            def text(d: int, j: int) -> str:
                return amount(mean[d, j], half[d, j], True).replace(" ± ", "\n±")

            annotated_heatmap(axes, names, mean, "RdBu_r", Normalize(-limit, limit), text)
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

            annotated_heatmap(axes, names, mean, "Blues_r", Normalize(vmin=0), text)
            axes.set_title("Learned distance at the best epoch\n(darker is nearer)")

        figure = side_by_side([changes, distances], names)
        figure.set_figheight(figure.get_figheight() + 0.8)
        return figure
