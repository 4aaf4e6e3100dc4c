"""Finds the access-control statements in a file, by way of `agent.policy.child`."""

import logging
import os
import signal
import subprocess
import sys
from pathlib import Path, PurePath

import msgspec

from agent.errors import UserError
from agent.policy.document import MAX_FILE_BYTES, Document

MAX_PARSE_SECONDS = 60  # a thousand pages take about fifteen
MAX_PARSE_BYTES = 400 << 20  # the largest document that is allowed needs about half
MAX_SECONDS = 900  # with scoring, for the most sentences that are allowed, on a slow gateway

OUT_OF_MEMORY = "the file is too large or damaged: reading it takes too much memory. Split it, or export it again."
_TOO_SLOW = "the file is too large or damaged: reading it takes too long. Split it, or export it again."

_log = logging.getLogger(__name__)


def recognise(name: str, content: bytes, bundle: Path | None = None) -> Document:
    """Every sentence with its score, by the given policy model or the shipped one."""
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{name}: the file is too large: the limit is {MAX_FILE_BYTES >> 20} MiB. Split it.")
    answer = _ask_child(f"document{PurePath(name).suffix[:10]}".replace("\0", ""), content, bundle)
    if isinstance(answer, str):
        raise UserError(f"{name}: {answer}")
    return answer


def _ask_child(name: str, content: bytes, bundle: Path | None) -> Document | str:
    command = [sys.executable, "-P", "-m", "agent.policy.child", name, str(bundle or "")]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    try:
        child = subprocess.run(command, input=content, capture_output=True, env=environment, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        return _TOO_SLOW
    if child.returncode == 0:
        answer: Document | str = msgspec.json.decode(child.stdout, type=Document | str)
        return answer
    if child.returncode == -signal.SIGALRM:
        return _TOO_SLOW
    if child.returncode < 0:  # PDFium aborts where an allocation fails
        return OUT_OF_MEMORY
    _log.warning("The document reader failed: %r", child.stderr[-300:])
    return "the file is damaged and cannot be read. Export it again."
