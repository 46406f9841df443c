"""From a PyTorch module to the file that `perception.trained` reads."""

import io
import json
import warnings
from typing import Any

import onnx
import torch

from sceneshape.perception.backbone import BACKBONE
from sceneshape.perception.trained import RECORD_KEY

HALF = ".half"  # ends the name of a weight that is stored as float16


def onnx_file(
    module: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    about: dict[str, Any],
    half: bool = False,
    **settings: Any,
) -> bytes:
    """The module traced on `inputs`, with the record `about`. `settings` go to the exporter.

    With `half` its matrices are stored as float16, and become float32 when the file is opened.
    """
    stream: Any = io.BytesIO()
    settings |= {"input_names": list(inputs), "opset_version": 17, "dynamo": False}
    with warnings.catch_warnings(action="ignore"):  # the newer exporter drops the weights' names
        torch.onnx.export(module, tuple(inputs.values()), stream, **settings)
    model = onnx.load_from_string(stream.getvalue())
    for weight in model.graph.initializer:
        if half and len(weight.dims) > 1:
            name, array = weight.name, onnx.numpy_helper.to_array(weight)
            weight.CopyFrom(onnx.numpy_helper.from_array(array.astype("float16"), name + HALF))
            cast = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    onnx.helper.set_model_props(model, {RECORD_KEY: json.dumps({"backbone": BACKBONE} | about)})
    return bytes(model.SerializeToString())
