"""Hashes of a log's raw values, by which equal rows are found."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.arrays import MIXER, joint_hash, spans
from sdsp.columns import parsing
from sdsp.columns.chunk import key_of

_AT_ONCE = 2**14  # rows, so that what is computed of them stays in the processor's cache
_MASKS = np.array([256**size - 1 for size in range(9)], np.uint64)


class RowHashes(NamedTuple):
    """A row's outcome is its label and its weight, and its context is all the rest."""

    contexts: np.ndarray
    outcomes: np.ndarray
    columns: dict[str, np.ndarray]  # of the context


def hash_rows(
    columns: Iterable[tuple[str, pa.ChunkedArray]], outcome: Collection[str], as_text: bool
) -> RowHashes:
    """The columns' order plays no part, and a column that a file lacks is like one of gaps.

    `as_text` is slower, and lets a value match however another file spells it.
    """
    sums: dict[bool, np.ndarray] = {}
    short = {}
    for name, column in columns:
        parts = (
            part[at : at + _AT_ONCE]
            for part in column.chunks
            for at in range(0, len(part), _AT_ONCE)
        )
        key, own = key_of(name), np.concatenate([_hashes(part, as_text) for part in parts])
        factor = pd.util.hash_array(np.array([key], object)) | np.uint64(1)
        sums[key in outcome] = own * factor + sums.get(key in outcome, np.uint64(0))
        if key not in outcome:
            short[key] = own.astype(np.uint32)
    return RowHashes(sums[False], sums[True].astype(np.uint32), short)


def _hashes(column: pa.Array, as_text: bool) -> np.ndarray:
    """0 for a gap."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        used = column.indices.dictionary_encode(null_encoding="encode")
        return parsing.each_row(used, _hashes(column.dictionary.take(used.dictionary), as_text))
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        return _of_runs(_hashes(column.flatten(), as_text), lengths)
    if not as_text and (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        return _of_strings(column.fill_null("").cast(pa.large_string()))
    if pa.types.is_timestamp(kind) and as_text:
        column = pc.replace_substring_regex(column.cast(pa.string()), r"\.0+$", "")
    elif pa.types.is_timestamp(kind):
        return _of_numbers(column.cast(pa.timestamp("us", kind.tz), safe=False).cast(pa.int64()))
    elif not as_text and (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return _of_numbers(column)
    try:
        text = parsing.as_text(column)
    except pa.ArrowException:  # bytes or a struct, in a column that no feature reads
        text = parsing.as_text(pa.array(map(repr, column.to_pylist()), pa.string()))
    return np.where(
        parsing.each_row(text, parsing.is_gap(text.dictionary)), 0, parsing.hashes(text)
    )


def _of_runs(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    places = spans(lengths * 0, lengths).astype(np.uint64)
    totals = np.append(np.uint64(0), joint_hash(values, places).cumsum())
    return np.asarray(np.diff(totals[lengths.cumsum()], prepend=np.uint64(0)))


def _of_strings(column: pa.Array) -> np.ndarray:
    """Eight bytes at a time, which is several times as fast as making Python's strings of them."""
    ends = np.frombuffer(column.buffers()[1], np.int64)[column.offset :][: len(column) + 1]
    content, ends = column.buffers()[2][ends[0] : ends[-1]].to_pybytes() + bytes(8), ends - ends[0]
    words = np.ndarray(len(content) - 7, "<u8", content, strides=1)  # from each byte on
    starts, sizes = ends[:-1], np.diff(ends)
    hashes: np.ndarray = pd.util.hash_array(words[starts] & _MASKS[sizes.clip(max=8)])
    long = np.flatnonzero(sizes > 8)
    counts = (sizes[long] - 1) // 8
    at = starts[long].repeat(counts) + 8 * spans(counts * 0 + 1, counts)
    rest = words[at] & _MASKS[(ends[long + 1].repeat(counts) - at).clip(max=8)]
    hashes[long] += _of_runs(rest, counts)
    return hashes


def _of_numbers(column: pa.Array) -> np.ndarray:
    """7 and 7.0 are alike, since one gap makes floats of a file's whole numbers."""
    gaps, values = parsing.flags(column.is_null(nan_is_null=True)), column.fill_null(0).to_numpy()
    if values.dtype.kind == "f":
        values = values.astype(float)
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.int64)
        values = np.where(whole == values, whole, values.view(np.int64))
    return np.asarray(pd.util.hash_array(values.astype(np.uint64) ^ MIXER) * ~gaps)
