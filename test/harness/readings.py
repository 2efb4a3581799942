"""Readings made of plain numbers, for testing detectors with no framework."""

import math

import numpy as np

from stepscope import detectors
from stepscope.finding_log import FindingLog, Policy
from stepscope.graph.nodes import INPUT, PARAMETER, Node, Value
from stepscope.readings import Backward, End, Experiments, Inspection, Optimizer, Probe, Skip, Update, Weight


class Job:
    """It has one weight, and only the detectors of the given kinds."""

    def __init__(self, *kinds):
        levels = dict.fromkeys(set(detectors.kinds()) - set(kinds))
        self.log = FindingLog(Policy(levels=levels), detectors.kinds())
        self.tell = detectors.Panel(self.log).tell
        self.weight, self.optimizer, self.probe, self.steps = (
            Weight("w", (4, 4)),
            Optimizer("SGD"),
            Probe(),
            0,
        )
        self.weight.has_moved = True

    def step(self, norm=1.0, applied=None, is_skipped=False, scale=None, loss=1.0, rate=0.1):
        self.steps, self.weight.norm = self.steps + 1, norm
        self.probe.gradient_norm = lambda _: norm if applied is None else applied
        harmed = [] if math.isfinite(norm) else [self.weight]
        backward = Backward(self.steps, loss, [self.weight], self.probe, harmed, scale, bool(scale))
        self.tell(backward)
        self.optimizer.updates += not is_skipped
        update = Update(self.steps, backward, [self.weight], self.optimizer, (), not harmed, rate)
        self.tell(Skip(backward, was_updated=False) if is_skipped else update)

    def end(self):
        self.tell(End())
        return [(str(each.level), each.step, each.count) for each in self.log.findings]


class Forward(Experiments):
    """A traced pass, written down by hand, with what its experiments are to find."""

    def __init__(self):
        self.nodes, self.supports, self.share = [], {}, 1.0

    def call(self, word, inputs, shape, span=(-1.0, 1.0), **options):
        node = Node(f"Default/{word}", word)
        node.inputs, node.options = list(inputs), options
        node.outputs = [value := Value(node, "float32", tuple(shape), *span)]
        value.carries_gradient = word == PARAMETER or any(each.carries_gradient for each in inputs)
        self.nodes.append(node)
        return value

    def data(self, elements):
        elements = np.asarray(elements)
        value = self.call(INPUT, [], elements.shape, (elements.min(), elements.max()))
        value.elements, value.dtype = elements, str(elements.dtype)
        return value

    def layer(self, given, shape, word="linear", span=(-1.0, 1.0)):
        return self.call(word, [given, self.call(PARAMETER, [], (2, 2))], shape, span)

    def loss(self, word, prediction, target):
        return self.call(
            word, [prediction, self.data(target)], (), (1, 1), reduction="mean", is_weighted=False
        )

    def dependence(self, output, place, wanted):
        return {value: self.supports[value] for value in wanted if value in self.supports}

    def shares(self, term):
        return [self.share]

    def inspection(self):
        return Inspection(2, 0, self.nodes, [], self)
