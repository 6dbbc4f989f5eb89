"""Rows for the models of tests/export, each as it is meant and as some client might write it."""

import random
from typing import NamedTuple

import pandas as pd

TRUTHS = {True: [True, 1, 1.0, "yes", "TRUE", "1", "Y"], False: [False, 0, 0.0, "no", "f", "0.0"]}
BRANDS = dict(enumerate([*"xyzxyzxyz", "NA"]))
ITEMS = pd.DataFrame({"item": BRANDS.keys(), "brand": BRANDS.values(), "weight": range(10)})


class Mixed(NamedTuple):
    plain: pd.DataFrame  # every column under its own name, as text that training would know
    records: list[dict]


def mixed_rows(count, seed, spellings=("user", "member", "User")):
    chance = random.Random(seed)
    pairs = [_row(chance, spellings) for _ in range(count)]
    return Mixed(pd.DataFrame([plain for plain, _ in pairs]), [record for _, record in pairs])


def requests(count, seed):
    """The places of their rows: some alone, some in small groups, and all at once."""
    chance = random.Random(seed)
    return [chance.sample(range(count), size) for size in [1] * 8 + [2, 2, 2, 3, 3, 5, 8, count]]


def _row(chance, spellings):
    def number(value):
        return chance.choice([value, float(value), str(value), f" {value}.0"])

    user, item = chance.choice([123, 205, 210, 77]), chance.choice([*range(12), 999, None])
    tags, flag = chance.sample("abcdez", chance.randrange(6)), chance.random() < 0.5
    meant = {
        "tab": chance.choice(["home", "feed", "shop-1", "live", None]),
        "user": user,
        "item": item,
        "flag": flag,
        "tags": "|".join(tags),
        "price": chance.choice([0.25, 1, None]),
        "age": chance.randrange(18, 70),
    }
    record = {
        chance.choice(["tab", "domain"]): meant["tab"],
        chance.choice(spellings): number(user),
        "item": item if item is None else number(item),
        "flag": chance.choice(TRUTHS[flag]),
        "tags": chance.choice([tags, meant["tags"]]),
        "price": meant["price"] or chance.choice([None, "", "NA"]),
        "age": number(meant["age"]),
    }
    meant |= {"brand": BRANDS.get(item), "weight": item if item in BRANDS else None}
    for name, own, gap in [("brand", "y", ""), ("weight", 3.5, "null")]:
        if chance.random() < 0.3:
            meant[name] = record[name] = own
        elif chance.random() < 0.2:
            record[name] = chance.choice([None, gap])
    return {name: "" if value is None else str(value) for name, value in meant.items()}, record
