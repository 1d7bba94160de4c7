"""Walking an ONNX graph at one input size: the shape of every tensor, and the steps that are left after folding.

Nothing is run but the small arithmetic that shapes depend on, and large weights are never read.
"""

import graphlib
from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference
from onnx.reference import ReferenceEvaluator

from simeval.devices.estimator.steps import Step, Tensor
from simeval.runtimes.pipeline import ModelError

_FOLDED_VALUES = 64
_MOST_STEPS = 100_000
# ONNX Runtime's own operators that have the inputs and the cost of a standard one.
_STANDARD_FORMS = {"FusedConv": "Conv", "FusedGemm": "Gemm", "FastGelu": "Erf", "QuickGelu": "Sigmoid"}

Scope = MutableMapping[str, Tensor]


@dataclass
class Walk:
    """`unsure` gathers the operators whose shapes, branch or count of turns could not be worked out."""

    opsets: dict[str, int]
    folder: str
    steps: list[Step] = field(default_factory=list)
    unsure: set[str] = field(default_factory=set)
    _visited: int = 0

    def through(self, graph: onnx.GraphProto, given: Scope) -> list[Tensor]:
        """The graph's outputs, from its inputs and the tensors of the graphs round it."""
        scope = ChainMap({stored.name: self._stored(stored) for stored in graph.initializer}, given)
        declared = {entry.name: entry.type for entry in (*graph.value_info, *graph.output)}
        for node in _in_order(graph):
            inputs = [_find(scope, name) if name else None for name in node.input]
            scope.update(zip(node.output, self._outputs(node, inputs, scope, declared), strict=False))
            self._visited += 1
            if self._visited > _MOST_STEPS:
                raise ModelError(f"it runs over {_MOST_STEPS:,} operators a frame; time it on the board instead")
        return [_find(scope, entry.name) for entry in graph.output]

    def _stored(self, stored: onnx.TensorProto) -> Tensor:
        tensor = Tensor(tuple(stored.dims), stored.data_type, constant=True)
        if tensor.size <= _FOLDED_VALUES:
            try:
                tensor.value = numpy_helper.to_array(stored, self.folder)
            except (OSError, ValueError, TypeError, onnx.checker.ValidationError) as error:
                raise ModelError(f"its tensor {stored.name!r} cannot be read ({error}); export it again") from None
        return tensor

    def _outputs(
        self, node: onnx.NodeProto, inputs: list[Tensor | None], scope: Scope, declared: dict[str, onnx.TypeProto]
    ) -> list[Tensor]:
        attributes = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
        present = [tensor for tensor in inputs if tensor]
        match node.op_type, inputs:
            case "Constant", [] if "value" in attributes:
                return [self._stored(attributes["value"])]
            case "Shape", [Tensor() as source]:
                return [_known(source.shape[attributes.get("start") : attributes.get("end")], source.guessed)]
            case "Size", [Tensor() as source]:
                return [_known(source.size, source.guessed)]
            case "If", [Tensor() as condition]:
                return self._branch(condition, attributes["then_branch"], attributes["else_branch"], scope)
            case "Loop", [turns, _, *_]:
                return self._loop(turns, [tensor for tensor in inputs[2:] if tensor], attributes["body"], scope)

        operator = _STANDARD_FORMS.get(node.op_type, node.op_type)
        types = self._infer(node, operator, inputs)
        constant, inherited = all(each.constant for each in present), any(each.guessed for each in present)
        names = filter(None, node.output)
        outputs = [
            _from_type(types.get(name)) or _guess(types.get(name), declared.get(name), present) for name in names
        ]
        if not constant:
            self.steps.append(Step(operator, attributes, inputs, outputs))
        elif types and all(tensor.value is not None for tensor in present):
            self._fold(node, inputs, outputs)
        for tensor in outputs:
            if not inherited and tensor.guessed:
                self.unsure.add(node.op_type)
            if not inherited and min(tensor.shape, default=0) < 0:
                raise _misfit(node, inputs, "it is too small")
            tensor.constant, tensor.guessed = constant, tensor.guessed or inherited
        results = iter(outputs)
        return [next(results) if name else Tensor((), 0) for name in node.output]

    def _infer(self, node: onnx.NodeProto, operator: str, inputs: list[Tensor | None]) -> dict[str, onnx.TypeProto]:
        """Empty for an operator that ONNX does not define."""
        version = self.opsets.get("", 1)
        if not onnx.defs.has(operator, version):
            return {}
        schema = onnx.defs.get_schema(operator, version)
        plain = helper.make_node(operator, node.input[: schema.max_input], node.output)
        plain.attribute.extend(entry for entry in node.attribute if entry.name in schema.attributes)
        named = {name: tensor for name, tensor in zip(plain.input, inputs, strict=False) if tensor}
        types = {name: helper.make_tensor_type_proto(t.element_type, t.shape) for name, t in named.items()}
        values = {name: numpy_helper.from_array(t.value, name) for name, t in named.items() if t.value is not None}
        try:
            return shape_inference.infer_node_outputs(
                schema, plain, types, values, None, [helper.make_opsetid("", version)]
            )
        except (shape_inference.InferenceError, onnx.checker.ValidationError, ValueError) as error:
            if node.domain or any(tensor.guessed for tensor in named.values()):
                return {}
            raise _misfit(node, inputs, error) from None

    def _fold(self, node: onnx.NodeProto, inputs: list[Tensor | None], outputs: list[Tensor]) -> None:
        # Weights are cast and dequantised by the hundred, and no shape depends on them.
        if any(tensor.size > _FOLDED_VALUES or len(tensor.shape) > 2 for tensor in outputs):
            return
        feed = {name: tensor.value for name, tensor in zip(node.input, inputs, strict=True) if tensor}
        try:
            with np.errstate(all="ignore"):
                values = ReferenceEvaluator(node, opsets=self.opsets).run(None, feed)
        except Exception:  # of any class; a shape that needs the value is then guessed, and its operator named
            return
        for tensor, value in zip(outputs, values, strict=False):
            tensor.value = np.asarray(value, helper.tensor_dtype_to_np_dtype(tensor.element_type))
            tensor.shape, tensor.guessed = tensor.value.shape, False

    def _branch(self, condition: Tensor, then: onnx.GraphProto, other: onnx.GraphProto, scope: Scope) -> list[Tensor]:
        if condition.value is not None:
            return self.through(then if condition.value.all() else other, scope)
        self.unsure.add("If")
        results = self.through(max(then, other, key=lambda branch: len(branch.node)), scope)
        return self._made("If", [condition, *results], [Tensor(t.shape, t.element_type, guessed=True) for t in results])

    def _loop(self, turns: Tensor | None, carried: list[Tensor], body: onnx.GraphProto, scope: Scope) -> list[Tensor]:
        """Unrolled while its count and its condition are known. Otherwise it is counted once."""
        count = int(turns.value.item()) if turns and turns.value is not None else 0
        if not 0 < count <= 1000:
            self.unsure.add("Loop")
            count = 1
        going, kept, gathered = Tensor((), onnx.TensorProto.BOOL, True, np.array(True)), len(carried), []
        for turn in range(count):
            given = dict(zip((entry.name for entry in body.input), (_known(turn), going, *carried), strict=False))
            going, *results = self.through(body, ChainMap(given, scope))
            carried = results[:kept]
            gathered.append(results[kept:])
            if going.value is None:
                self.unsure.add("Loop")
            elif not going.value.all():
                break
        stacks = {
            parts: Tensor((len(parts), *parts[0].shape), parts[0].element_type) for parts in zip(*gathered, strict=True)
        }
        return carried + [self._made("Concat", list(parts), [stack])[0] for parts, stack in stacks.items()]

    def _made(self, operator: str, inputs: list[Tensor | None], outputs: list[Tensor]) -> list[Tensor]:
        step = Step(operator, {}, inputs, outputs)
        if step.features:
            self.steps.append(step)
        for tensor in outputs:
            tensor.constant = not step.features
        return outputs


def _in_order(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Some converters append nodes out of order, and runtimes accept that."""
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output if name}
    needs = {index: {makers[name] for name in _reads(node) if name in makers} for index, node in enumerate(graph.node)}
    if all(maker < index for index, needed in needs.items() for maker in needed):
        return list(graph.node)
    try:
        return [graph.node[index] for index in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError:
        raise ModelError("its operators feed each other in a circle; export it again") from None


def _reads(node: onnx.NodeProto) -> set[str]:
    inner = [_reads(each) for entry in node.attribute if entry.HasField("g") for each in entry.g.node]
    return set(node.input).union(*inner)


def _find(scope: Scope, name: str) -> Tensor:
    if name not in scope:
        raise ModelError(f"it reads the tensor {name!r} before any operator makes it; export it again")
    return scope[name]


def _known(numbers: int | tuple[int, ...], guessed: bool = False) -> Tensor:
    value = np.array(numbers, np.int64)
    return Tensor(value.shape, onnx.TensorProto.INT64, True, value, guessed)


def _from_type(kind: onnx.TypeProto | None) -> Tensor | None:
    """None unless every side is known."""
    if kind is None or not kind.tensor_type.HasField("shape"):
        return None
    sides = kind.tensor_type.shape.dim
    if not all(side.HasField("dim_value") for side in sides):
        return None
    return Tensor(tuple(side.dim_value for side in sides), kind.tensor_type.elem_type)


def _guess(inferred: onnx.TypeProto | None, declared: onnx.TypeProto | None, inputs: list[Tensor]) -> Tensor:
    """What the file declares, or else the shape of the largest input."""
    largest = max(inputs, key=lambda tensor: (not tensor.constant, tensor.size), default=Tensor((), 1))
    element_type = next((t.tensor_type.elem_type for t in (inferred, declared) if t), 0) or largest.element_type
    stated = _from_type(declared)
    return Tensor(
        (stated if stated and min(stated.shape, default=0) >= 0 else largest).shape, element_type, guessed=True
    )


def _misfit(node: onnx.NodeProto, inputs: list[Tensor | None], error: Exception | str) -> ModelError:
    shapes = ", ".join(str(list(tensor.shape)) for tensor in inputs if tensor)
    return ModelError(
        f"its {node.op_type} {node.name or node.output[0]!r} cannot take {shapes} ({str(error).strip()}); "
        "give an input size that the network accepts"
    )
