"""The files under a URL, through Arrow's file systems as in Ray."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from pyarrow import ArrowException, fs

from sdsp.errors import InputError
from sdsp.files import check_url, write_atomically


class BucketError(InputError):
    """It is not there, or not open to us."""


class Bucket:
    def __init__(self, url: str) -> None:
        self.name = check_url(url)
        with self._reaching():
            self._files, root = fs.FileSystem.from_uri(url)
        self._root = PurePosixPath(root)

    def versions(self) -> dict[str, list[int]]:
        """Each file's size and time of writing, by its path under the URL."""
        with self._reaching():
            everything = fs.FileSelector(str(self._root), allow_not_found=True, recursive=True)
            found = self._files.get_file_info(everything)
        return {
            str(PurePosixPath(file.path).relative_to(self._root)): [file.size, file.mtime_ns]
            for file in found
            if file.is_file
        }

    def read(self, path: str) -> bytes | None:
        with (
            self._reaching(),
            suppress(FileNotFoundError),
            self._files.open_input_file(str(self._root / path)) as file,
        ):
            return bytes(file.read())
        return None

    def write(self, path: str, content: bytes) -> None:
        """Readers never see a part of it."""
        with self._reaching():
            if isinstance(self._files, fs.LocalFileSystem):
                write_atomically(Path(self._root, path), content)
            else:
                with self._files.open_output_stream(str(self._root / path), None) as stream:
                    stream.write(content)

    def delete(self, path: str) -> None:
        with self._reaching(), suppress(FileNotFoundError):
            self._files.delete_file(str(self._root / path))

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ArrowException) as error:
            raise BucketError(f"Cannot use {self.name}: {error}") from error
