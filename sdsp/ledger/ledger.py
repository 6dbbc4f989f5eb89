"""The sweep folder: the only truth about plans and trials. docs/sweeps.md has its layout."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError

from sdsp.data.dataset import HeldOut
from sdsp.errors import InputError, suggestion
from sdsp.files import is_url
from sdsp.ledger.comparison import Comparison
from sdsp.ledger.records import FINAL, Checkpoint, PlanRecord, Proposal, Record, Trial
from sdsp.ledger.storage import CHECKPOINTS, Storage
from sdsp.serving.model_folder import MODEL_FILE, is_whole
from sdsp.training.results import Validation

FORMAT = 1
T = TypeVar("T")


@dataclass(frozen=True)
class _Header:
    format: int


_ADAPTERS: dict[type, TypeAdapter[Any]] = {
    kind: TypeAdapter(kind) for kind in (_Header, PlanRecord, Proposal, Record, Comparison)
}
_HISTORY = TypeAdapter(list[Validation])


def check_plan_name(name: str) -> None:
    # Lower case only, because some file systems take `A` and `a` for one folder.
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise InputError(f"The plan name {name!r} must be lower-case letters, digits, - and _.")


def _storage_at(folder: str | Path) -> Storage:
    if is_url(folder):
        from sdsp.ledger.bucket_sync import SyncedBucket  # Arrow is slow to load

        return SyncedBucket(str(folder))
    path = Path(folder).expanduser().absolute()
    if path.exists() and not path.is_dir():
        raise InputError(f"{folder} is a file, and a folder is needed.")
    return Storage(path)


class Ledger:
    def __init__(self, folder: str | Path) -> None:
        self.storage = _storage_at(folder)
        self.folder, self.name = self.storage.folder, self.storage.name
        self._parsed: dict[Path, tuple[tuple[int, ...], Any]] = {}
        header = self._read(self.folder / "sdsp.json", _Header)
        if header and header.format > FORMAT:
            raise InputError(f"{self.name} was written by a newer sdsp. Upgrade to open it.")

    @contextmanager
    def launch(self) -> Iterator[None]:
        """Be the folder's only writer."""
        with self.storage.writing():
            self._write(self.folder / "sdsp.json", _Header(FORMAT))
            for path in self.folder.glob("trials/*/attempts/*.json"):
                if (record := self._read(path, Record)) and record.state == "running":
                    self._write(path, replace(record, state="interrupted"))
            for path in self.folder.glob(CHECKPOINTS):
                if self.record(path.stem, path.parents[1].name).state in FINAL:
                    self.storage.delete(path)
            yield

    def plans(self) -> list[PlanRecord]:
        """Most recently launched last."""
        found = (self._read(path, PlanRecord) for path in self.folder.glob("plans/*/plan.json"))
        return sorted(filter(None, found), key=lambda plan: plan.launched)

    def plan(self, name: str | None = None, kind: str = "") -> PlanRecord:
        """The named plan, or the one launched last; of this kind, if one is given."""
        plans = {plan.name: plan for plan in self.plans()}
        if not plans:
            raise InputError(f"{self.name} holds no sdsp run, or none has started there yet.")
        wanted = f"{kind} plan".strip()
        plans = {key: plan for key, plan in plans.items() if kind in ("", plan.kind)}
        if not plans:
            raise InputError(f"{self.name} has no {wanted}, which is where a winner comes from.")
        if name is not None and name not in plans:
            raise InputError(f"{self.name} has no {wanted} {name!r}. {suggestion(name, plans)}")
        return plans[name or list(plans)[-1]]

    def trials(self, plan: str, known: Sequence[Trial] = ()) -> list[Trial]:
        """Trials that had ended in an earlier answer, `known`, are not read again."""
        trials = [
            t if t.record.state in FINAL else Trial(t.proposal, self.record(plan, t.proposal.trial))
            for t in known
        ]
        while proposal := self._read(self._proposal_file(plan, len(trials)), Proposal):
            trials.append(Trial(proposal, self.record(plan, proposal.trial)))
        running = [trial for trial in trials if trial.record.state == "running"]
        if running and not self.storage.in_use():
            for trial in running:
                trial.record = replace(trial.record, state="interrupted")
        return trials

    def record(self, plan: str, trial: str) -> Record:
        """A complete record serves every plan, except one that has pruned the trial."""
        # In the order that cannot miss a trial which completes between the two reads.
        attempt = self._read(self._attempt_file(plan, trial), Record)
        if attempt and attempt.state == "pruned":
            return attempt
        complete = self._read(self._complete_file(trial), Record)
        return complete or attempt or Record("interrupted", started=0)

    def write_plan(self, plan: PlanRecord) -> None:
        self._write(self.folder / "plans" / plan.name / "plan.json", plan)

    def write_proposal(self, plan: str, proposal: Proposal) -> None:
        self._write(self._proposal_file(plan, proposal.number), proposal)

    def write_record(self, plan: str, trial: str, record: Record) -> None:
        if record.state == "complete":
            self._write(self._complete_file(trial), record)
            self.storage.delete(self._attempt_file(plan, trial))
        else:
            self._write(self._attempt_file(plan, trial), record)
        if record.state in FINAL:
            self.storage.delete(self._checkpoint_file(plan, trial))
            self.storage.hurry()

    def comparison(self, plan: str, winner: str) -> Comparison | None:
        """None if it is absent, damaged or of an earlier winner: a launch then makes it again."""
        try:
            stored = self._read(self._comparison_file(plan), Comparison)
        except InputError:
            return None
        return stored if stored and stored.trial == winner else None

    def write_comparison(self, plan: str, comparison: Comparison) -> None:
        self._write(self._comparison_file(plan), comparison)

    def checkpoint(self, plan: str, trial: str) -> Checkpoint | None:
        """None if it is absent or damaged: the trial then starts over."""
        try:
            parts = safetensors.numpy.load_file(self._checkpoint_file(plan, trial))
        except (FileNotFoundError, SafetensorError):
            return None
        history = _HISTORY.validate_json(parts["history"].tobytes())
        return Checkpoint(history, parts["training"].tobytes())

    def write_checkpoint(self, plan: str, trial: str, checkpoint: Checkpoint) -> None:
        parts = {"history": _HISTORY.dump_json(checkpoint.history), "training": checkpoint.training}
        arrays = {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}
        self.storage.write(self._checkpoint_file(plan, trial), safetensors.numpy.save(arrays))

    def model_folder(self, trial: str) -> Path:
        return self.folder / "trials" / trial / "model"

    def has_model(self, trial: str) -> bool:
        """Not if it is damaged, so that a launch trains it again."""
        return is_whole(self.model_folder(trial))

    def with_models(self) -> set[str]:
        return {path.parent.name for path in self.folder.glob("trials/*/model")}

    def write_model(self, trial: str, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            self.storage.write(self.model_folder(trial) / name, content)

    def delete_model(self, trial: str) -> None:
        folder = self.model_folder(trial)
        for path in [folder / MODEL_FILE, *folder.glob("*")]:
            self.storage.delete(path)

    def has_logits(self, trial: str) -> bool:
        return self._logits_file(trial).exists()

    def logits(self, trial: str) -> np.ndarray:
        """Of the test rows of the domains that the trial trained on."""
        return _read_arrays(self._logits_file(trial))["logits"]

    def write_logits(self, trial: str, logits: np.ndarray) -> None:
        self.storage.write(self._logits_file(trial), safetensors.numpy.save({"logits": logits}))

    def has_held_out(self, fingerprint: str) -> bool:
        return self._held_out_file(fingerprint).exists()

    def held_out(self, fingerprint: str) -> HeldOut:
        return HeldOut(**_read_arrays(self._held_out_file(fingerprint)))

    def write_held_out(self, fingerprint: str, rows: HeldOut) -> None:
        arrays = {name: own for name, own in rows._asdict().items() if own is not None}
        self.storage.write(self._held_out_file(fingerprint), safetensors.numpy.save(arrays))

    def _logits_file(self, trial: str) -> Path:
        return self.folder / "trials" / trial / "test.safetensors"

    def _held_out_file(self, fingerprint: str) -> Path:
        return self.folder / "data" / fingerprint / "test.safetensors"

    def _proposal_file(self, plan: str, number: int) -> Path:
        return self.folder / "plans" / plan / "proposals" / f"{number:06}.json"

    def _comparison_file(self, plan: str) -> Path:
        return self.folder / "plans" / plan / "baselines.json"

    def _checkpoint_file(self, plan: str, trial: str) -> Path:
        return self._attempt_file(plan, trial).with_suffix(".safetensors")

    def _complete_file(self, trial: str) -> Path:
        return self.folder / "trials" / trial / "record.json"

    def _attempt_file(self, plan: str, trial: str) -> Path:
        return self.folder / "trials" / trial / "attempts" / f"{plan}.json"

    def _write(self, path: Path, value: object) -> None:
        self.storage.write(path, _ADAPTERS[type(value)].dump_json(value))

    def _read(self, path: Path, kind: type[T]) -> T | None:
        """None if absent. A file is parsed again only when it has changed."""
        try:
            status = path.stat()
            version = (status.st_ino, status.st_mtime_ns, status.st_size)
            if self._parsed.get(path, [None])[0] != version:
                self._parsed[path] = version, _ADAPTERS[kind].validate_json(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValidationError as error:
            raise InputError(f"{path} is damaged: {error.errors()[0]['msg']}.") from None
        parsed: T = self._parsed[path][1]
        return parsed


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load_file(path)
    except (FileNotFoundError, SafetensorError):
        raise InputError(
            f"{path} is damaged or missing. Delete it, and run the same `sdsp oracle` again."
        ) from None
