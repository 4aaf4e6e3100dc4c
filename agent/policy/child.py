"""The process that does one `Job` from standard input, and prints the `Document` or a JSON string that refuses it.

A hostile file can crash or hang a parser, and the model needs more memory than the daemon can keep. Both end here.
"""

import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from agent.errors import UserError
from agent.policy.document import Document, Sentence
from agent.policy.formats import read_document
from agent.policy.recognition import MAX_PARSE_BYTES, MAX_PARSE_SECONDS, OUT_OF_MEMORY, Job

NICENESS = 10  # capture comes first
MAX_THREADS = 4


def _parse_within_limits(name: str, content: bytes) -> Document:
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_PARSE_BYTES, before[1]))
    signal.alarm(MAX_PARSE_SECONDS)
    document = read_document(name, content)
    signal.alarm(0)
    resource.setrlimit(resource.RLIMIT_DATA, before)
    return document


def _score(sentences: list[Sentence], bundle: bytes | None) -> None:
    from agent.models.bundle import Bundle
    from agent.policy.model import PolicyModel

    model = PolicyModel.shipped() if bundle is None else PolicyModel(Bundle.from_bytes(bundle))
    texts = list({sentence.text for sentence in sentences})
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MAX_THREADS)) as threads:
        scores = dict(zip(texts, threads.map(lambda text: model.probabilities([text])[0], texts), strict=True))
    for sentence in sentences:
        sentence.probability = round(scores[sentence.text], 4)
        sentence.is_policy = scores[sentence.text] >= model.threshold


def _answer(job: Job) -> Document | str:
    try:
        given = Document(sentences=[Sentence(text=text) for text in job.sentences])
        document = _parse_within_limits(*job.file) if job.file else given
        _score(document.sentences, job.bundle)
    except UserError as error:
        return str(error)
    except MemoryError:
        return OUT_OF_MEMORY
    return document


def main() -> None:
    os.nice(NICENESS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    Path("/proc/self/oom_score_adj").write_text("1000")  # short of memory, the kernel ends this and not the capture
    job = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Job)
    sys.stdout.buffer.write(msgspec.json.encode(_answer(job)))


if __name__ == "__main__":
    main()
