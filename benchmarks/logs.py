"""The public logs, and the spec that `init` drafts for each."""

from pathlib import Path

import pandas as pd

import sdsp

SIDES = {"user_features_pure.csv.gz": "user_id", "video_features_basic_pure.csv.gz": "video_id"}
RATINGS = ["data.columns=[user,item,rating]", "data.per_domain=[item]"]
TABLES = {  # its folder, and the column that repeats the domain or the label
    "landmine": ("landmine", "field"),
    "fields": ("landmine", "terrain"),
    "wine": ("wine-quality", "quality"),
}


def drafted(name: str, data: Path, out: Path):
    out.mkdir(parents=True, exist_ok=True)
    copy, kuairand = out / f"{name}.parquet", data / "kuairand-pure"
    logs = {  # its files, domain and label, and what else init is told
        "xmarket": (data / "xmarket", "file", "rate", {}),
        "amazon": (
            out / "amazon/*/*",
            "folder",
            "rating",
            {"overrides": ["data.columns=[user,item,rating,time]"]},
        ),
        "kuairand": (
            kuairand / "log_*",
            "tab",
            "is_click",
            {"joins": {kuairand / file: key for file, key in SIDES.items()}},
        ),
        "ebnerd": (data / "ebnerd-demo/impressions.parquet", "device_type", "clicked", {}),
        "douban": (data / "douban/*/ratings.dat", "folder", "rating", {"overrides": RATINGS}),
        "movielens": (copy, "domain", "label", {}),
        "landmine": (copy, "terrain", "label", {}),
        "fields": (copy, "field", "label", {}),
        "wine": (copy, "color", "label", {}),
        "aliccp": (data / "ali-ccp", "domain", "click", {}),
        "acs": (data / "acs-income", "state", "PINCP", {}),
    }
    if name == "amazon" and not (out / "amazon").exists():
        (out / "amazon").mkdir()
        for own in ("amazon_toy", "amazon_digital_music"):
            (out / "amazon" / own).symlink_to(data / "amazon-2014" / own)
    if name == "movielens":
        rows = sdsp.read("movielens", {"data.path": data / "ml-1m.zip"})
        rows.drop(columns="split").to_parquet(copy)
    if name in TABLES:
        folder, dropped = TABLES[name]
        pd.read_csv(next((data / folder).glob("*.csv*"))).drop(columns=dropped).to_parquet(copy)
    files, domain, label, more = logs[name]
    return sdsp.init(
        files, domain=domain, label=label, out=out / f"{name}.yaml", force=True, **more
    )
