"""`python -m agent.survey SOURCE...`: the conversations on an interface or in capture files, as JSON lines.

nfstream forks a meter that outlives its parent, so whoever starts this ends it as a process group.
"""

import multiprocessing
import os
import select
import signal
import sys
import threading
from types import FrameType, ModuleType

import msgspec

from agent.events import Conversation
from agent.survey.prefilter import FILTER


def _write(conversation: Conversation) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(conversation) + b"\n")
    sys.stdout.buffer.flush()


def _exit_if_meter_failed(number: int, frame: FrameType | None) -> None:
    """nfstream would wait for a dead meter for ever."""
    try:
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return
    if ended and ended.si_status:
        sys.exit(f"nfstream's meter ended with status {ended.si_status}")


def _exit_with_reader() -> None:
    """Whoever reads the conversations may be killed before it can end this process."""
    hang_up = select.poll()
    hang_up.register(sys.stdout, 0)
    hang_up.poll()
    for meter in multiprocessing.active_children():
        meter.kill()
    os._exit(0)


def main(sources: list[str]) -> None:
    # nfstream imports pandas only for `to_pandas`. Doing without it halves this process's memory.
    sys.modules["pandas"] = ModuleType("pandas")
    from nfstream import NFStreamer

    from agent.survey.reporter import DISSECTED_PACKETS, Reporter

    source = sources[0] if len(sources) == 1 else sources
    signal.signal(signal.SIGCHLD, _exit_if_meter_failed)
    threading.Thread(target=_exit_with_reader, daemon=True).start()
    try:
        for _ in NFStreamer(
            source, bpf_filter=FILTER, udps=Reporter(_write), n_dissections=DISSECTED_PACKETS, n_meters=1
        ):
            pass
    except ValueError as error:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
