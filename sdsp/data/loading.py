"""From `data.*` settings to a dataset, encoded once and cached by content."""

import hashlib
import json
import logging
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from sdsp.columns.mapping import ColumnMapping
from sdsp.config import Settings, section
from sdsp.data.column_store import ColumnStore
from sdsp.data.dataset import (
    ATTRIBUTES,
    SPLITS,
    Dataset,
    Split,
    fingerprint,
    from_named_arrays,
    ratings_hash,
)
from sdsp.data.encoder import Encoder
from sdsp.data.sources.movielens import MovieLens
from sdsp.data.sources.source import BuiltIn, Source
from sdsp.data.sources.synthetic import Synthetic
from sdsp.data.sources.table import TableSource
from sdsp.data.splits.assigner import LEFT_OUT, Assigner
from sdsp.files import cache_folder
from sdsp.protocols.task import task_of

SOURCES: dict[str, type[Source]] = {
    "movielens": MovieLens,
    "synthetic": Synthetic,
    "table": TableSource,
}
# Raise this when the same content would be read or encoded differently.
ENCODING_VERSION = 6

log = logging.getLogger(__name__)


def source_of(settings: Settings) -> Source:
    options = section(settings, "data")
    sources = SOURCES | dict(task_of(settings).preparation_class.sources)
    return sources[options.pop("source")](**options)


def read_rows(source: Source) -> pd.DataFrame:
    """The source's raw rows, each with its `domain`, `label` and `split`."""
    counts = Counter[str](), Counter[str]()
    mapping, labelled = source.open(*counts)
    assigner, frames = Assigner(source, mapping, *counts), []
    for rows in labelled:
        assigner.add(rows)
        frames.append(rows.chunk.table.to_pandas())
    found = assigner.finish()
    if isinstance(source, BuiltIn):
        whole = source.read().drop(columns="rating", errors="ignore")  # no feature, and no label
    else:
        whole = pd.concat(frames, ignore_index=True)
    ours = {
        "domain": pd.Categorical.from_codes(found.domains, found.names),
        "label": found.labels,
        "split": pd.Categorical.from_codes(found.splits, SPLITS),
    }
    features = {feature.name for feature in source.features}
    ours = {f"sdsp_{name}" if name in features else name: own for name, own in ours.items()}
    return whole.assign(**ours)[found.domains != LEFT_OUT]


def load_dataset(settings: Settings) -> Dataset:
    name, source = settings["data.source"], source_of(settings)
    key = hashlib.sha256(
        f"{ENCODING_VERSION} {source.split_seed} {source.task} {source.common_users}".encode()
    )
    for part in source.content():
        key.update(hashlib.sha256(part).digest())
    folder = cache_folder() / "encoded" / f"{name}-{key.hexdigest()[:32]}"
    try:
        data = _read(name, folder) or _encode_into(name, source, folder)
    except OSError as error:
        log.warning("The encoded data was not cached (%s). SDSP_CACHE_DIR moves the cache.", error)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as elsewhere:
            data = _encode_into(name, source, Path(elsewhere, "data"))
    for verb, counts in (("Left out", data.dropped), ("Kept", data.noted)):
        for reason, rows in counts.items():
            log.warning("%s %s %s %s.", verb, f"{rows:,}", "row" if rows == 1 else "rows", reason)
    return data


def _encode_into(name: str, source: Source, folder: Path) -> Dataset:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if made_meanwhile := _read(name, folder):
            return made_meanwhile
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            dropped, noted = Counter[str](), Counter[str]()
            encoder, about_split = _encode(source, folder, dropped, noted)
            splits, attributes = _mapped(folder)
            facts = {
                "fingerprint": fingerprint(encoder, splits, attributes),
                "ratings": ratings_hash(splits["train"]),
                "dropped": dict(+dropped),
                "noted": dict(+noted),
                "caveats": source.preparation.caveats(splits, encoder.domains, noted),
                **about_split,
            }
            (folder / "encoder.json").write_text(encoder.json)
            (folder / "facts.json").write_text(json.dumps(facts))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    return Dataset(name, encoder, splits, attributes=attributes, **facts)  # type: ignore[arg-type]


def _encode(
    source: Source, folder: Path, dropped: Counter[str], noted: Counter[str]
) -> tuple[Encoder, dict[str, object]]:
    """Reads the source once, and writes its arrays. It also says how they were split."""
    mapping, labelled = source.open(dropped, noted)
    assigner, preparation = Assigner(source, mapping, dropped, noted, folder), source.preparation
    with tempfile.TemporaryFile(dir=folder) as scratch:
        store = ColumnStore(scratch)
        for rows in labelled:
            assigner.add(rows)
            if len(rows.chunk):
                given = rows.chunk, mapping or ColumnMapping(), rows.domains
                store.add(
                    {own.name: own.read(*given) for own in preparation.features}, len(rows.chunk)
                )
        assigned = assigner.finish()
        schema = preparation.write(folder, assigned, store, noted)
    kept = mapping and preparation.mapping_to_score(replace(mapping, merged=assigned.merged))
    about_split = {"how_split": assigned.how_split, "is_in_order": assigned.is_in_order}
    return Encoder(assigned.names, schema, kept), about_split


def _read(name: str, folder: Path) -> Dataset | None:
    """None when it is absent, unfinished or damaged."""
    with suppress(OSError, ValueError, KeyError, EOFError):
        facts = json.loads((folder / "facts.json").read_bytes())
        encoder = Encoder.from_json((folder / "encoder.json").read_bytes())
        splits, attributes = _mapped(folder)
        hashes = fingerprint(encoder, splits, attributes), ratings_hash(splits["train"])
        if hashes == (facts["fingerprint"], facts["ratings"]):
            return Dataset(name, encoder, splits, attributes=attributes, **facts)
    return None


def _mapped(folder: Path) -> tuple[dict[str, Split], np.ndarray | None]:
    # Plain arrays, since Ray would copy a subclass into every worker.
    arrays = {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}
    return from_named_arrays(arrays), arrays.get(ATTRIBUTES)
