"""Where files go, and how they get there whole."""

import os
import re
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_cache_path

from sdsp.errors import InputError

_SCHEMES = ("s3", "gs", "abfs", "abfss", "file")
PACKAGE = Path(__file__).parent
DRAFTS = ".*.draft"
_OPEN_ELSEWHERE = (5, 32)  # Windows: access denied, and sharing violation
_READER_SECONDS = 5


def is_url(folder: str | Path) -> bool:
    return "://" in str(folder)


def check_url(url: str) -> str:
    """Returns the URL as messages may show it."""
    parts = urlsplit(url)
    if parts.scheme not in _SCHEMES:
        known = ", ".join(f"{scheme}://" for scheme in _SCHEMES)
        raise InputError(f"A place is a path or a URL with {known}; not {parts.scheme}://.")
    if re.search(r"://.*:.*@|[?&][^=]*(sig|token|secret|key|password)", url, re.IGNORECASE):
        raise InputError("Keep secrets out of a URL: give them in the environment.")
    if parts.scheme == "file" and parts.netloc:
        raise InputError("A file:// URL takes a whole path, with three slashes: file:///mnt/runs.")
    return url.partition("?")[0].rstrip("/")


def cache_folder() -> Path:
    return Path(os.environ.get("SDSP_CACHE_DIR") or user_cache_path("sdsp"))


def whole_path(place: str | Path) -> Path:
    """Without following links, since folders' names can be columns."""
    return Path(os.path.normpath(Path(place).expanduser().absolute()))


def draft_beside(path: Path) -> Path:
    return path.with_name(DRAFTS.replace("*", uuid.uuid4().hex))


def despite_readers(change: Callable[[], object]) -> None:
    """Windows refuses to replace or delete a file for as long as any process has it open."""
    deadline = time.monotonic() + _READER_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError as error:
            if getattr(error, "winerror", 0) not in _OPEN_ELSEWHERE or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, even if this process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(path)
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        despite_readers(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)
