"""Tables 1, 4 and 6, which train nothing: the sizes of data and models, and the time to score."""

import time
from collections.abc import Iterator
from statistics import median

import numpy as np
import pandas as pd
import torch

from sdsp.data.dataset import Dataset
from sdsp.data.encoder import EncodedRows
from sdsp.data.with_history import with_history
from sdsp.features.kinds.categorical import Categorical
from sdsp.models.network import Network
from sdsp.models.scoring import logits_for, shape_of
from sdsp.plans.paper.exhibits.base import ALL_ROWS, Exhibit, Facts, VariantResult
from sdsp.plans.paper.exhibits.cells import Columns, formatted, with_interval
from sdsp.plans.paper.exhibits.claims import Claim, verdict
from sdsp.plans.paper.variants import Variant, reproduce_config
from sdsp.spec.spec import Spec
from sdsp.stats.samples import Sample, sides
from sdsp.training.loop import Training
from sdsp.training.runtime import torch_runtime
from sdsp.training.sampler import QuotaSampler
from sdsp.wording import count_of, listed

_CPU = torch.device("cpu")
_PUBLISHED_COUNTS = ("users", "items", "training_rows")
_TIMED_ROWS = 4096
_WARM_UP_CALLS, _TIMED_CALLS = 2, 15
_ROUNDING = 10  # parameters: the paper prints thousands to two places


class Table1(Exhibit):
    title = "The data"
    trains = has_intervals = needs_models = False

    @staticmethod
    def measure(spec: Spec, variants: list[Variant], data: Dataset) -> Facts:
        """Each domain and then all. Items are the first categorical feature but the user."""
        encoder, train = data.encoder, data.splits["train"]
        user = spec.given.get("data.user") or "user"
        fields = [feature.name for feature in encoder.schema if isinstance(feature, Categorical)]
        item = next((name for name in fields if name != user), None)
        edges = np.cumsum([0, *train.rows.counts])
        parts = [(d, slice(*edges[d : d + 2])) for d in range(len(encoder.domains))]

        def distinct(name: str | None, rows: slice) -> int | None:
            if name not in fields:
                return None
            return len(np.unique(train.rows.ids[rows, fields.index(name)]))

        return [
            {
                "domain": None if d is None else encoder.domains[d],
                "users": distinct(user, rows),
                "items": distinct(item, rows),
                **{
                    f"{split}_rows": sum(counts) if d is None else counts[d]
                    for split, counts in data.summary.rows.items()
                },
                "positive_share": float(train.labels[rows].mean(dtype=float)),
                "user_column": user if user in fields else None,
                "item_column": item,
            }
            for d, rows in [*parts, (None, slice(None))]
        ]

    def caption(self) -> str:
        names = {kind: self.plan.facts[0][f"{kind}_column"] for kind in ("user", "item")}
        columns = [f"{kind}s by the column {name}" for kind, name in names.items() if name]
        return f"Counted over training rows: {listed(columns)}." if columns else ""

    def numbers(self) -> pd.DataFrame:
        rows = pd.DataFrame(self.plan.facts).drop(columns=["user_column", "item_column"])
        rows = rows.rename(columns={"train_rows": "training_rows"}).fillna({"domain": ALL_ROWS})
        for name in _PUBLISHED_COUNTS:
            rows.loc[rows.index[-1], f"published_{name}"] = self.published.value(name)
        return rows.assign(published_comparable=self.published.comparable)

    def claims(self) -> Iterator[Claim]:
        whole = self.numbers().iloc[-1]
        for name in _PUBLISHED_COUNTS:
            ours, theirs = whole[name], self.published.value(name)
            if self.published.comparable and pd.notna(ours):
                sentence = f"The data has {theirs:,.0f} {name.replace('_', ' ')}."
                near = abs(ours / theirs - 1) < 0.01  # a few occur only in held-out rows
                yield Claim(sentence, verdict(near, not near), f"Training rows have {ours:,}.")

    def columns(self, numbers: pd.DataFrame) -> Columns:
        if self.published.name:
            theirs = {name: [self.published.value(name)] for name in _PUBLISHED_COUNTS}
            numbers = pd.concat([numbers, pd.DataFrame(theirs | {"domain": self.published.label})])
        columns = {"Domain": numbers.domain}
        for name in (*_PUBLISHED_COUNTS, "validation_rows", "test_rows"):
            columns[name.replace("_", " ").capitalize()] = formatted(numbers[name], ",.0f")
        return columns | {"Positive": formatted(numbers.positive_share, ".1%")}


class Table4(Exhibit):
    title = "Time to score a batch"
    trains = False

    @staticmethod
    def measure(spec: Spec, variants: list[Variant], data: Dataset) -> Facts:
        """For a batch of all domains. Models take turns, so a busy moment falls on all alike."""
        data = with_history(data, np.ones(len(data.encoder.domains), bool))
        rows, facts = data.splits["train"].rows, []
        counts = rows.counts.tolist()
        with torch_runtime(spec.resources.cpus, _CPU):
            for seed in range(reproduce_config(spec).seeds):
                sampler = QuotaSampler(counts, _TIMED_ROWS, np.random.SeedSequence(seed))
                drawn = sampler.take(1)[0]
                batch = EncodedRows(rows.ids[drawn], rows.numbers[drawn], np.array(sampler.quotas))
                for variant in variants:
                    taken = _milliseconds(_as_if_selected(variant, data, seed), batch)
                    row = {"model": variant.model, "seed": seed, "rows": len(drawn)}
                    facts.append(row | {"milliseconds": taken})
        return facts

    def caption(self) -> str:
        threads = count_of(self.plan.settings["resources.cpus"], "CPU thread")
        text = (
            f"Milliseconds to score {self.plan.facts[0]['rows']:,} rows of all domains, on "
            f"{threads}, with untrained weights and every SDSP domain masking one other."
        )
        if self.published.name:
            text += " The published times are from another machine, so only their ratios compare."
        return text

    def _times(self, model: VariantResult | None) -> Sample:
        facts = (own for own in self.plan.facts if model and own["model"] == model.model)
        return Sample({own["seed"]: own["milliseconds"] for own in facts})

    def numbers(self) -> pd.DataFrame:
        rows = []
        for own in self.models:
            times = self._times(own)
            masked = times if own in self.selecting else Sample()
            row = {
                "model": own.model,
                "seeds": len(times),
                **times.columns("milliseconds"),
                **(masked - self._times(self.baseline_of(own))).columns("increase"),
                **(masked - self._times(self.control_of(own))).columns("increase_over_same_size"),
                "published_milliseconds": self.published.value("milliseconds", own.model),
            }
            rows.append(row)
        return pd.DataFrame(rows)

    def claims(self) -> Iterator[Claim]:
        published = self.numbers().set_index("model").published_milliseconds
        for own in self.selecting:
            plain = self.baseline_of(own)
            if plain and np.isfinite(theirs := published[own.model] / published[plain.model] - 1):
                after, before = self._times(own).by_seed, self._times(plain).by_seed
                ours = Sample({seed: after[seed] / before[seed] - 1 for seed in after})
                (side,) = sides([ours], theirs)
                yield Claim(
                    f"{own.model} adds no more to its baseline's time than was published.",
                    verdict(side < 0, side > 0),
                    f"{ours.mean:+.0%} ± {ours.half_width:.0%}; published {theirs:+.0%}.",
                )

    def columns(self, numbers: pd.DataFrame) -> Columns:
        return {
            "Model": numbers.model,
            "Milliseconds": with_interval(numbers, "milliseconds", ".2f"),
            "Over baseline": with_interval(numbers, "increase", "+z.2f"),
            "Over same size": with_interval(numbers, "increase_over_same_size", "+z.2f"),
            "As published (another machine)": formatted(numbers.published_milliseconds, ".2f"),
        }


def _as_if_selected(variant: Variant, data: Dataset, seed: int) -> Network:
    """Every domain masks one other. That is the slowest case: a mask, and few experts skipped."""
    torch.manual_seed(seed)
    network = Network(variant.config, shape_of(data.encoder)).eval()
    if variant.config.method.masks:
        network.mask.select(~np.roll(np.eye(network.mask.domains, dtype=bool), 1, axis=1), _CPU)
    return network


def _milliseconds(network: Network, batch: EncodedRows) -> float:
    each = []
    for _ in range(_WARM_UP_CALLS + _TIMED_CALLS):
        start = time.perf_counter()
        logits_for(network, batch)
        each.append(1000 * (time.perf_counter() - start))
    return median(each[_WARM_UP_CALLS:])


class Table6(Exhibit):
    title = "Parameters"
    trains = has_intervals = False

    @staticmethod
    def measure(spec: Spec, variants: list[Variant], data: Dataset) -> Facts:
        facts = []
        with torch_runtime(1, _CPU):
            for variant in variants:
                training = Training(variant.config, data, _CPU)
                parts = {
                    "embeddings": training.network.features,
                    "backbone": training.network.get_submodule("backbone"),
                    "prototypes": training.selector,
                }
                counts = {n: sum(p.numel() for p in own.parameters()) for n, own in parts.items()}
                facts.append({"model": variant.model} | counts)
        return facts

    def caption(self) -> str:
        return (
            "Embeddings cover the ids of the training rows, and one unseen id for each feature. "
            "The paper's cover the ids of all rows. Prototypes are used in training only."
        )

    def numbers(self) -> pd.DataFrame:
        rows, published = pd.DataFrame(self.plan.facts).set_index("model"), self.published
        rows["besides_embeddings"] = rows.backbone + rows.prototypes
        rows["total"] = rows.embeddings + rows.besides_embeddings
        increases = {
            own.model: rows.total[own.model] - rows.total[plain.model]
            for own in self.selecting
            if (plain := self.baseline_of(own))
        }
        theirs = np.round([1000 * published.value("thousand_parameters", m) for m in rows.index])
        return rows.assign(
            increase=pd.Series(increases, dtype=float),
            published_total=theirs,
            published_besides_embeddings=theirs - published.value("embedding_parameters"),
            published_comparable=published.comparable,
        ).reset_index()

    def claims(self) -> Iterator[Claim]:
        rows = self.numbers().set_index("model")
        gaps = (rows.besides_embeddings - rows.published_besides_embeddings).dropna()
        if self.published.comparable and len(gaps):
            off = [f"{model} {gap:+,.0f}" for model, gap in gaps.items() if abs(gap) > _ROUNDING]
            agree = f"{len(gaps) - len(off)} of {len(gaps)} agree to within {_ROUNDING} parameters."
            yield Claim(
                "The models have the published sizes, embeddings aside.",
                verdict(not off, off),
                f"{agree} Not {listed(off)}." if off else agree,
            )

    def columns(self, numbers: pd.DataFrame) -> Columns:
        label = self.published.label
        counts = {
            "Total": numbers.total,
            f"Total as {label}": numbers.published_total,
            "Besides embeddings": numbers.besides_embeddings,
            f"Besides embeddings, from {label}": numbers.published_besides_embeddings,
        }
        return {
            "Model": numbers.model,
            **{header: formatted(values, ",.0f") for header, values in counts.items()},
            "Over baseline": formatted(numbers.increase, "+,.0f"),
        }
