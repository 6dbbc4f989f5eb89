"""Where a ledger's files are, and who may write them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sdsp.errors import InputError, cannot_write
from sdsp.files import DRAFTS, despite_readers, write_atomically

CHECKPOINTS = "trials/*/attempts/*.safetensors"
PAPER_FOLDER = "paper"  # the figures and tables of `reproduce`


class Storage:
    """A folder on this machine."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, str(folder)
        self._lock_file = folder / "launch.lock"
        # In a bucket's copy, while a launch on another machine writes to that bucket.
        self.elsewhere_file = folder / "launch.elsewhere"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            # The wait outlasts a reader's probe in `in_use_here`.
            held = FileLock(self._lock_file).acquire(timeout=1)
        except Timeout:
            raise self._taken() from None
        except OSError as error:
            raise InputError(f"Cannot write to {self.folder}: {error.strerror}.") from error
        with held:
            for left_by_a_kill in self.folder.glob(f"trials/**/{DRAFTS}"):
                left_by_a_kill.unlink()
            yield

    def in_use(self) -> bool:
        return self.elsewhere_file.exists() or self.in_use_here()

    def in_use_here(self) -> bool:
        try:
            with FileLock(self._lock_file, timeout=0):
                return False
        except Timeout:
            return True
        except OSError:  # a read-only copy
            return False

    def write(self, path: Path, content: bytes) -> None:
        try:
            write_atomically(path, content)
        except OSError as error:
            raise cannot_write(self.folder, error.strerror) from error

    def delete(self, path: Path) -> bool:
        """Returns whether it was there. Its folder goes with the last file."""
        try:
            despite_readers(path.unlink)
        except FileNotFoundError:
            return False
        with suppress(OSError):
            path.parent.rmdir()
        return True

    def flush(self) -> None:
        """Send what was written to wherever else it is kept, and wait for that."""

    def hurry(self) -> None:
        """The same, without the wait."""

    def _taken(self) -> InputError:
        return InputError(f"Another launch is using {self.name}.")
