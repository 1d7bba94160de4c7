"""This module exports a network as one ONNX file for any image size."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from simeval.tools.training.networks.trainable import TrainableNetwork

OPSET = 17
HALF_SUFFIX = ".half"  # of the name of a kernel that is stored in half precision
_TRACING_SHAPE = (1, 3, 128, 160)


def export_onnx(network: TrainableNetwork) -> bytes:
    """Return the content of the network's ONNX file, whose kernels are stored in float16 and computed in float32.

    Tensors keep their names and batch normalisation stays unfolded, so the file also serves as starting weights.
    Runtimes fold both the casts and the normalisation as they load it.
    """
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the newer exporter starts at opset 18, and this one says it is old
        torch.onnx.export(
            network.eval(),
            (torch.zeros(_TRACING_SHAPE),),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,  # or equal tensors would be merged under one name
            input_names=["image"],
            output_names=["scores"],
            dynamic_axes={"image": {2: "height", 3: "width"}, "scores": {2: "rows", 3: "columns"}},
        )
    model = onnx.load_from_string(file.getvalue())
    del model.graph.input[1:]  # the initializers, which leaves the image
    _store_kernels_in_half(model.graph)
    return model.SerializeToString()


def _store_kernels_in_half(graph: onnx.GraphProto) -> None:
    """Replace each convolution kernel with a float16 copy, and a node that casts it back."""
    for tensor in graph.initializer:
        if len(tensor.dims) == 4:
            name = tensor.name
            half_name = name + HALF_SUFFIX
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), half_name))
            graph.node.insert(0, helper.make_node("Cast", [half_name], [name], to=TensorProto.FLOAT))
