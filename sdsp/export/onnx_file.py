"""The ONNX file: a traced graph with its weights."""

import hashlib
import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from sdsp.export.onnx_graph import traced
from sdsp.serving.model import Model
from sdsp.version import __version__

MAX_FILE_BYTES = 2**31 - 2**20  # protobuf's limit, less room for names
_ALIGNMENT = 2**16  # lets a runtime map the weights on any system


def write_onnx(model: Model, path: Path) -> None:
    """Weights that are too large for the file go beside it, with `.data` added to its name."""
    proto, weights = traced(model)
    graph = proto.graph
    for value in [value for value in graph.input if value.name in weights]:
        graph.input.remove(value)
    if proto.ByteSize() + sum(array.nbytes for array in weights.values()) <= MAX_FILE_BYTES:
        graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in weights.items())
    else:
        graph.initializer.extend(_stored_in(path.with_name(f"{path.name}.data"), weights))
    proto.producer_name, proto.producer_version = "sdsp", __version__
    encoder_hash = hashlib.sha256(model.encoder.json.encode()).hexdigest()
    helper.set_model_props(
        proto, {"domains": json.dumps(model.encoder.domains), "encoder_sha256": encoder_hash}
    )
    onnx.save(proto, path)


def _stored_in(path: Path, weights: dict[str, np.ndarray]) -> list[TensorProto]:
    """Straight from the arrays: one embedding table alone can be too large for a message."""
    tensors = []
    with path.open("wb") as file:
        for name, array in weights.items():
            file.write(bytes(-file.tell() % _ALIGNMENT))
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor = TensorProto(
                name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL
            )
            place = {"location": path.name, "offset": file.tell(), "length": array.nbytes}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            file.write(np.ascontiguousarray(array).data)
            tensors.append(tensor)
    return tensors
