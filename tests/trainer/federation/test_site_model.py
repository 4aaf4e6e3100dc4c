import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from agent.errors import UserError
from agent.models.bundle import Bundle
from agent.mqtt.messages import Call, Manifest
from tests.trainer.federation.line_task import LineTask
from trainer.federation.fleet import FixedGateway
from trainer.federation.gateways import RefusedError
from trainer.federation.site_model import SiteModel

CALL = Call("flow", 1, False, 1, Manifest.of(b"weights"), None, 0)


class Named(FixedGateway):
    def __init__(self, name, failure=None):
        super().__init__([])
        self.name, self.failure = name, failure

    def install(self, bundle):
        if self.failure:
            raise self.failure
        super().install(bundle)

    def versions(self):
        return [Bundle.from_bytes(bundle).manifest.version for bundle in self.bundles]


class Losing(LineTask):
    def __init__(self, position):
        super().__init__()
        self.position = position

    def train(self, weights, examples, proximal, seed):
        line = super().train(weights, examples, proximal, seed)["line"]
        return {"line": np.where(np.arange(64) == self.position, 0, line)}


def personalise(folder, task, labels, *gateways):
    """As a freshly started trainer would."""
    model = SiteModel(task, Ed25519PrivateKey.generate(), folder)
    model.refresh(CALL, task.initial_weights(), labels)
    return model.deliver(gateways)


def test_a_new_bundle_is_made_only_when_the_labels_change(tmp_path):
    gateway = Named("one")
    for labels in ([1], [1], [1, 2]):
        assert personalise(tmp_path, LineTask(), {"one": labels}, gateway)
    assert gateway.versions() == [1, 2]


def test_a_model_goes_only_to_the_gateways_where_it_is_no_worse_than_the_last(tmp_path):
    one, two = Named("one"), Named("two")
    personalise(tmp_path, LineTask(), {"one": [1], "two": [2]}, one, two)
    personalise(tmp_path, Losing(2), {"one": [1, 3], "two": [2]}, one, two)
    assert (one.versions(), two.versions()) == ([1, 2], [1])


def test_a_model_that_forgets_a_class_goes_nowhere(tmp_path, caplog):
    gateway = Named("one")
    personalise(tmp_path, Losing(0), {"one": [1]}, gateway)
    assert not gateway.bundles
    assert "Withheld" in caplog.text


@pytest.mark.parametrize(("failure", "later"), [(UserError("down"), [1]), (RefusedError("older"), [])])
def test_a_gateway_that_was_down_gets_the_bundle_later_and_one_that_refused_does_not(tmp_path, failure, later):
    assert personalise(tmp_path, LineTask(), {"one": [1]}, Named("one", failure)) == (not later)
    gateway = Named("one")
    assert personalise(tmp_path, LineTask(), {"one": [1]}, gateway)
    assert gateway.versions() == later
