"""A log of short-lived items, in which only what happened lately tells a click."""

import numpy as np
import pandas as pd

import sdsp

SPEC = {
    "data.source": "table",
    "data.domain": "tab",
    "data.label": "click",
    "data.user": "user",
    "data.item": "item",
    "data.time": "ts",
    "data.categorical": ["user", "item"],
    "data.history": ["user", "item"],
    "data.sequence": 4,
    "selection.method": "none",
    "training.id_dropout": 0.2,
    "training.max_epochs": 3,
    "training.batch_size": 128,
    "training.learning_rate": 0.02,
}


def news_log(rows=3000, seed=0):
    """Three rows every ten minutes. An item lives for about a hundred rows."""
    random = np.random.default_rng(seed)
    item, user = (
        np.arange(rows) // 20 + random.integers(5, size=rows),
        random.integers(40, size=rows),
    )
    logit = random.normal(0, 2, item.max() + 1)[item] + random.normal(0, 0.5, 40)[user]
    return pd.DataFrame(
        {
            "ts": pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(rows) // 3 * 10, "min"),
            "user": [f"u{own}" for own in user],
            "item": [f"i{own}" for own in item],
            "tab": random.choice(["home", "search", "cart"], rows, p=[0.5, 0.3, 0.2]),
            "click": (random.logistic(size=rows) < logit).astype(int),
        }
    )


def trained(folder, log, **changes):
    """The result, the model, and the log with its splits. Keys are written as data__refresh."""
    folder.mkdir(exist_ok=True)
    log.to_csv(folder / "log.csv", index=False)
    spec = SPEC | {"data.path": folder / "log.csv"}
    spec |= {key.replace("__", "."): value for key, value in changes.items()}
    result = sdsp.train(spec, out=folder / "run", progress=False)
    return result, sdsp.load(folder / "run"), log.assign(split=sdsp.read(spec).split.to_numpy())
