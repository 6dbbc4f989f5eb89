"""A folder in a bucket, worked on through a copy on this machine.

A launch writes to the copy, and a thread repeats its writes in the bucket, in order. A slow or
absent bucket so never stalls training, and what it holds can always be resumed.
"""

import hashlib
import json
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from filelock import FileLock

from sdsp.errors import SdspError
from sdsp.files import cache_folder, write_atomically
from sdsp.ledger import lease
from sdsp.ledger.bucket import Bucket, BucketError
from sdsp.ledger.lease import Lease
from sdsp.ledger.storage import CHECKPOINTS, PAPER_FOLDER, Storage

_PUSH_SECONDS = 2.0
_DOWNLOADS_AT_ONCE = 16
_LEDGER_PARTS = ("sdsp.json", "plans", "data", "trials", PAPER_FOLDER)

log = logging.getLogger(__name__)


class SyncedBucket(Storage):
    def __init__(self, url: str) -> None:
        self._bucket = Bucket(url)
        digest = hashlib.sha256(url.rstrip("/").encode()).hexdigest()[:16]
        super().__init__(cache_folder() / "mirrors" / digest)
        self.name = self._bucket.name
        self._pending: dict[str, None] = {}  # paths to repeat, the latest change last
        self._noting, self._pushing = threading.Lock(), threading.Lock()
        self._hurried = threading.Event()
        self._displaced = self._warned = False
        self.folder.mkdir(parents=True, exist_ok=True)
        self._takeover_lock = FileLock(self.folder / "mirror.lock")
        with self._takeover_lock:
            identity = self.folder / "mirror.id"
            if not identity.exists():
                write_atomically(identity, uuid.uuid4().hex.encode())
            self._identity = identity.read_text()
            if not self.in_use_here():
                self._pull(checkpoints=False)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with super().writing():
            with self._takeover_lock:
                self._take_over()
            try:
                with _repeating(self._renew, lease.RENEW_SECONDS, threading.Event()):
                    try:
                        with _repeating(self._push_or_warn, _PUSH_SECONDS, self._hurried):
                            yield
                    finally:
                        self._push_the_rest()
            finally:
                with suppress(BucketError):  # then it expires
                    if self._holds_lease():
                        Lease(self._identity, renewed=None, ended=time.time()).write(self._bucket)

    def write(self, path: Path, content: bytes) -> None:
        super().write(path, content)
        self._note(path)

    def delete(self, path: Path) -> bool:
        if deleted := super().delete(path):
            self._note(path)
        return deleted

    def hurry(self) -> None:
        self._hurried.set()

    def flush(self) -> None:
        with self._pushing:
            with self._noting:
                batch, self._pending = self._pending, {}
            try:
                if batch and self._holds_lease():
                    for path in list(batch):
                        self._push(path)
                        del batch[path]
            finally:
                with self._noting:
                    self._pending = batch | self._pending

    def _push(self, path: str) -> None:
        try:
            content = (self.folder / path).read_bytes()
        except FileNotFoundError:
            self._bucket.delete(path)
        else:
            self._bucket.write(path, content)

    def _push_or_warn(self) -> None:
        try:
            self.flush()
            self._warned = False
        except BucketError as error:
            if not self._warned:
                log.warning("%s\nTraining goes on, and the bucket will catch up.", error)
            self._warned = True

    def _push_the_rest(self) -> None:
        try:
            self.flush()
        except BucketError as error:
            raise SdspError(
                f"{error}\nThe latest results are only in {self.folder}. "
                "Run the same command on this machine to send them."
            ) from error
        self._check_not_displaced()

    def _note(self, path: Path) -> None:
        self._check_not_displaced()
        relative = path.relative_to(self.folder).as_posix()
        with self._noting:
            self._pending.pop(relative, None)
            self._pending[relative] = None

    def _take_over(self) -> None:
        while True:
            held = Lease.of(self._bucket)
            if held and held.holder != self._identity and held.is_being_renewed(self._bucket):
                raise self._taken()
            # Pull first: once the lease names this copy, it counts as up to date.
            stored = self._pull(checkpoints=True)
            if Lease(self._identity, time.time()).write_in_place_of(held, self._bucket):
                break
        self.elsewhere_file.unlink(missing_ok=True)
        # What an earlier launch here did not get to send, in the order it was written.
        own = {path: (self.folder / path).stat() for path in self._own_files()}
        unsent = [path for path in own if own[path].st_size != stored.get(path, [None])[0]]
        self._pending = dict.fromkeys(sorted(unsent, key=lambda path: own[path].st_mtime_ns))

    def _renew(self) -> None:
        with suppress(BucketError):  # the pushes report it
            if self._holds_lease():
                Lease(self._identity, time.time()).write(self._bucket)

    def _holds_lease(self) -> bool:
        """A launch that was cut off for long may find that another has taken its place."""
        held = Lease.of(self._bucket)
        if held and held.holder == self._identity and held.renewed and not held.is_live:
            # Another may be taking it over at this moment.
            Lease(self._identity, time.time()).write_in_place_of(held, self._bucket)
            held = Lease.of(self._bucket)
        self._displaced |= held is not None and held.holder != self._identity
        return not self._displaced

    def _check_not_displaced(self) -> None:
        if self._displaced:
            raise SdspError(f"Another launch has taken over {self.name}, so this one stops.")

    def _pull(self, checkpoints: bool) -> dict[str, list[int]]:
        """Bring the copy up to date. Returns the versions of the files in the bucket."""
        held = Lease.of(self._bucket)
        stored = {path: v for path, v in self._bucket.versions().items() if _of_ledger(path)}
        if not checkpoints:
            stored = {p: v for p, v in stored.items() if not PurePosixPath(p).match(CHECKPOINTS)}
        own, record = self._own_files(), self.folder / "mirror.json"
        pulled = json.loads(record.read_bytes()) if record.exists() else {}
        if held and held.holder == self._identity:  # the copy is at least as new as the bucket
            wanted, pulled = stored.keys() - own, {}
        else:
            wanted = {p for p in stored if p not in own or pulled.get(p) != stored[p]}
            pulled = stored
            for path in own - stored.keys():
                Storage.delete(self, self.folder / path)
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
            list(pool.map(self._download, wanted))
        write_atomically(record, json.dumps(pulled).encode())
        self.elsewhere_file.unlink(missing_ok=True)
        if held and held.holder != self._identity and held.is_live:
            self.elsewhere_file.touch()
        return stored

    def _download(self, path: str) -> None:
        if (content := self._bucket.read(path)) is not None:
            Storage.write(self, self.folder / path, content)

    def _own_files(self) -> set[str]:
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return set(filter(_of_ledger, (path.relative_to(self.folder).as_posix() for path in paths)))


def _of_ledger(path: str) -> bool:
    """Not MLflow's view, a draft, or a name that would lead out of the folder."""
    parts = path.replace("\\", "/").split("/")
    return parts[0] in _LEDGER_PARTS and not any(part.startswith(".") for part in parts)


@contextmanager
def _repeating(work: Callable[[], None], seconds: float, now: threading.Event) -> Iterator[None]:
    ended = threading.Event()

    def repeat() -> None:
        while not ended.is_set():
            now.wait(seconds)
            now.clear()
            work()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        now.set()
        thread.join()
