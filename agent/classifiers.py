"""A bundle of either task as a plain function from windows or sentences to labels, so that models can be compared."""

from collections.abc import Sequence

from agent.events import Window
from agent.models.bundle import Bundle
from agent.models.shadow import Classifier
from agent.store.labels import NOT_POLICY, POLICY


def load_classifier(bundle: Bundle) -> Classifier:
    """Raises `UserError` where this release cannot run the bundle."""
    return _flow_classifier(bundle) if bundle.manifest.task == "flow" else _policy_classifier(bundle)


def _flow_classifier(bundle: Bundle) -> Classifier:
    from agent.detect.model import FlowModel  # most commands open the gateway's state and run no model

    model = FlowModel(bundle)

    def classify(windows: Sequence[Window]) -> list[str]:
        return [verdict.label for verdict in model.verdicts(windows)]

    return classify


def _policy_classifier(bundle: Bundle) -> Classifier:
    from agent.policy.recognition import score  # in a child process, so that the daemon never holds this model

    content = bundle.to_bytes()
    score([], content)

    def classify(sentences: Sequence[str]) -> list[str]:
        return [POLICY if sentence.is_policy else NOT_POLICY for sentence in score(sentences, content)]

    return classify
