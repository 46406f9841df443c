"""From a PyTorch module to the file that `perception.trained` reads."""

import io
import json
import warnings
from typing import Any

import onnx
import torch

from sceneshape.perception.backbone import BACKBONE
from sceneshape.perception.trained import RECORD_KEY


def onnx_file(
    module: torch.nn.Module, inputs: dict[str, torch.Tensor], about: dict[str, Any], **settings: Any
) -> bytes:
    """The module traced on `inputs`, with the record `about`. `settings` go to the exporter."""
    stream: Any = io.BytesIO()
    settings |= {"input_names": list(inputs), "opset_version": 17, "dynamo": False}
    with warnings.catch_warnings(action="ignore"):  # the newer exporter drops the weights' names
        torch.onnx.export(module, tuple(inputs.values()), stream, **settings)
    model = onnx.load_from_string(stream.getvalue())
    onnx.helper.set_model_props(model, {RECORD_KEY: json.dumps({"backbone": BACKBONE} | about)})
    return bytes(model.SerializeToString())
