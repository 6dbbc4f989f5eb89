"""Columns in a scratch file, so that a log is parsed once and never held in memory."""

from collections import defaultdict
from collections.abc import Iterator
from typing import IO

import pyarrow as pa


class ColumnStore:
    """Every chunk is added before any is read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._offsets = file, defaultdict[str, list[int]](list)
        self.spans: list[slice] = []  # each chunk's rows among all

    def add(self, columns: dict[str, pa.Array], rows: int) -> None:
        start = self.spans[-1].stop if self.spans else 0
        self.spans.append(slice(start, start + rows))
        for name, column in columns.items():
            self._offsets[name].append(self._file.tell())
            batch = pa.record_batch([column], [name])
            with pa.ipc.new_stream(self._file, batch.schema) as stream:
                stream.write_batch(batch)

    def read(self, name: str, chunk: int) -> pa.Array:
        self._file.seek(self._offsets[name][chunk])
        return pa.ipc.open_stream(self._file).read_next_batch().column(0)

    def chunks(self, name: str) -> Iterator[tuple[pa.Array, slice]]:
        return ((self.read(name, chunk), span) for chunk, span in enumerate(self.spans))
