"""From a source to arrays on disk. It is read once; then its chunks wait in scratch files."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather

from sdsp.data.column_mapping import Recipe
from sdsp.data.dataset import SPLITS
from sdsp.data.domains_and_splits import Assigner, Assignment
from sdsp.data.encoder import Encoder, Features
from sdsp.data.fitting import Fitter
from sdsp.data.pair_encoding import write_pairs
from sdsp.data.source import Source


class Encoded(NamedTuple):
    encoder: Encoder
    dropped: dict[str, int]
    noted: dict[str, int]


def encode(source: Source, folder: Path) -> Encoded:
    """Writes SPLIT.PART.npy, with each split's rows grouped by domain in the source's order."""
    dropped, noted = Counter[str](), Counter[str]()
    layout, labelled = source.open(dropped, noted)
    recipe, assigner = (
        layout.recipe or Recipe(),
        Assigner(layout, source.split_seed, dropped, noted, folder),
    )
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        files: list[Path] = []
        for rows in labelled:
            assigner.add(rows)
            texts = [*layout.categorical, *layout.multi_valued]
            features = {name: recipe.category(rows.chunk, name, rows.domains) for name in texts}
            features |= {name: rows.chunk.numbers(name) for name in layout.numeric}
            features |= {name: rows.chunk.ids(name) for name in layout.pair or ()}
            if len(rows.chunk):
                files.append(Path(scratch, str(len(files))))
                feather.write_feather(
                    pa.table(features), files[-1], "uncompressed", chunksize=2**31 - 1
                )
        assignment = assigner.finish()
        if layout.pair:
            table = pa.concat_tables(map(feather.read_table, files))
            encoder = write_pairs(folder, layout, assignment, table)
            return Encoded(encoder, dict(+dropped), dict(+noted))
        fitter = Fitter(layout, assignment, noted)
        for features, span in _chunks(files):
            fitter.add(features, assignment.splits[span] == 0)
        encoder = fitter.encoder()
        _write(folder, encoder, assignment, _chunks(files))
    return Encoded(encoder, dict(+dropped), dict(+noted))


def _chunks(files: list[Path]) -> Iterator[tuple[Features, slice]]:
    done = 0
    for file in files:
        table = feather.read_table(file)
        columns = {name: table[name].chunk(0) for name in table.column_names}
        features = {
            n: c if pa.types.is_dictionary(c.type) else c.to_numpy() for n, c in columns.items()
        }
        yield features, slice(done, done := done + len(table))


def _write(
    folder: Path, encoder: Encoder, assignment: Assignment, chunks: Iterator[tuple[Features, slice]]
) -> None:
    domains, outputs = len(encoder.domains), []
    for number, split in enumerate(SPLITS):
        own = assignment.splits == number
        counts = np.bincount(assignment.domains[own], minlength=domains)
        np.save(folder / f"{split}.counts.npy", counts)
        if assignment.users is not None and split != "train":
            grouped = _by_domain(assignment.users, assignment, own)
            np.save(folder / f"{split}.users.npy", pd.factorize(grouped)[0].astype(np.int32))
        if assignment.ratings is not None and split == "train":
            np.save(folder / "train.ratings.npy", _by_domain(assignment.ratings, assignment, own))
        if assignment.weights is not None:
            weights = _by_domain(assignment.weights, assignment, own)
            np.save(folder / f"{split}.weights.npy", weights)
        outputs.append(_Output(folder, split, counts, encoder.widths))
    for features, span in chunks:
        ids, numbers = encoder.arrays(features, span.stop - span.start)
        labels = assignment.labels[span].astype(np.float32)
        for number, output in enumerate(outputs):
            own = np.flatnonzero(assignment.splits[span] == number)
            own = own[np.argsort(assignment.domains[span][own], kind="stable")]
            sizes = np.bincount(assignment.domains[span][own], minlength=domains)
            output.append(sizes, ids[own], numbers[own], labels[own])


def _by_domain(values: np.ndarray, assignment: Assignment, rows: np.ndarray) -> np.ndarray:
    return np.asarray(values[rows][np.argsort(assignment.domains[rows], kind="stable")])


class _Output:
    """Written with plain calls and not through a map, where a full disk would be a crash."""

    def __init__(
        self, folder: Path, split: str, counts: np.ndarray, widths: tuple[int, int]
    ) -> None:
        rows, self._files = int(counts.sum()), []
        self._next = np.cumsum(counts) - counts
        for part, kind, shape in (
            ("ids", np.int32, (rows, widths[0])),
            ("numbers", np.float32, (rows, widths[1])),
            ("labels", np.float32, (rows,)),
        ):
            with (path := folder / f"{split}.{part}.npy").open("wb") as file:
                header = {"descr": np.dtype(kind).str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                self._files.append((path, file.tell()))

    def append(self, sizes: np.ndarray, *arrays: np.ndarray) -> None:
        for (path, start), array in zip(self._files, arrays, strict=True):
            with path.open("r+b") as file:
                for row, block in zip(
                    self._next, np.split(array, np.cumsum(sizes[:-1])), strict=True
                ):
                    file.seek(start + int(row) * array[:1].nbytes)
                    file.write(block.tobytes())
        self._next += sizes
