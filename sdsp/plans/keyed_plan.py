"""A plan that names the trainings it wants, and may want more as results come in."""

from abc import abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from sdsp.config.trial import TrialConfig
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import UNFINISHED, PlanRecord, Proposal, Trial
from sdsp.plans.plan import Plan
from sdsp.training.stack import same_shape

K = TypeVar("K", bound=Hashable)


class KeyedPlan(Plan, Generic[K]):
    """Each training is known by a key, from which its config follows. None is pruned."""

    def __init__(self, ledger: Ledger, record: PlanRecord) -> None:
        super().__init__(ledger, record)
        self._known = {self._key(trial.proposal): trial for trial in self.trials}
        self._wanted: set[K] = set()
        self._new: deque[K] = deque()
        self._waiting.clear()  # an earlier launch may have asked for other trainings

    @abstractmethod
    def _key(self, proposal: Proposal) -> K: ...

    @abstractmethod
    def _config(self, key: K) -> TrialConfig: ...

    def _role(self, key: K) -> str | None:
        return None

    @property
    def size(self) -> int:
        return len(self.trials) + len(self._new)

    def _want(self, keys: Iterable[K], first: bool = False) -> None:
        add = self._new.appendleft if first else self._new.append
        for key in keys:
            if key in self._wanted:
                continue
            self._wanted.add(key)
            if key not in self._known:
                add(key)
            elif self._known[key].record.state in UNFINISHED:
                self._waiting.append(self._known[key])

    def _propose(self) -> Trial:
        return self._take(self._new[0])

    def _propose_like(self, other: Proposal) -> Trial | None:
        alike = (key for key in self._new if same_shape(self._config(key), other.config))
        return None if (key := next(alike, None)) is None else self._take(key)

    def _take(self, key: K) -> Trial:
        self._new.remove(key)
        self._known[key] = self._add(self._config(key), {}, role=self._role(key))
        return self._known[key]
