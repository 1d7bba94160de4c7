"""Saying in other words what OpenCV 4.6, which Debian 12 gives a 32-bit board, misreads in an ONNX graph."""

import onnx
from onnx import helper

_INVERSES = {"Div": ("Reciprocal", "Mul"), "Sub": ("Neg", "Add")}


def suit_old_opencv(model: onnx.ModelProto) -> None:
    """The graph still computes the same."""
    _state_kernel_shapes(model.graph)
    _put_constants_last(model.graph)
    # It counts the padding in an average only if the producer has this name, whatever the operator says.
    model.producer_name = "pytorch" if any(map(_counts_padding, model.graph.node)) else "simeval"


def _state_kernel_shapes(graph: onnx.GraphProto) -> None:
    """It does not take them from the weights."""
    shapes = {tensor.name: list(tensor.dims[2:]) for tensor in graph.initializer}
    for node in graph.node:
        is_stated = any(each.name == "kernel_shape" for each in node.attribute)
        if node.op_type in ("Conv", "ConvTranspose") and node.input[1] in shapes and not is_stated:
            node.attribute.append(helper.make_attribute("kernel_shape", shapes[node.input[1]]))


def _put_constants_last(graph: onnx.GraphProto) -> None:
    """c / x and c - x become (1 / x) * c and (-x) + c."""
    constants = {tensor.name for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT}
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type in _INVERSES and node.input[0] in constants:
            (constant, variable), inverted = node.input, f"{node.output[0]}.inverted"
            invert, node.op_type = _INVERSES[node.op_type]
            node.input[:] = [inverted, constant]
            graph.node.insert(index, helper.make_node(invert, [variable], [inverted]))


def _counts_padding(node: onnx.NodeProto) -> bool:
    if node.op_type != "AveragePool":
        return False
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    return any(attributes.get("pads", ())) and bool(attributes.get("count_include_pad"))
