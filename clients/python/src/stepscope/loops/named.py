"""A step whose tensors the program has named."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..graph import describe
from ..graph.arrays import Array, pieces
from ..graph.nodes import GRADIENT, INPUT, PARAMETER, Node, Trace, Value, clean_name, gradient_name
from ..places import Stack
from ..readings import Backward, Outlier, Weight
from . import trees
from .steps import Step
from .trees import Path
from .weights import Model, find_outlier, sample_places


def _norm(array: Array) -> float:
    with np.errstate(all="ignore"):
        return math.sqrt(sum(float(piece @ piece) for piece in pieces(array.values)))


def _dotted(name: str, path: Path) -> str:
    return clean_name(".".join(filter(None, (name, *path))))


class NamedStep(Step):
    def __init__(self, previous: Mapping[str, Array], model: Model) -> None:
        super().__init__(previous)
        self._model = model
        self._gradients: dict[str, Node] = {}  # by the parameter's name
        self._loss: Value | None = None
        self._trees: dict[str, dict[Path, Node]] = {}
        self._by_identity: dict[int, tuple[object, dict[Path, Node]]] = {}  # holds it, so no id is reused
        self._uses: dict[str, int] = {}

    # Naming

    def add_parameter(self, name: str, tree: object) -> None:
        leaves = trees.leaves(tree)
        nodes = {path: self._add(Node(_dotted(name, path), PARAMETER), leaf, ()) for path, leaf in leaves}
        self._remember(name, tree, nodes)

    def add_tensor(self, name: str, op: str, stack: Stack, tree: object, inputs: Iterable[object]) -> None:
        sources = [node for item in inputs for node in self._find(item).values()]
        nodes = {
            path: self._add(Node(f"{name}.{_dotted('', path)}" if path else name, op, stack), leaf, sources)
            for path, leaf in trees.leaves(tree)
        }
        self._remember(name, tree, nodes)

    def add_gradient(self, parameter: object, stack: Stack, tree: object, inputs: Iterable[object]) -> None:
        parameters = self._find(parameter)
        sources = [node for item in inputs for node in self._find(item).values()]
        for path, leaf in trees.leaves(tree):
            if path not in parameters:
                raise ValueError(f"the gradient has {'.'.join(path) or 'no parts'}, unlike its parameter")
            if getattr(getattr(leaf, "dtype", None), "itemsize", 1):  # JAX's gradient of an integer is empty
                name = parameters[path].name
                node = Node(gradient_name(name), GRADIENT, stack)
                self._gradients[name] = self._add(node, leaf, [*sources, parameters[path]])

    def set_loss(self, loss: object, stack: Stack) -> None:
        """A loss that was not named is taken to follow from the last forward operator."""
        if id(loss) in self._by_identity:
            self._loss = self._find(loss)[()].outputs[0]
            return
        forward = [self.nodes[name] for name in self.operators() if not name.startswith("Gradients/")]
        node = self._add(Node("loss", "loss", stack), loss, forward[-1:])
        node.detail = "It was not named with Job.tensor, so what it was computed from is not known."
        self._loss = node.outputs[0]

    def _remember(self, name: str, tree: object, nodes: dict[Path, Node]) -> None:
        if () not in nodes:
            self._trees[name], self._by_identity[id(tree)] = nodes, (tree, nodes)

    def _add(self, node: Node, tensor: object, sources: Iterable[Node]) -> Node:
        node.inputs = [source.outputs[0] for source in sources]
        uses = self._uses[node.name] = self._uses.get(node.name, 0) + 1
        if uses > 1 and node.op != PARAMETER:
            node.name += f"_{uses}"
        array = Array.of(tensor)
        if array.values.flags.writeable or not isinstance(tensor, np.ndarray):
            array = array._replace(values=array.values.copy())  # the job may change or donate its memory
        values = array.values
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
        node.outputs = [Value(node, array.dtype, values.shape, low, high)]
        if not node.outputs[0].finite:
            node.culprits = [value for value in node.inputs if not value.finite]
            node.detail = describe.outcome(array, [self.arrays[value.node.name] for value in node.inputs])
            if node.op in (PARAMETER, INPUT):
                node.detail = f"It has {describe.nonfinite(array)}."
        self.nodes[node.name], self.arrays[node.name] = node, array
        self._by_identity[id(tensor)] = (tensor, {(): node})
        return node

    def _find(self, item: object) -> dict[Path, Node]:
        """By name or by identity. A tensor that was never named becomes an input of the step."""
        if isinstance(item, str):
            if item not in self.nodes and item not in self._trees:
                raise ValueError(f"nothing in this step is named {item!r}")
            return self._trees.get(item) or {(): self.nodes[item]}
        if id(item) in self._by_identity:
            return self._by_identity[id(item)][1]
        return {
            path: self._find(leaf)[()] if path else self._add(Node("Inputs/input", INPUT), leaf, ())
            for path, leaf in trees.leaves(item)
        }

    # Readings

    def read(self, number: int, loss: float, stack: Stack) -> Backward:
        weights, harmed = [], []
        for name, node in self._gradients.items():
            gradient, values = self.arrays[node.name], self.arrays[name].values
            weight = self._model.weight(name, gradient.values.shape, gradient.dtype)
            weight.norm = _norm(gradient)
            weight.see(number, zlib.crc32(values.tobytes()), values.flat[sample_places(values.size)])
            weights.append(weight)
            harmed += [] if node.outputs[0].finite else [weight]
        backward = Backward(number, loss, weights, self, harmed, stack=stack, phase=self._model.phase)
        backward.trace = self._trace_zeros()
        return backward

    def _trace_zeros(self) -> Trace:
        """A gradient of zeros is put down to the first operator after its parameter that gives only zeros."""
        trace = Trace(is_whole=False)
        for name, gradient in self._gradients.items():
            if gradient.outputs[0].is_zero and (dead := self._first_dead_after(self.nodes[name])):
                gradient.forward, trace.gradients[name] = dead, gradient
        return trace

    def _first_dead_after(self, parameter: Node) -> Node | None:
        reached = {parameter}
        for node in self.nodes.values():
            if not node.name.startswith("Gradients/") and any(it.node in reached for it in node.inputs):
                if node.outputs[0].is_zero:
                    return node
                reached.add(node)
        return None

    def replay(self) -> Trace:
        """Nothing is run again: the tensors are all at hand."""
        ends = [node.outputs[0] for node in self._gradients.values()]
        return Trace(list(self.nodes.values()), [], [*ends, *filter(None, [self._loss])], is_whole=False)

    def spoiled_weights(self) -> Sequence[Weight]:
        weights = self._model.weights
        parameters = (self.nodes[name].outputs[0] for name in self.parameters() if name in weights)
        return [weights[value.node.name] for value in parameters if not value.high < math.inf]

    def outlier(self) -> Outlier | None:
        """Among the tensors that nothing in the step computes."""
        given = {
            value: node.stack
            for node in reversed(self.nodes.values())
            for value in node.inputs
            if value.node.op != PARAMETER and not value.node.inputs
        }
        return find_outlier(
            (self.arrays[it.node.name].values, f"a {it.dtype} {list(it.shape)} input", stack)
            for it, stack in given.items()
        )
