"""The files under a URL, through Arrow's file systems as in Ray."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from pyarrow import ArrowException, fs

from sdsp.errors import InputError
from sdsp.files import check_url, draft_beside, write_atomically

_GCS_RETRY_SECONDS = 10  # Arrow would take 15 minutes, and a job has two in which to stop
_SETTLE_SECONDS = 5.0


class BucketError(InputError):
    """It is not there, or not open to us."""


class Bucket:
    def __init__(self, url: str) -> None:
        self.name = check_url(url)
        with self._reaching():
            self._files, root = fs.FileSystem.from_uri(_impatient(url))
        self._root = PurePosixPath(root)

    def versions(self, folder: str = "") -> dict[str, list[int]]:
        """Each file's size and time of writing, by its path under the URL."""
        with self._reaching():
            under = fs.FileSelector(str(self._root / folder), allow_not_found=True, recursive=True)
            found = self._files.get_file_info(under)
        return {
            str(PurePosixPath(file.path).relative_to(self._root)): [file.size, file.mtime_ns]
            for file in found
            if file.is_file
        }

    def read(self, path: str) -> bytes | None:
        """All of one version. None if it is absent, or was left empty by a write cut short."""
        place, deadline = str(self._root / path), time.monotonic() + _SETTLE_SECONDS
        with self._reaching(), suppress(FileNotFoundError):
            while True:
                with self._files.open_input_file(place) as file:
                    content = bytes(file.read())
                # Arrow asks for the size first, and so can cut a newer version to the older's.
                if content and len(content) == self._files.get_file_info(place).size:
                    return content
                if time.monotonic() > deadline:
                    if content:
                        raise OSError(f"{path} changes whenever it is read")
                    break
                time.sleep(0.1)  # an Azure blob is empty while a copy to it is pending
        return None

    def write(self, path: str, content: bytes) -> None:
        """Readers never see a part of it, and a kill leaves the old content or the new."""
        place = self._root / path
        with self._reaching():
            if isinstance(self._files, fs.LocalFileSystem):
                write_atomically(Path(place), content)
            elif self._files.type_name == "abfs" and content:
                # There Arrow empties a blob before it writes, and most accounts cannot rename.
                draft = str(place.with_name(draft_beside(Path(path)).name))
                self._upload(draft, content)
                self._files.copy_file(draft, str(place))
                self._files.delete_file(draft)
            else:
                self._upload(str(place), content)

    def delete(self, path: str) -> None:
        with self._reaching(), suppress(FileNotFoundError):
            self._files.delete_file(str(self._root / path))

    def _upload(self, place: str, content: bytes) -> None:
        with self._files.open_output_stream(place, None) as stream:
            stream.write(content)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ArrowException) as error:
            raise BucketError(f"Cannot use {self.name}: {error}") from error


def _impatient(url: str) -> str:
    if not url.startswith("gs://") or "retry_limit_seconds=" in url:
        return url
    return f"{url}{'&' if '?' in url else '?'}retry_limit_seconds={_GCS_RETRY_SECONDS}"
