"""MMOE (Ma et al., 2018): shared experts, with a gate and a tower for each domain."""

from dataclasses import dataclass

from sdsp.config import setting
from sdsp.models.backbone import Backbone, MaskableConfig, Output
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.layers import GatedExperts, Towers
from sdsp.models.mask import DomainMask


@dataclass(frozen=True)
class MMOEConfig(MaskableConfig):
    expert_width: int = setting(16, ge=2, le=4096)
    tower_width: int = setting(8, ge=1, le=4096)


class MMOE(Backbone, name="mmoe"):
    Config = MMOEConfig
    low_precision = "own"
    stackable = True

    def __init__(
        self, config: MMOEConfig, inputs: Width, mask: DomainMask, private: int = 0
    ) -> None:
        super().__init__(config, inputs, mask)
        expert, tower = config.scaled(config.expert_width, config.tower_width)
        self.mix = GatedExperts(inputs, expert, private, mask)
        self.towers = Towers(expert, tower, mask.domains)

    def forward(self, inputs: Inputs) -> Output:
        h = self.mix.forward(inputs)
        return Output(self.towers.forward(h, inputs.segments), inputs.segments.split(h))
