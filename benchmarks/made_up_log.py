"""A CSV log with a time, two ids, a number and a multi-valued column."""

import numpy as np
import pyarrow as pa
from pyarrow import csv


def write_log(path, rows, ids, tabs=("home", "search", "cart")):
    random = np.random.default_rng(1)
    with path.open("wb") as file:
        for start in range(0, rows, 500_000):
            size = min(500_000, rows - start)
            user, item = (
                random.integers(ids * 5 // 6, size=size),
                random.integers(ids // 6, size=size),
            )
            table = {
                "time": 1_700_000_000 + start + np.arange(size),
                "user_id": np.char.add("u", user.astype(str)),
                "item_id": item,
                "tab": random.choice(tabs, size),
                "price": random.lognormal(3, 1, size).round(2),
                "tags": random.choice(["a", "a|b", "b|c|d", ""], size),
                "click": (random.random(size) < 0.1 + 0.2 * (item % 2)).astype(int),
            }
            options = csv.WriteOptions(include_header=not start, quoting_style="none")
            csv.write_csv(pa.table(table), file, options)
