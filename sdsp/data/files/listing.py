"""From a path, a glob, a folder or a URL to files."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import BinaryIO
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from sdsp.data.files.lakehouse import current_files
from sdsp.errors import InputError
from sdsp.files import check_url, is_url

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}  # by Arrow's names
COMPRESSIONS = (*CODECS, ".xz", ".zip")
FORMATS = {
    **dict.fromkeys([".csv", ".txt", ".dat", ".psv"], "csv"),
    **dict.fromkeys([".tsv", ".tab", ".inter", ".user", ".item"], "tsv"),  # the last are RecBole's
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
}
_NO_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class DataFile:
    system: fs.FileSystem
    path: str
    shown: str  # in messages
    is_one_of_several: bool = False

    @property
    def from_path(self) -> dict[str, str]:
        """Columns that every row of it has."""
        path = PurePosixPath(self.path)
        keys = (part.partition("=") for part in path.parts[:-1] if "=" in part)
        partition = {key: unquote(value).replace(_NO_PARTITION_VALUE, "") for key, _, value in keys}
        stem = PurePosixPath(without_compression(path.name)).stem
        return {"file": stem, "folder": path.parent.name} | partition

    def open(self) -> BinaryIO:
        try:
            opened: BinaryIO = self.system.open_input_file(self.path)
        except OSError as error:
            raise InputError(f"Cannot read {self.shown}: {error}") from error
        return opened


def without_compression(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSIONS) else name


def format_of(name: str) -> str | None:
    return FORMATS.get(PurePosixPath(without_compression(name)).suffix.lower())


def split_query(location: str) -> tuple[str, str]:
    """A URL's query keeps its question mark. A path has none."""
    address = location.partition("?")[0] if is_url(location) else location
    return address, location.removeprefix(address)


def under(folder: str, name: str) -> str:
    if is_url(name) or Path(name).expanduser().is_absolute():
        return name
    base, query = split_query(folder)
    return f"{base.rstrip('/')}/{name}{query}"


def list_files(location: str) -> list[DataFile]:
    """In the order of their paths, with 2 before 10."""
    try:
        found = _at_url(location) if is_url(location) else _on_disk(location)
        current = set(current_files(found[0].system, [f.path for f in found]) if found else ())
    except (OSError, NotImplementedError, pa.ArrowException) as error:
        raise InputError(f"Cannot list {_shown(location)}: {error}") from error
    if not current:
        raise InputError(f"There is no data file at {_shown(location)}.")
    found = [replace(f, is_one_of_several=len(current) > 1) for f in found if f.path in current]
    return sorted(found, key=lambda file: in_natural_order(file.path))


def in_natural_order(text: str) -> list[tuple[int, str]]:
    return [
        (len(part) if odd % 2 else 0, part) for odd, part in enumerate(re.split(r"(\d+)", text))
    ]


def _shown(location: str) -> str:
    return check_url(location) if is_url(location) else location


def _on_disk(location: str) -> list[DataFile]:
    system, whole = fs.LocalFileSystem(), Path(location).expanduser().absolute()
    # The part that exists is a name, even with brackets in it.
    base = next(part for part in (whole, *whole.parents) if part.exists())
    pattern = str(whole.relative_to(base))
    matches = [whole] if base == whole else base.glob(pattern)
    matches = [match for match in matches if match == whole or not match.name.startswith(".")]
    paths = dict.fromkeys(path for match in matches for path in _expanded(system, match.as_posix()))
    return [
        DataFile(system, path, location if path == whole.as_posix() else path) for path in paths
    ]


def _at_url(url: str) -> list[DataFile]:
    scheme = check_url(url).partition("://")[0]
    address, query = split_query(url)
    fixed, star, rest = address.partition("*")
    base = fixed.rpartition("/")[0] if star else fixed
    system, root = fs.FileSystem.from_uri(f"{base}{query}")
    paths = _expanded(system, root)
    if star:
        wanted = f"{root}{fixed.removeprefix(base)}*{rest}"
        paths = [p for p in paths if fnmatchcase(p, wanted) or fnmatchcase(p, f"{wanted}/*")]
    return [DataFile(system, path, f"{scheme}://{path}") for path in paths]


def _expanded(system: fs.FileSystem, path: str) -> list[str]:
    """A folder's files, but not hidden ones or markers such as _SUCCESS or Excel's lock."""
    kind = system.get_file_info(path).type
    if kind != fs.FileType.Directory:
        return [path] if kind == fs.FileType.File else []
    inside = system.get_file_info(fs.FileSelector(path, recursive=True))
    return [
        file.path
        for file in inside
        if file.is_file
        and not re.search(r"/[._]|/~\$|_\$folder\$$", file.path.removeprefix(path.rstrip("/")))
    ]
