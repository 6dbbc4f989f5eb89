"""A plug-in backbone that shares everything: one network, which is not told a row's domain."""

from torch import nn

from sdsp.models import Backbone, Output, Rows


class Pooled(Backbone, name="pooled"):
    def __init__(self, config, inputs, mask):
        super().__init__(config, inputs, mask)
        self.layers = nn.Sequential(nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, inputs):
        return Output(self.layers(Rows(inputs).x)[:, 0])
