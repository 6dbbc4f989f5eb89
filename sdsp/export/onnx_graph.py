"""An ONNX graph traced from the model's own modules, and checked against them."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx.reference import ReferenceEvaluator

from sdsp.data.encoder import EncodedRows
from sdsp.errors import SdspError
from sdsp.export.onnx_inputs import arrays_of
from sdsp.export.traceable import TraceableModel
from sdsp.models.scoring import logits_for
from sdsp.serving.model import Model

OPSET = 17
_TOLERANCE = 1e-5


def traced(model: Model) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    """The graph, whose weights are still inputs so that it stays small, and those weights."""
    scorer, content = TraceableModel(model), io.BytesIO()
    rows = _made_up_rows(model, each=2)
    example = arrays_of(rows, np.arange(len(rows.ids)))
    try:
        with warnings.catch_warnings():
            # Of sizes that become constants. `_check` finds out whether any of those matters.
            warnings.simplefilter("ignore")
            torch.onnx.export(
                scorer,
                tuple(map(torch.from_numpy, example.values())),
                content,  # type: ignore[arg-type]
                input_names=list(example),
                output_names=["score"],
                dynamic_axes={name: {0: "rows"} for name in [*example, "score"]},
                opset_version=OPSET,
                dynamo=False,  # the other exporter needs two more packages, and is far slower
                export_params=False,
                do_constant_folding=False,  # would copy the shared experts for each domain
            )
    except RuntimeError as error:
        raise _untraceable(model, error) from error
    graph = onnx.load_from_string(content.getvalue())
    used = {value.name for value in graph.graph.input}
    weights = {name: own.numpy() for name, own in scorer.state_dict().items() if name in used}
    _check(model, graph, weights)
    return graph, weights


def _check(model: Model, graph: onnx.ModelProto, weights: dict[str, np.ndarray]) -> None:
    """On other rows than were traced: a trace silently fixes whatever Python decided."""
    rows = _made_up_rows(model, each=5)
    order = np.random.default_rng(0).permutation(len(rows.ids))
    expected = torch.from_numpy(logits_for(model.network, rows, model.served)).sigmoid().numpy()
    try:
        with np.errstate(all="ignore"):
            (scores,) = ReferenceEvaluator(graph).run(None, arrays_of(rows, order) | weights)
    except (ValueError, TypeError, IndexError, RuntimeError) as error:
        raise _untraceable(model, error) from error
    if not (difference := np.abs(scores - expected[order]).max()) <= _TOLERANCE:
        raise _untraceable(model, f"its scores would be off by {difference:.2g}")


def _made_up_rows(model: Model, each: int) -> EncodedRows:
    counts = each * np.bincount(model.scored)
    ids, numbers = model.encoder.schema.random_rows(counts.sum(), np.random.default_rng(each))
    return EncodedRows(ids, numbers, counts)


def _untraceable(model: Model, reason: object) -> SdspError:
    backbone, first_line = model.trial_config.backbone, str(reason).partition("\n")[0]
    return SdspError(f"The backbone {backbone} cannot be traced for ONNX: {first_line}")
