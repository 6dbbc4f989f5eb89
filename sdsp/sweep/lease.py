"""Which machine's copy last wrote to a bucket, and whether it still is."""

import time
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from sdsp.errors import InputError
from sdsp.sweep.bucket import Bucket

RENEW_SECONDS = 4.0
EXPIRY_SECONDS = 30.0
_FILE = "lease.json"


@dataclass(frozen=True)
class Lease:
    holder: str
    renewed: float | None  # None once the launch has ended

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

    def is_being_renewed(self, bucket: Bucket) -> bool:
        """Watches until it is renewed or has expired, since its holder may have just died."""
        latest = time.monotonic() + EXPIRY_SECONDS  # whatever the holder's clock says
        while self.is_live and time.monotonic() < latest:
            time.sleep(RENEW_SECONDS / 8)
            if (now := Lease.of(bucket)) != self:
                return bool(now and now.renewed)
        return False


_ADAPTER = TypeAdapter(Lease)
