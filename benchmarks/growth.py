"""How an epoch of MMOE+SDSP grows with the ids and with the domains, on the same made-up rows."""

import argparse

from common import epoch_seconds, spread

from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("--rounds", type=int, default=3)
options.add_argument("only", nargs="?", choices=["ids", "domains"])
arguments = options.parse_args()


def made_up(rows: int, ids: int, domains: int) -> dict:
    each = {f"d{d}": {"rows": rows // domains, "world": "a"} for d in range(domains)}
    sizes = {"data.users": ids // 2, "data.items": ids // 2}
    return {"data.source": "synthetic", "data.domains": each, "selection.warmup": 1} | sizes


def compare(title: str, specs: list[dict], variants: dict[str, dict], epochs: int) -> None:
    both = [(spec, load_dataset(load_spec(spec).settings())) for spec in specs]
    sizes = " and ".join(f"{sum(data.encoder.schema.table_sizes):,}" for _, data in both)
    print(f"{title}, with tables of {sizes} rows")
    for name, changes in variants.items():
        pairs = [
            [epoch_seconds(spec | changes, data, epochs) for spec, data in both]
            for _ in range(arguments.rounds)
        ]
        few, many = sorted(pairs, key=lambda pair: pair[1] / pair[0])[len(pairs) // 2]
        ratios = [many / few for few, many in pairs]
        print(f"  {name}: {few:.2f} s and {many:.2f} s, {spread(ratios)}", flush=True)


if arguments.only != "domains":
    # Ids are drawn evenly, so that a batch repeats next to none: the worst case.
    specs = [made_up(6_000_000, ids, 3) for ids in (10_000, 3_200_000)]
    amazon = {"model.expert_width": 32, "model.tower_width": 16}
    compare("Ids", specs, {"MMOE": {}, "the wider MMOE of the amazon preset": amazon}, epochs=3)
if arguments.only != "ids":
    specs = [made_up(1_000_000, 10_000, domains) for domains in (3, 20)]
    variants = {
        "MMOE+SDSP, 20 experts": {"model.experts": 20},
        "PLE+SDSP, 20 experts": {"model.backbone": "ple", "model.experts": 20},
        "MMOE, 3 experts": {"selection.method": "none", "model.experts": 3},
    }
    compare("3 and 20 domains", specs, variants, epochs=3)
