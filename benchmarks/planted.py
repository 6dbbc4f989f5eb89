"""Whether the data oracle finds the signs of the `planted` preset's relations."""

import argparse
from collections import Counter

import sdsp


def planted_verdict(domain: str, source: str) -> str | None:
    if domain.startswith("friend"):
        return {"friend": "helps", "rival": "hurts"}.get(source.split()[0])
    return "nothing" if domain == "coin flips" else None


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--out", default="runs/planted", help="resumes from what is there")
    options.add_argument("--worlds", type=int, default=5, help="generator seeds")
    options.add_argument("overrides", nargs="*")
    arguments = options.parse_args()
    tally = Counter()
    for seed in range(1, arguments.worlds + 1):
        overrides = [f"data.seed={seed}", *arguments.overrides]
        result = sdsp.oracle("planted", overrides, out=f"{arguments.out}/{seed}", progress=False)
        for row in result.effects.itertuples():
            if planted := planted_verdict(row.domain, row.source):
                sign = "positive" if row.gain > 0 else "negative"
                tally[row.measure, planted, sign, row.verdict] += 1
        print(f"Generator seed {seed}", *result.findings, *result.notes, sep="\n  ", flush=True)
    for (measure, planted, sign, verdict), count in sorted(tally.items()):
        print(f"{measure}: planted {planted}, measured {sign}, called {verdict}: {count}")


if __name__ == "__main__":
    main()
