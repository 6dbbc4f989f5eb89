"""The folder that an export goes to. Nothing in it is replaced but an earlier export."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sdsp.errors import InputError
from sdsp.version import __version__

FORMAT = 1
MANIFEST = "export.json"
_LOCK, _DRAFT = ".sdsp-export.lock", ".sdsp-export.draft"


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yields an empty folder, whose content becomes that of `out` if all goes well.

    The work is done inside `out`, which may be a mount point or the working folder.
    """
    try:
        _earlier_parts(out)  # before the lock leaves a file in someone else's folder
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / _LOCK, timeout=0):
            new, old = out / _DRAFT / "new", out / _DRAFT / "old"
            shutil.rmtree(out / _DRAFT, ignore_errors=True)  # left by a kill
            try:
                new.mkdir(parents=True)
                old.mkdir()
                yield new
                parts = sorted(path.name for path in new.iterdir())
                manifest = {"sdsp_export": FORMAT, "sdsp": __version__, "files": _files_in(new)}
                (new / MANIFEST).write_text(json.dumps(manifest, indent=2))
                moves = [(out / name, old / name) for name in _earlier_parts(out)]
                _move_all(moves + [(new / name, out / name) for name in [*parts, MANIFEST]])
            finally:
                shutil.rmtree(out / _DRAFT, ignore_errors=True)
    except Timeout:
        raise InputError(f"Another export is writing to {out}.") from None
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"Cannot write to {out}: {reason}. Choose another --out.") from error


def _earlier_parts(out: Path) -> list[str]:
    """The names in `out` that a new export displaces."""
    if not out.exists():
        return []
    if not out.is_dir():
        raise InputError(f"{out} is a file, and a folder is needed.")
    parts = sorted({path.name for path in out.iterdir()} - {_LOCK, _DRAFT})
    if not parts:
        return []
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        is_newer, own = manifest["sdsp_export"] > FORMAT, {MANIFEST, *manifest["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{out} is neither empty nor an earlier export. Choose another --out."
        ) from None
    if is_newer:
        raise InputError(f"{out} was written by a newer sdsp. Choose another --out.")
    if added := [name for name in _files_in(out) if name not in own]:
        raise InputError(
            f"{out} holds {added[0]}, which is no part of the earlier export. "
            "Move it, or choose another --out."
        )
    return [name for name in parts if name != MANIFEST]


def _files_in(folder: Path) -> list[str]:
    """Without the compiled code that serving leaves behind."""
    found = (p.relative_to(folder) for p in folder.rglob("*") if p.is_symlink() or not p.is_dir())
    return sorted(
        path.as_posix()
        for path in found
        if path.parts[0] not in (_LOCK, _DRAFT) and path.parent.name != "__pycache__"
    )


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All or none."""
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
