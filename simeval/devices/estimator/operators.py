"""What kind of work each ONNX operator is, and how much."""

import math

from simeval.devices.estimator.steps import Step, Tensor
from simeval.runtimes.pipeline import ModelError

_CONVOLUTIONS = {
    "Conv": 1,
    "ConvInteger": 1,
    "ConvTranspose": 1,
    "DeformConv": 1,
    "QLinearConv": 3,
}  # the kernel's input
_NAMES = {
    "view": "DequantizeLinear Dropout Flatten Identity QuantizeLinear Reshape Squeeze Unsqueeze",
    "matmul": "Einsum Gemm MatMul MatMulInteger QLinearMatMul",
    "affine": "Add BatchNormalization Cast CastLike Div Mul Neg Sub Sum",
    "cheap": "Abs And Ceil Clip Equal Floor Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less "
    "LessOrEqual Max Mean Min Mod Not Or PRelu Relu Round Sign ThresholdedRelu Where Xor",
    "costly": "Atan Celu Cos Elu Erf Exp Gelu Log Mish Pow Reciprocal Selu Sigmoid Sin Softplus Softsign Sqrt Swish "
    "Tan Tanh",
    "pool": "AveragePool LpPool MaxPool",
    "resize": "GridSample Resize Upsample",
    "reduce": "ArgMax ArgMin CumSum GlobalAveragePool GlobalLpPool GlobalMaxPool ReduceL1 ReduceL2 ReduceMax "
    "ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare TopK",
    "normalise": "DynamicQuantizeLinear GroupNormalization InstanceNormalization LRN LayerNormalization LogSoftmax "
    "LpNormalization RMSNormalization ReduceLogSumExp Softmax",
    "copy": "Concat DepthToSpace Expand MaxUnpool OneHot Pad ScatterElements ScatterND SpaceToDepth Split Tile "
    "Transpose Trilu",
    "pick": "Gather GatherElements GatherND Slice",
}
_GROUPS = {name: group for group, names in _NAMES.items() for name in names.split()}
_GROUPS |= dict.fromkeys(_CONVOLUTIONS, "convolution")
ELEMENTWISE = ("affine", "cheap", "costly")

# Simple operations that one value costs.
_COSTLY_OPS, _NORMALISE_OPS = 4, 8
_RESIZE_OPS = {b"nearest": 1, b"cubic": 16, b"bicubic": 16}
_BILINEAR_OPS = 4


def group_of(step: Step) -> str:
    return _GROUPS.get(step.operator, "unknown")


def kind_of(step: Step) -> str:
    """The kind of a layer that begins with this step. `dense3x3` is what Winograd's method can speed up."""
    group = group_of(step)
    if group != "convolution":
        return "elementwise" if group in ELEMENTWISE else {"normalise": "reduce", "pick": "copy"}.get(group, group)
    kernel, groups = _kernel(step).shape, step.attributes.get("group", 1)
    if groups > 1 and (kernel[0] == groups if step.operator == "ConvTranspose" else kernel[1] == 1):
        return "depthwise"
    if math.prod(kernel[2:]) == 1:
        return "pointwise"
    spacings = {*step.attributes.get("strides", ()), *step.attributes.get("dilations", ()), groups}
    return "dense3x3" if kernel[2:] == (3, 3) and spacings == {1} and step.operator != "ConvTranspose" else "dense"


def macs_of(step: Step, channel_multiple: int = 1) -> int:
    """With the channels of a convolution rounded up to `channel_multiple`."""
    if group_of(step) == "matmul":
        return _product_macs(step)
    if group_of(step) != "convolution":
        return 0
    first, second, *window = _kernel(step).shape
    places = step.inputs[0] if step.operator == "ConvTranspose" else step.outputs[0]
    assert places
    groups = step.attributes.get("group", 1)

    def padded(channels: int) -> int:
        return -(-channels // channel_multiple) * channel_multiple

    pairs = (
        padded(first) * second if kind_of(step) == "depthwise" else groups * padded(first // groups) * padded(second)
    )
    return places.size // max(first, 1) * pairs * math.prod(window)


def other_ops_of(step: Step) -> int:
    """Arithmetic that is not multiplying and accumulating. An unknown operator is priced as a costly one."""
    read, written = max(tensor.size for tensor in step.features), step.outputs[0].size
    match group_of(step):
        case "affine" | "cheap":
            return written
        case "costly":
            return written * _COSTLY_OPS
        case "pool":
            return written * math.prod(step.attributes.get("kernel_shape", ()))
        case "resize":
            mode = step.attributes.get("mode", b"linear" if step.operator == "GridSample" else b"nearest")
            return written * _RESIZE_OPS.get(mode, _BILINEAR_OPS)
        case "reduce":
            return read
        case "normalise":
            return read * _NORMALISE_OPS
        case "unknown":
            return max(read, written) * _COSTLY_OPS
    return 0


def _kernel(step: Step) -> Tensor:
    kernel = step.inputs[_CONVOLUTIONS[step.operator]]
    if not kernel or len(kernel.shape) < 2:
        raise ModelError(f"the shape of a {step.operator}'s kernel cannot be worked out; export it as a constant")
    return kernel


def _product_macs(step: Step) -> int:
    operands, written = [tensor.shape for tensor in step.inputs if tensor], step.outputs[0].size
    if step.operator != "Einsum":
        return written * math.prod(operands[0][:1] if step.attributes.get("transA") else operands[0][-1:])
    terms, arrow, result = step.attributes["equation"].decode().replace(" ", "").partition("->")
    sides: dict[str, int] = {}
    for term, shape in zip(terms.split(","), operands, strict=False):
        before, _, after = term.partition("...")
        sides.update([*zip(before, shape, strict=False), *zip(after[::-1], shape[::-1], strict=False)])
    summed = [letter for letter in sides if (letter not in result if arrow else terms.count(letter) > 1)]
    return written * math.prod(sides[letter] for letter in summed)
