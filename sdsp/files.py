"""Where files go, and how they get there whole."""

import os
import uuid
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent
DRAFTS = ".*.draft"


def is_url(folder: str | Path) -> bool:
    return "://" in str(folder)


def cache_folder() -> Path:
    return Path(os.environ.get("SDSP_CACHE_DIR") or user_cache_path("sdsp"))


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, even if this process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(DRAFTS.replace("*", uuid.uuid4().hex))
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
