"""`init`, `sweep` and `predict` on public logs, which docs/benchmarks.md lists."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from common import SDSP, json_from

import sdsp

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("--data", type=Path, required=True, help="the folder that has them all")
options.add_argument("--trials", type=int, default=4)
options.add_argument("only", nargs="*")
arguments = options.parse_args()
D, scratch = arguments.data.absolute(), Path(tempfile.mkdtemp(prefix="sdsp-logs-"))
K, S, A = D / "kuairand-pure", D / "scenario-wise-rec", D / "amazon-2014"

# Its fields are parted by two characters, which only the movielens preset reads.
sdsp.read("movielens", {"data.path": D / "ml-1m.zip"}).to_parquet(scratch / "ml.parquet")
for group, names in {
    "a": ["amazon_toy", "amazon_digital_music"],
    "b": ["amazon_clothing", "baby", "office"],
}.items():
    (scratch / group).mkdir()
    for name in names:
        (scratch / group / name).symlink_to(A / name)

RATINGS = ["data.columns=[user,item,rating]", "data.separator=tab"]
JOINS = [
    f"--join={K}/user_features_pure.csv.gz:user_id",
    f"--join={K}/video_features_basic_pure.csv.gz:video_id",
]
GIVEN = [
    f"--validation={S}/ali-ccp/ali_ccp_val_sample.csv",
    f"--test={S}/ali-ccp/ali_ccp_test_sample.csv",
]
LOGS = {  # its files, domain, label, how to read them, and what else init is told
    "MovieLens-1M": (scratch / "ml.parquet", "domain", "label", [], []),
    "KuaiRand-Pure": (K / "log_*", "tab", "is_click", [], JOINS),
    "XMarket": (D / "xmarket", "file", "rate", ["data.separator=space"], []),
    "Douban, GA-DTCDR": (
        D / "douban/*/ratings.dat",
        "folder",
        "rating",
        RATINGS,
        ["data.per_domain=[item]"],
    ),
    "Douban, PLATE": (D / "douban/plate", "0", "3", [], ["data.user=1"]),
    "Amazon toys and music": (
        scratch / "a/*/*",
        "folder",
        "rating",
        ["data.columns=[user,item,rating,time]"],
        [],
    ),
    "Amazon clothing, baby and office": (scratch / "b/*/*", "folder", "rating", RATINGS, []),
    "Ali-CCP, AREAD sample": (D / "ali-ccp", "domain", "click", [], []),
    "Ali-CCP, SWR sample": (S / "ali-ccp/ali_ccp_train_sample.csv", "301", "click", [], GIVEN),
    "Douban, SWR sample": (S / "douban", "domain", "rating", [], []),
    "MIND, SWR sample": (S / "mind", "Category", "label", [], []),
    "KuaiRand, SWR sample": (S / "kuairand", "tab", "is_click", [], []),
    "Amazon phones sample": (A / "reviews_*", "file", "overall", [], []),
}


def shown(score):
    return "undefined" if score is None else f"{score:.3f}"


print("| Log | Rows | Domains | Features | Split | Test AUC | Test GAUC | Seconds |")
for number, (name, (files, domain, label, reading, more)) in enumerate(LOGS.items()):
    if arguments.only and not name.startswith(tuple(arguments.only)):
        continue
    spec, out, began = scratch / f"{number}.yaml", scratch / str(number), time.monotonic()
    try:
        init = ["init", files, *reading, *more, "--domain", domain, "--label", label, "--out", spec]
        draft = json_from([*SDSP, *init, "--json"])
        trials = f"search.trials={arguments.trials}"
        test = json_from([*SDSP, "sweep", spec, trials, "--out", out, "--json"])["best"]["test"]
        scored = json_from(
            [*SDSP, "predict", out, files, *reading, "--out", out / "s.csv", "--json"]
        )
    except subprocess.CalledProcessError as error:
        print(f"| {name} | {error.stderr.strip()[-400:]} |", flush=True)
        continue
    assert scored["rows"] == draft["rows"] or more == GIVEN
    features = sum(len(draft[kind]) for kind in ("categorical", "numeric", "multi_valued"))
    cells = [name, f"{draft['rows']:,}", len(draft["domains"]), features, draft["split"]]
    cells += [shown(test["auc"]), shown(test.get("gauc")), f"{time.monotonic() - began:.0f}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
