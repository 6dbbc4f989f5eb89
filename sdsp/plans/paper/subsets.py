"""Figures 1, 5 and 6: what one domain's rows do to another's test AUC."""

from collections.abc import Iterator
from itertools import combinations, compress, permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sdsp.plans.paper.seeds import MARGIN, Claim, p_values, sides, summary, text, verdict
from sdsp.plans.paper.variant_results import Reading, Results, VariantResult

_STOPPING = "Each domain is scored at its own best validation point."


class Cell(NamedTuple):
    model: str
    domain: int
    source: int


class Transfers:
    """What each domain gains by training with one other, over training alone."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.gains = {
            Cell(own.model, d, j): self._gain(own.model, d, {d, j})
            for own in results.whole
            for d, j in permutations(range(len(results.domains)), 2)
        }
        self.gains = {
            cell: gain
            for cell, gain in self.gains.items()
            if gain.count() and results.is_judged(cell.domain)
        }
        self.sign = self._sides(0)
        self.may_hurt = {cell: side <= 0 for cell, side in self._sides(-MARGIN).items()}
        self.may_help = {cell: side >= 0 for cell, side in self._sides(MARGIN).items()}

    def numbers(self) -> pd.DataFrame:
        names, rows, gains = self._results.domains, [], []
        everyone = set(range(len(names)))
        for own in self._results.whole:
            for d, name in enumerate(names):
                added = {"alone": {d}} | {
                    f"with {names[j]}": {d, j} for j in sorted(everyone - {d})
                }
                for label, subset in (
                    added | ({"all": everyone} if len(names) > 2 else {})
                ).items():
                    gain = self._gain(own.model, d, subset)
                    gains.append(gain if len(subset) > 1 else gain * np.nan)
                    row = self._results.on(own.model, subset).row(d) | summary("gain", gains[-1])
                    rows.append({"model": own.model, "domain": name, "trained": label} | row)
        return pd.DataFrame(rows).assign(p_holm=p_values(gains))

    def describe(self, cell: Cell) -> str:
        domain, source = (self._results.domains[d] for d in cell[1:])
        return f"{cell.model}, {domain} with {source}: {text(self.gains[cell])}"

    def hurt(self, cells: list[Cell]) -> list[Cell]:
        """Those that surely lose, corrected for these cells alone."""
        return list(compress(cells, sides([self.gains[cell] for cell in cells]) < 0))

    def harm(self, sentence: str, cells: list[Cell]) -> Iterator[Claim]:
        if cells:
            worst = min(cells, key=lambda cell: self.gains[cell].mean())
            some = self.hurt(cells)
            none = (sides([self.gains[cell] for cell in cells], -MARGIN) > 0).all()
            yield Claim(sentence, verdict(some, none), f"The least gain is {self.describe(worst)}.")

    def opposite(self, sentence: str, pairs: list[tuple[Cell, Cell]]) -> Iterator[Claim]:
        """Whether the first of some pair hurts while the second helps."""
        if pairs := [pair for pair in pairs if all(cell in self.gains for cell in pair)]:
            found = [(a, b) for a, b in pairs if self.sign[a] < 0 < self.sign[b]]
            possible = [(a, b) for a, b in pairs if self.may_hurt[a] and self.may_help[b]]
            nearest = min(found or possible or pairs, key=lambda pair: self.gains[pair[0]].mean())
            evidence = f"The nearest case is {', against '.join(map(self.describe, nearest))}."
            yield Claim(sentence, verdict(found, not possible), evidence)

    def _gain(self, model: str, d: int, subset: set[int]) -> pd.Series:
        return self._results.on(model, subset).score(d) - self._results.on(model, {d}).score(d)

    def _sides(self, of: float) -> dict[Cell, int]:
        return dict(zip(self.gains, sides([*self.gains.values()], of), strict=True))


def figure1(results: Results) -> Reading:
    transfers, names = Transfers(results), results.domains
    cells, models = list(transfers.gains), [own.model for own in results.whole]
    by_age = [c for c in cells if (names[c.domain], names[c.source]) == ("young", "senior")]
    reversed_ = [(cell, Cell(cell.model, cell.source, cell.domain)) for cell in cells]
    other_model = [
        (c, c._replace(model=other)) for c in cells for other in models if other != c.model
    ]
    claims = [
        *transfers.harm("Some domain hurts another.", cells),
        *transfers.harm("The senior domain hurts the young one.", by_age),
        *transfers.opposite("A domain can help one that hurts it.", reversed_),
        *transfers.opposite("A domain can help in one model and hurt in another.", other_model),
    ]
    caption = f"{_STOPPING} A model has one rate, chosen on all domains. The values are all ours."
    return Reading("Transfer between domains", caption, transfers.numbers(), claims)


def figure5(results: Results) -> Reading:
    transfers, claims = Transfers(results), []
    for own in results.selecting:
        if plain := results.baseline_of(own):
            cells = [cell for cell in transfers.gains if cell.model == plain.model]
            for harm in transfers.harm(f"{plain.model} suffers negative transfer.", cells):
                claims += [harm, _relief(transfers, own.model, cells, harm)]
    caption = f"{_STOPPING} The rate is chosen for each subset. The values are all ours."
    return Reading("Negative transfer, with and without SDSP", caption, transfers.numbers(), claims)


def _relief(transfers: Transfers, model: str, cells: list[Cell], harm: Claim) -> Claim:
    sentence, none = f"{model} relieves it.", pd.Series(dtype=float)
    hurt = transfers.hurt(cells)
    if not hurt:
        return Claim(sentence, harm.verdict, "No harm was found for it to relieve.")
    relief = [transfers.gains.get(c._replace(model=model), none) - transfers.gains[c] for c in hurt]
    evidence = f"Where there is harm, SDSP changes it by {'; '.join(map(text, relief))}."
    return Claim(
        sentence, verdict((sides(relief) > 0).all(), (sides(relief, MARGIN) < 0).any()), evidence
    )


def figure6(results: Results) -> Reading:
    names, learned = results.domains, next(iter(results.selecting), None)
    plain = next(iter(results.plain), None)
    pairs = list(permutations(range(len(names)), 2))
    changes = {pair: _change_without(results, plain, *pair) for pair in pairs}
    distances = {pair: _distance(learned, *pair) for pair in pairs}
    unreliable = {
        d
        for trial in (learned.trials if learned else {}).values()
        for d in trial.outcome.unreliable
    }
    judged = {
        (d, j): own
        for (d, j), own in changes.items()
        if results.is_judged(d) and not unreliable & {d, j}
    }
    rows: list[dict[str, Any]] = [
        {"domain": names[d], "source": names[j], "seeds": changes[d, j].count()}
        | summary("change_without_source", changes[d, j])
        | summary("distance", distances[d, j])
        | {"distance_unreliable": bool(unreliable & {d, j})}
        for d, j in pairs
    ]
    caption = (
        "Left: the change in the row's test AUC when the column's rows are left out of training, "
        "so a negative value means the source helps. Right: the distance that SDSP had learned "
        "at its best epoch. By the paper, the most negative cell of a row is also its nearest. "
        f"{_STOPPING} The values are all ours."
    )
    numbers = pd.DataFrame(rows).assign(p_holm=p_values([*changes.values()]))
    return Reading("Transfer against distance", caption, numbers, _order(judged, distances))


def _change_without(results: Results, model: VariantResult | None, d: int, j: int) -> pd.Series:
    if not model:
        return pd.Series(dtype=float)
    others = set(range(len(results.domains))) - {j}
    return results.on(model.model, others).score(d) - model.score(d)


def _distance(model: VariantResult | None, d: int, j: int) -> pd.Series:
    trials = model.trials if model else {}
    return pd.Series({s: t.distances[d][j] for s, t in trials.items() if t.distances}, dtype=float)


def _order(
    changes: dict[tuple[int, int], pd.Series],
    distances: dict[tuple[int, int], pd.Series],
) -> list[Claim]:
    """In each row, every pair of sources should be in the same order in both matrices."""
    pairs = [(a, b) for a, b in combinations(changes, 2) if a[0] == b[0]]
    gaps = [(changes[a] - changes[b], distances[a] - distances[b]) for a, b in pairs]
    if not (gaps := [(change, far) for change, far in gaps if change.count() and far.count()]):
        return []
    by_change, by_distance = zip(*gaps, strict=True)
    change_order, distance_order = sides(by_change), sides(by_distance)
    sure = change_order * distance_order
    means = sum(change.mean() * far.mean() > 0 for change, far in gaps)
    singles = pd.concat([far.dropna() * change.mean() > 0 for change, far in gaps])
    evidence = (
        f"The means agree on {means} of {len(gaps)} pairs of sources, and single seeds on "
        f"{singles.sum()} of {len(singles)}; chance gives half. The order is sure for "
        f"{np.count_nonzero(change_order)} of them by transfer, and for "
        f"{np.count_nonzero(distance_order)} by distance."
    )
    sentence = "The distance orders each domain's sources as their transfer does."
    return [Claim(sentence, verdict((sure > 0).all(), (sure < 0).any()), evidence)]
