"""Planted data on which no estimator or threshold was developed."""

import numpy as np

PLAIN = {
    "model.tower_width": 32,
    "selection.warmup": 1,
    "selection.interval": 1,
    "training.learning_rate": 0.01,
    "training.batch_size": 4096,
    "training.patience": 3,
}
RECIPE = PLAIN | {
    "model.cross_fields": ["user", "item"],
    "training.averaging": 0.25,
    "training.embedding_l2": 5e-5,
}


def planted(seed: int, users: int, items: int, rank: int, *domains: tuple) -> dict:
    """Each domain is its thousands of rows, its world and its likeness to that."""
    return {
        "data.source": "synthetic",
        "data.seed": seed,
        "data.users": users,
        "data.items": items,
        "data.rank": rank,
        "data.domains": {
            f"{world}{number}": {"rows": 1000 * rows, "world": world, "likeness": likeness}
            for number, (rows, world, likeness) in enumerate(domains)
        },
    }


def drawn(seed: int, count: int) -> list[tuple]:
    """Give these many ids: with few rows for each, gains are large enough to be decided."""
    random = np.random.default_rng(seed)
    options = [30, 40, 60, 80, 110], ["a"], [1, 1, 0.95, 0.9, 0.8, 0.3]
    return [tuple(random.choice(each).item() for each in options) for _ in range(count)]
