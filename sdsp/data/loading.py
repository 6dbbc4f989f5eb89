"""From `data.*` settings to a dataset, encoded once and cached by content."""

import hashlib
import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from sdsp.config import Settings, section
from sdsp.data.dataset import (
    SPLITS,
    Dataset,
    HeldOut,
    Split,
    fingerprint,
    from_named_arrays,
    named_arrays,
)
from sdsp.data.encoder import Encoder
from sdsp.data.movielens import MovieLens
from sdsp.data.source import Source
from sdsp.data.splits import random_split
from sdsp.data.synthetic import Synthetic
from sdsp.errors import InputError
from sdsp.files import cache_folder, write_atomically

SOURCES: dict[str, type[Source]] = {"movielens": MovieLens, "synthetic": Synthetic}
MAX_DOMAINS = 256
# Raise this when the same content would be read or encoded differently.
ENCODING_VERSION = 1

log = logging.getLogger(__name__)


def source_of(settings: Settings) -> Source:
    options = section(settings, "data")
    return SOURCES[options.pop("source")](**options)


def read_rows(source: Source) -> pd.DataFrame:
    """The source's raw rows, each with its `split`."""
    rows = source.read()
    return rows.assign(split=random_split(len(rows), source.split_seed))


def load_dataset(settings: Settings) -> Dataset:
    name, source = settings["data.source"], source_of(settings)
    key = hashlib.sha256(f"{ENCODING_VERSION} {source.split_seed}".encode())
    for part in source.content():
        key.update(hashlib.sha256(part).digest())
    path = cache_folder() / "encoded" / f"{name}-{key.hexdigest()[:32]}.safetensors"
    if cached := _read_cache(name, path):
        return cached
    dataset = _encode(name, source)
    metadata = {"encoder": dataset.encoder.to_json(), "fingerprint": dataset.fingerprint}
    try:
        write_atomically(path, safetensors.numpy.save(named_arrays(dataset.splits), metadata))
    except OSError as error:
        log.warning("The encoded data was not cached (%s). SDSP_CACHE_DIR moves the cache.", error)
    return dataset


def held_out(settings: Settings, encoder: Encoder) -> HeldOut:
    """From the raw rows, since encoding gives all users without a training row one id."""
    source = source_of(settings)
    rows = read_rows(source)
    test = rows[rows.split == "test"]
    test = test.iloc[encoder.encode(test)[1]]
    users = pd.factorize(test[source.user])[0].astype(np.int32)
    return HeldOut(test.label.to_numpy(np.int8), users)


def _read_cache(name: str, path: Path) -> Dataset | None:
    """None when the file is absent or damaged."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
        encoder = Encoder(**json.loads(metadata["encoder"]))
        splits = from_named_arrays(safetensors.numpy.load_file(path))
    except (OSError, SafetensorError):
        return None
    found = fingerprint(encoder, splits)
    return Dataset(name, encoder, splits, found) if found == metadata["fingerprint"] else None


def _encode(name: str, source: Source) -> Dataset:
    rows = read_rows(source)
    frames = {split: rows[rows.split == split] for split in SPLITS}
    _check_trainable(frames)
    domains = list(rows.domain.cat.categories)
    encoder = Encoder.fit(frames["train"], domains, source.categorical, source.numeric)
    splits = {}
    for split, frame in frames.items():
        encoded, order = encoder.encode(frame)
        splits[split] = Split(encoded, frame.label.to_numpy(np.float32)[order])
    return Dataset(name, encoder, splits, fingerprint(encoder, splits))


def _check_trainable(frames: dict[str, pd.DataFrame]) -> None:
    sizes = frames["train"].domain.value_counts()
    if not 2 <= len(sizes) <= MAX_DOMAINS:
        raise InputError(f"The data needs 2 to {MAX_DOMAINS} domains, and has {len(sizes)}.")
    if sizes.min() == 0:
        raise InputError(f"Domain {sizes.idxmin()!r} has no training rows.")
    if frames["validation"].label.nunique() < 2:
        raise InputError(
            "The validation rows lack positive or negative labels, so AUC is undefined."
        )
