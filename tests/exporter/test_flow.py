import numpy as np
import onnx
import pytest
import torch

from agent.detect.model import FlowModel
from agent.errors import UserError
from agent.models.bundle import GRAPH, Bundle
from agent.models.reference import reference_windows
from exporter.flow import export_flow
from trainer.flow.bundling import to_bundle
from trainer.flow.examples import Examples
from trainer.flow.network import FlowNetwork


class Unscaled(torch.nn.Module):
    """Right in floating point, but its one useful input is too small for eight bits beside the others."""

    def __init__(self, inputs):
        super().__init__()
        self.layer = torch.nn.Linear(inputs, 10)
        torch.nn.init.zeros_(self.layer.weight)
        torch.nn.init.zeros_(self.layer.bias)
        self.layer.weight.data[1, 0], self.layer.bias.data[0] = 2, 1

    def forward(self, features):
        return self.layer(features).softmax(1), features[:, :2]


def test_the_graph_is_static_int8_and_scores_as_the_network_does():
    network, validation = FlowNetwork.from_bundle(Bundle.shipped("flow")), Examples(*reference_windows())[:500]
    bundle = to_bundle(network, validation, version=7)
    graph = onnx.load_from_string(bundle.files[GRAPH]).graph
    matrices = [tensor for tensor in graph.initializer if "weight" in tensor.name and len(tensor.dims) == 2]
    assert {tensor.data_type for tensor in matrices} == {onnx.TensorProto.UINT8}
    assert "DynamicQuantizeLinear" not in {node.op_type for node in graph.node}
    difference = FlowModel(bundle).predict(validation.features)[0] - network.probabilities(validation.features)
    assert np.abs(difference).max() < 0.05
    assert FlowNetwork.from_bundle(bundle).to_bytes() == network.to_bytes()


def test_an_export_that_loses_accuracy_is_refused():
    manifest = Bundle.shipped("flow").manifest
    labels = np.arange(100) % 2
    features = np.full((100, len(manifest.inputs)), 1e6, np.float32)
    features[:, 0] = labels
    with pytest.raises(UserError, match=r"lowers validation accuracy from 1\.0000"):
        export_flow(Unscaled(len(manifest.inputs)), b"", manifest, features, (features, labels))
