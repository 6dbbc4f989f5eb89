"""What is wrong with a cluster, from what its nodes say."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sdsp.cluster.node_probe import LIBRARIES

COLUMNS = (
    *("node", "host", "cpus", "gpus", "devices", "memory_gib", "object_store_gib"),
    *("python", *LIBRARIES, "imports", "tracking"),
)
_ANSWERS = (None, "yes", "login")


@dataclass(frozen=True)
class ClusterHealth:
    rows: list[dict[str, Any]]  # the driver's node first
    token_authentication: bool
    private: bool = False  # started for the check, as a sweep with no address would

    @property
    def nodes(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=COLUMNS).set_index("node")

    @property
    def problems(self) -> list[str]:
        found = [f"{_name(row)}: {text}" for row in self.rows for text in self._problems_of(row)]
        if (tracking := self.rows[0].get("tracking")) not in _ANSWERS:
            found.append(f"{_name(self.rows[0])}: the tracking server does not answer: {tracking}")
        if not self.token_authentication:
            found.append("Token authentication is off, so anyone who reaches Ray can run code.")
        return found

    @property
    def notes(self) -> list[str]:
        notes = [
            f"{_name(row)} cannot reach the tracking server, which only a driver's node needs to."
            for row in self.rows[1:]
            if row.get("tracking") not in _ANSWERS and self.rows[0].get("tracking") in _ANSWERS
        ]
        if self.rows[0].get("tracking") == "login":
            notes.append("The tracking server asks for a login, so it may not be MLflow at all.")
        if self.private:
            notes.append(
                "This checked this machine, and no running cluster. For one, add --address."
            )
        if not any(row["cpus"] for row in self.rows):
            notes.append("No node offers a CPU, so trials need nodes that an autoscaler adds.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "nodes": [{key: row.get(key) for key in (*COLUMNS, "unusable")} for row in self.rows],
            "token_authentication": self.token_authentication,
            "problems": self.problems,
            "notes": self.notes,
        }

    def _problems_of(self, row: dict[str, Any]) -> Iterator[str]:
        if row["imports"] != "yes":
            yield f"sdsp does not import: {row['imports']}"
            return
        # A node that was started with no GPUs is meant to do without them.
        if row.get("unusable") and (row["gpus"] or self.private):
            advice = "Update the driver, or install a build of torch that suits it and the card."
            yield from (f"{fault} {advice}" for fault in row["unusable"])
        elif row["gpus"] > len(row["devices"]):
            yield (
                f"Ray offers {row['gpus']} GPUs, and torch {row['torch']} finds "
                f"{len(row['devices'])}. Check the driver, and that torch is a CUDA build."
            )
        for library in ("torch", "numpy"):
            own, drivers = row.get(library), self.rows[0].get(library)
            if own and drivers and _release(own) != _release(drivers):
                yield f"{library} is {own} here, and {drivers} on the driver's node."


def _name(row: dict[str, Any]) -> str:
    return f"{row['node']} ({row['host']})" if row.get("host") else str(row["node"])


def _release(version: str) -> list[str]:
    """A CPU build on the head goes with a CUDA build on the workers."""
    return version.split(".")[:2]
