"""Log lines that suit the journal, or a terminal."""

import logging
import os
from typing import Final

from agent.text import printable

_STDERR: Final = 2
_PRIORITIES: Final = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}


class _Formatter(logging.Formatter):
    def __init__(self, journal: bool) -> None:
        super().__init__(datefmt="%Y-%m-%dT%H:%M:%S%z")
        self._journal = journal

    def format(self, record: logging.LogRecord) -> str:
        lines = [printable(record.getMessage())]
        if record.exc_info:
            lines += self.formatException(record.exc_info).splitlines()
        if self._journal:  # it adds the time itself, and takes a priority in angle brackets
            prefix = f"<{_PRIORITIES.get(record.levelno, 7)}>"
        else:
            prefix = f"{self.formatTime(record, self.datefmt)} {record.levelname.lower()}: "
        return "\n".join(prefix + line for line in lines)


def log_to_stderr(level: int = logging.INFO) -> None:
    stream = os.fstat(_STDERR)
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(journal=os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in ("agent", "trainer"):
        logging.getLogger(package).setLevel(level)
