"""The process that reads one document from standard input and scores it: `python -m agent.policy.child NAME [BUNDLE]`.

A hostile file can crash or hang a parser, and the model needs more memory than the daemon can keep. Both end here.
"""

import resource
import signal
import sys
from pathlib import Path

import msgspec

from agent.errors import UserError
from agent.policy.document import Document
from agent.policy.formats import read_document
from agent.policy.recognition import MAX_PARSE_BYTES, MAX_PARSE_SECONDS, OUT_OF_MEMORY


def _parse_within_limits(name: str) -> Document:
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_PARSE_BYTES, before[1]))
    signal.alarm(MAX_PARSE_SECONDS)
    document = read_document(name, sys.stdin.buffer.read())
    signal.alarm(0)
    resource.setrlimit(resource.RLIMIT_DATA, before)
    return document


def _score(document: Document, bundle: str) -> None:
    from agent.models.bundle import Bundle
    from agent.policy.model import PolicyModel

    model = PolicyModel(Bundle.read(Path(bundle))) if bundle else PolicyModel.shipped()
    probabilities = model.probabilities([sentence.text for sentence in document.sentences])
    for sentence, probability in zip(document.sentences, probabilities, strict=True):
        sentence.probability = round(probability, 4)
        sentence.is_policy = probability >= model.threshold


def main(name: str, bundle: str = "") -> None:
    """Prints the `Document` as JSON, or the reason for refusing it as a JSON string."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    Path("/proc/self/oom_score_adj").write_text("1000")  # short of memory, the kernel ends this and not the capture
    answer: Document | str
    try:
        answer = _parse_within_limits(name)
        _score(answer, bundle)
    except UserError as error:
        answer = str(error)
    except MemoryError:
        answer = OUT_OF_MEMORY
    sys.stdout.buffer.write(msgspec.json.encode(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
