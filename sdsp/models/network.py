"""Embeddings, a backbone and its mask: everything that scoring needs."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sdsp.config.trial import TrialConfig
from sdsp.errors import PluginError
from sdsp.models.attention import Attention
from sdsp.models.backbone import Backbone, Output, experts_per_domain
from sdsp.models.blend import Blend
from sdsp.models.cross import Cross
from sdsp.models.embeddings import Embeddings, Inputs
from sdsp.models.mask import DomainMask
from sdsp.models.trainable import Trainable, Weights
from sdsp.operators.segments import Segments

HISTORY = "history."  # begins the names under which weights carry one


class Shape(NamedTuple):
    table_sizes: Sequence[int]
    numbers: int
    domains: int
    slots: Sequence[int] = ()  # of each multi-valued field; their tables come last
    fields: Sequence[str] = ()  # the tables' names
    weighted: Sequence[bool] = ()  # for each of `slots`
    sequences: Sequence[tuple[int, int, slice]] = ()  # a field, its items' field, and its columns


class Calibration(nn.Module):
    """Graded targets put the rows in order. This turns their logits into those of the label."""

    def __init__(self) -> None:
        super().__init__()
        self.slope, self.shift = nn.Parameter(torch.ones(1)), nn.Parameter(torch.zeros(1))

    def forward(self, logits: Tensor) -> Tensor:
        return logits * self.slope + self.shift


class Network(Trainable):
    def __init__(self, trial: TrialConfig, shape: Shape) -> None:
        super().__init__()
        backbone, config = trial.model_class, trial.model
        experts = experts_per_domain(trial.get("model.experts"), shape.domains)
        self.mask = DomainMask(experts, trial.method.gate_form)
        shared = {field: items for field, items, _ in shape.sequences}
        owners = [shared.get(field, field) for field in range(len(shape.table_sizes))]
        self.features = Embeddings(
            shape.table_sizes,
            shape.numbers,
            config.embedding_width,
            shape.slots,
            shape.weighted,
            owners,
        )
        self.backbone: Backbone = backbone(config, self.features.outputs, self.mask)
        self.cross = None
        if config.cross_fields:
            columns = [shape.fields.index(name) for name in config.cross_fields]
            sizes, width = [shape.table_sizes[c] for c in columns], config.embedding_width
            self.cross = Cross(columns, sizes, width, config.cross_history, shape.domains)
        self.attention = nn.ModuleList(
            Attention(items, slots, shape.domains) for _, items, slots in shape.sequences
        )
        self.calibration = Calibration() if trial.training.grading else nn.Identity()
        self.blend = Blend.plain(list(range(shape.domains)), shape.domains)
        self._segments = Segments([])

    @property
    def signed_mix(self) -> bool:
        return self.backbone.signed_mix

    @property
    def unaveraged(self) -> set[str]:
        return {"cross.history", *(f"backbone.{name}" for name in self.backbone.unaveraged)}

    def snapshot(self) -> Weights:
        return super().snapshot() | self.blend.tensors()

    def restore(self, weights: Weights) -> None:
        super().restore({k: v for k, v in weights.items() if not k.startswith(("blend.", HISTORY))})
        self.blend = Blend.stored_in(weights)

    def served(self, ids: Tensor, numbers: Tensor, domain: int, rows: int = 1) -> Tensor:
        """The logits of one domain's rows. A trace goes without their number, `rows`."""
        factors, logits = self.blend.factors[domain].tolist(), float(self.blend.shifts[domain])
        for lender in filter(factors.__getitem__, range(len(factors))):
            alone = Segments.alone(lender, len(factors), rows)
            output = self.output(Inputs(self.features, ids, numbers, alone))
            logits = output.logits * factors[lender] + logits
        return logits  # type: ignore[return-value]

    def forward(self, ids: Tensor, numbers: Tensor, counts: Sequence[int]) -> Output:
        if self._segments.sizes != counts:  # every training batch has the same
            self._segments = Segments(counts)
        dtype = self.training_dtype if self.training else torch.float32
        return self.output(Inputs(self.features, ids, numbers, self._segments, dtype))

    def output(self, inputs: Inputs) -> Output:
        logits, hidden = self._of_backbone(inputs)
        if self.cross:
            logits = logits + self.cross.forward(inputs)
        for attention in self.attention:
            logits = logits + attention(inputs)
        return Output(logits if self.training else self.calibration(logits), hidden)

    def _of_backbone(self, inputs: Inputs) -> Output:
        if inputs.dtype != torch.float32 and self.backbone.low_precision == "autocast":
            with torch.autocast("cpu", inputs.dtype):
                logits, hidden = self.backbone(inputs)
            return Output(logits.float(), [h.float() for h in hidden])
        output: Output = self.backbone(inputs)
        if not isinstance(output, Output) or output.logits.shape != inputs.ids.shape[:1]:
            raise PluginError(
                "A backbone must return an Output whose logits have the shape [rows]."
            )
        return output
