"""Export the peer of the speed benchmark: Depth Anything V2 Small, with random weights.

    python -m benchmarks.peer FOLDER

It needs torch, transformers, onnx and onnxruntime, and not sceneshape. Weights do not change how
long a forward pass takes, so none are downloaded.
"""

import argparse
from pathlib import Path

INPUT_SHAPE = (1, 3, 518, 686)
FILES = {"float32": "depth-anything-float32.onnx", "int8": "depth-anything-int8.onnx"}


def export(folder: Path) -> None:
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation

    class Depth(DepthAnythingForDepthEstimation):
        def forward(self, pixels):
            return super().forward(pixels).predicted_depth

    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    network = Depth(DepthAnythingConfig()).eval()
    exact, quantized = (folder / name for name in FILES.values())
    with torch.no_grad():
        example = (torch.zeros(INPUT_SHAPE),)
        torch.onnx.export(network, example, exact, input_names=["pixels"], dynamo=False)
    # The same recipe as for sceneshape's own backbone.
    quantize_dynamic(
        exact,
        quantized,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,
        weight_type=QuantType.QInt8,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    export(parser.parse_args().folder)
