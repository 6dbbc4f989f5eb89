"""SDSP's bandit over the distances of a plug-in's `Measure`."""

from collections.abc import Sequence
from dataclasses import dataclass

from sdsp.errors import InputError, suggestion
from sdsp.selection.distances import Measure
from sdsp.selection.nearest import NearestMethod


@dataclass(frozen=True)
class Custom(NearestMethod, name="custom"):
    measure: str | None = None

    def defining_class(self) -> type[Measure]:
        if self.measure not in Measure.registry:
            known = suggestion(self.measure or "", Measure.registry) if Measure.registry else ""
            raise InputError(
                "selection.method=custom needs selection.measure, the name of a measure in one "
                f"of the `plugins`. {known}".strip()
            )
        return Measure.registry[str(self.measure)]

    def new_measure(self, quotas: Sequence[int], signed: bool) -> Measure:
        return self.defining_class()(quotas)
