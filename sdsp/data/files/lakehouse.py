"""Tables whose folders also hold deleted files. Only a table's own log says which count."""

import re
import tempfile
from pathlib import Path
from posixpath import dirname
from urllib.parse import unquote

from pyarrow import fs

from sdsp.errors import InputError

_DELTA_LOG = "_delta_log"
_OTHERS = {".hoodie": "Hudi", "snapshot/LATEST": "Paimon"}  # by what their folders hold
_ADVICE = "Write its current rows to plain Parquet files, and give those."


def current_files(system: fs.FileSystem, paths: list[str]) -> list[str]:
    """Without those that a Delta table has replaced, also if only a part of it is asked for."""
    parquet = (path for path in paths if path.endswith((".parquet", ".orc", ".avro")))
    # A file lies in its table's folder, or one further down, apart from partitions.
    near = {re.sub(r"(/[^/]*=[^/]*)+$", "", dirname(path)) for path in parquet}
    for root in sorted({*near, *map(dirname, near)} - {"", "/"}):
        if kind := _unread_format(system, root):
            raise InputError(
                f"{root} is a table of Apache {kind}, which sdsp does not read. Its folder can "
                f"hold deleted rows. {_ADVICE}"
            )
        if _has(system, f"{root}/{_DELTA_LOG}"):
            live = _live_files(system, root)
            paths = [path for path in paths if path in live or not path.startswith(f"{root}/")]
    return paths


def _unread_format(system: fs.FileSystem, root: str) -> str | None:
    if _has(system, metadata := f"{root}/metadata") and not _has(system, f"{root}/{_DELTA_LOG}"):
        inside = system.get_file_info(fs.FileSelector(metadata))
        if any(re.search(r"\.metadata\.json(\.gz)?$", file.path) for file in inside):
            return "Iceberg"
    return next((kind for name, kind in _OTHERS.items() if _has(system, f"{root}/{name}")), None)


def _has(system: fs.FileSystem, path: str) -> bool:
    try:
        kind = system.get_file_info(path).type
    except OSError:  # a bucket's user may be allowed only the folder that was asked for
        return False
    return bool(kind == (fs.FileType.File if path.endswith("LATEST") else fs.FileType.Directory))


def _live_files(system: fs.FileSystem, root: str) -> set[str]:
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(f"{root} is a Delta table. Run: pip install 'sdsp[delta]'") from None
    # From a copy of the log, so that only Arrow needs a bucket's address and credentials.
    with tempfile.TemporaryDirectory() as copy:
        (log := Path(copy, _DELTA_LOG)).mkdir()
        fs.copy_files(f"{root}/{_DELTA_LOG}", str(log), source_filesystem=system)
        try:
            table = DeltaTable(copy)
            paths = table.get_add_actions().column("path").to_pylist()
            features = table.protocol().reader_features or ()
            deletes = "deletionVectors" in features and table.deletion_vectors().read_all().num_rows
            mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none")
        except DeltaError as error:
            raise InputError(f"Cannot read the Delta table {root}: {error}") from error
    if deletes or mapping != "none":
        feature = "deletion vectors" if deletes else "column mapping"
        raise InputError(f"The Delta table {root} uses {feature}, which sdsp cannot. {_ADVICE}")
    live = [f"{root}/{unquote(path)}" for path in paths]
    if lost := [file.path for file in system.get_file_info(live) if not file.is_file]:
        raise InputError(f"The Delta table {root} lists {lost[0]}, which is not there.")
    return set(live)
