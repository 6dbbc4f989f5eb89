"""How each domain's sources are chosen. `methods` has a file for each way."""

from sdsp.protocols.method import ChoosingMethod
from sdsp.selection.distances import Measure

__all__ = ["ChoosingMethod", "Measure"]
