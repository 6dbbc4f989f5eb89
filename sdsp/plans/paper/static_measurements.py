"""What the paper's Tables 1, 4 and 6 measure without training, as rows of plain values."""

import time
from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np
import torch

from sdsp.data.dataset import Dataset
from sdsp.data.encoder import EncodedRows
from sdsp.data.sampler import QuotaSampler
from sdsp.features.kinds.categorical import Categorical
from sdsp.models.network import Network
from sdsp.plans.paper.variants import Variant
from sdsp.tasks.click.scoring import logits_for, shape_of
from sdsp.training.loop import Training
from sdsp.training.runtime import torch_runtime

Facts = list[dict[str, Any]]
TIMED_ROWS = 4096
_WARM_UP_CALLS, _TIMED_CALLS = 2, 15
_CPU = torch.device("cpu")


def data_sizes(data: Dataset, user: str) -> Facts:
    """Each domain and then all. Items are the first categorical feature that is not the user."""
    encoder, train = data.encoder, data.splits["train"]
    fields = [feature.name for feature in encoder.schema if isinstance(feature, Categorical)]
    item = next((name for name in fields if name != user), None)
    edges = np.cumsum([0, *train.rows.counts])
    parts = [*((d, slice(*edges[d : d + 2])) for d in range(len(edges) - 1)), (None, slice(None))]

    def distinct(name: str | None, rows: slice) -> int | None:
        return len(np.unique(train.rows.ids[rows, fields.index(name)])) if name in fields else None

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
        for d, rows in parts
    ]


def parameter_counts(arms: Sequence[Variant], data: Dataset) -> Facts:
    facts = []
    with torch_runtime(1, _CPU):
        for arm in arms:
            training = Training(arm.config, data, _CPU)
            parts = {
                "embeddings": training.network.features,
                "backbone": training.network.get_submodule("backbone"),
                "prototypes": training.selector,
            }
            counts = {name: sum(p.numel() for p in own.parameters()) for name, own in parts.items()}
            facts.append({"model": arm.model} | counts)
    return facts


def scoring_times(arms: Sequence[Variant], data: Dataset, threads: int, repeats: int) -> Facts:
    """For a batch of all domains. Models take turns, so a busy moment falls on all alike."""
    rows, facts = data.splits["train"].rows, []
    with torch_runtime(threads, _CPU):
        for seed in range(repeats):
            sampler = QuotaSampler(rows.counts.tolist(), TIMED_ROWS, np.random.SeedSequence(seed))
            drawn = sampler.take(1)[0]
            batch = EncodedRows(rows.ids[drawn], rows.numbers[drawn], np.array(sampler.quotas))
            for arm in arms:
                network, each = _as_if_selected(arm, data, seed), []
                for _ in range(_WARM_UP_CALLS + _TIMED_CALLS):
                    start = time.perf_counter()
                    logits_for(network, batch)
                    each.append(1000 * (time.perf_counter() - start))
                measured = {"rows": len(drawn), "milliseconds": median(each[_WARM_UP_CALLS:])}
                facts.append({"model": arm.model, "seed": seed} | measured)
    return facts


def _as_if_selected(arm: Variant, data: Dataset, seed: int) -> Network:
    """With selection, every domain masks one other: the mask costs in full, and saves least."""
    torch.manual_seed(seed)
    network = Network(arm.config, shape_of(data.encoder)).eval()
    if arm.config["selection.method"] != "none":
        network.mask.select(~np.roll(np.eye(network.mask.domains, dtype=bool), 1, axis=1), _CPU)
    return network
