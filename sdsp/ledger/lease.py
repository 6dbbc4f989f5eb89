"""Which machine's copy last wrote to a bucket, and whether it still is."""

import random
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from sdsp.errors import InputError
from sdsp.ledger.bucket import Bucket

RENEW_SECONDS = 4.0
EXPIRY_SECONDS = 30.0
_FILE = "lease.json"
_CLAIMS = "claims"


@dataclass(frozen=True)
class Lease:
    holder: str
    renewed: float | None  # None once the launch has ended
    ended: float | None = None  # tells one ended launch from the same machine's next

    @property
    def is_live(self) -> bool:
        return self.renewed is not None and time.time() - self.renewed < EXPIRY_SECONDS

    @staticmethod
    def of(bucket: Bucket) -> "Lease | None":
        content = bucket.read(_FILE)
        try:
            return _ADAPTER.validate_json(content) if content else None
        except ValidationError:
            raise InputError(f"{bucket.name}/{_FILE} is damaged. Delete it.") from None

    def write(self, bucket: Bucket) -> None:
        bucket.write(_FILE, _ADAPTER.dump_json(self))

    def write_in_place_of(self, seen: "Lease | None", bucket: Bucket) -> bool:
        """Returns False if the lease has changed since. Of rivals that saw the same, one wins."""
        with _alone(bucket):
            if unchanged := Lease.of(bucket) == seen:
                self.write(bucket)
        return unchanged

    def is_being_renewed(self, bucket: Bucket) -> bool:
        """Watches until it is renewed or has expired, since its holder may have just died."""
        latest = time.monotonic() + EXPIRY_SECONDS  # whatever the holder's clock says
        while self.is_live and time.monotonic() < latest:
            time.sleep(RENEW_SECONDS / 8)
            if (now := Lease.of(bucket)) != self:
                return bool(now and now.renewed)
        return False


@contextmanager
def _alone(bucket: Bucket) -> Iterator[None]:
    """Arrow has no conditional write. So each writes a claim, and then looks for others.

    Of two at once, at least one sees the other's, and withdraws to try again.
    """
    first_seen: dict[str, float] = {}
    while True:
        own = f"{_CLAIMS}/{uuid.uuid4().hex}"
        try:
            bucket.write(own, b"")
            if not (rivals := bucket.versions(_CLAIMS).keys() - {own}):
                yield
                return
        finally:
            bucket.delete(own)
        for rival in rivals:
            if time.monotonic() - first_seen.setdefault(rival, time.monotonic()) > EXPIRY_SECONDS:
                bucket.delete(rival)  # its launch died
        time.sleep(random.SystemRandom().uniform(0, RENEW_SECONDS / 2))  # whatever the seed


_ADAPTER = TypeAdapter(Lease)
