"""A model small enough to reason about, so that tests of rounds and transport need no torch."""

import msgspec
import numpy as np
import safetensors.numpy

from agent.models.bundle import GRAPH, Bundle, Manifest
from trainer.federation.fleet import FixedGateway


class LineTask:
    """An example is a position, which training sets to 1. It is right above one half; position 0 starts right."""

    name = "flow"

    def __init__(self, size=64, noise=0.01):
        self.size, self.noise = size, noise

    def initial_weights(self):
        line = np.random.default_rng(0).uniform(0, 0.1, self.size).astype(np.float32)
        line[0] = 1
        return {"line": line}

    def read_examples(self, document):
        return msgspec.json.decode(document, type=list[int])

    def validation_examples(self):
        return [0]

    def train(self, weights, examples, proximal, seed):
        line = weights["line"] + np.random.default_rng(seed).uniform(-self.noise, self.noise, self.size).astype(
            np.float32
        )
        line[list(examples)] = 1
        return {"line": line}

    def recalls(self, weights, examples):
        return {str(position): float(weights["line"][position] > 0.5) for position in examples}

    def export(self, weights):
        manifest = Manifest(task="flow", schema_version=1, inputs=[], classes=[])
        return Bundle.build(manifest, {GRAPH: safetensors.numpy.save({"line": weights["line"][:1024]})})


def gateways(**positions):
    return {site: [FixedGateway(labels)] for site, labels in positions.items()}
