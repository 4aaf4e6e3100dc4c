"""Finds the access-control statements in a file, by way of `agent.policy.child`."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence

import msgspec

from agent.errors import UserError
from agent.policy.document import MAX_FILE_BYTES, Document, Sentence

MAX_PARSE_SECONDS = 60  # a thousand pages take about fifteen
MAX_PARSE_BYTES = 400 << 20  # the largest document that is allowed needs about half
MAX_SECONDS = 900  # with scoring, for the most sentences that are allowed, on a slow gateway

OUT_OF_MEMORY = "the file is too large or damaged: reading it takes too much memory. Split it, or export it again."
_TOO_SLOW = "the file is too large or damaged: reading it takes too long. Split it, or export it again."

_log = logging.getLogger(__name__)
_one_at_a_time = threading.Lock()  # a gateway has memory for one


class Job(msgspec.Struct):
    """A file to read, or else sentences to score."""

    bundle: bytes | None  # None for the shipped model
    file: tuple[str, bytes] | None = None  # its name and content
    sentences: list[str] = []


def recognise(name: str, content: bytes, bundle: bytes | None = None) -> Document:
    """Every sentence of a file, with its score."""
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{name}: the file is too large: the limit is {MAX_FILE_BYTES >> 20} MiB. Split it.")
    try:
        return _run(Job(bundle, file=(name, content)))
    except UserError as error:
        raise UserError(f"{name}: {error}") from None


def score(sentences: Sequence[str], bundle: bytes | None = None) -> list[Sentence]:
    return _run(Job(bundle, sentences=list(sentences))).sentences


def _run(job: Job) -> Document:
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    try:
        with _one_at_a_time:
            child = subprocess.run(
                [sys.executable, "-P", "-m", "agent.policy.child"],
                input=msgspec.msgpack.encode(job),
                capture_output=True,
                env=environment,
                timeout=MAX_SECONDS,
            )
    except subprocess.TimeoutExpired:
        raise UserError(_TOO_SLOW) from None
    if child.returncode < 0:  # PDFium aborts where an allocation fails
        raise UserError(_TOO_SLOW if child.returncode == -signal.SIGALRM else OUT_OF_MEMORY)
    if child.returncode:
        _log.warning("The document reader failed: %r", child.stderr[-300:])
        raise UserError("the file is damaged and cannot be read. Export it again.")
    answer: Document | str = msgspec.json.decode(child.stdout, type=Document | str)
    if isinstance(answer, str):
        raise UserError(answer)
    return answer
