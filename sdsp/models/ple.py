"""PLE (Tang et al., 2020) with one level: MMOE plus experts that a domain keeps to itself."""

from dataclasses import dataclass

from sdsp.config import setting
from sdsp.models.embeddings import Width
from sdsp.models.mask import DomainMask
from sdsp.models.mmoe import MMOE, MMOEConfig


@dataclass(frozen=True)
class PLEConfig(MMOEConfig):
    private_experts: int = setting(2, ge=1, le=64)


class PLE(MMOE, name="ple"):
    Config = PLEConfig
    stackable = True

    def __init__(self, config: PLEConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask, private=config.private_experts)
