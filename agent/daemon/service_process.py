"""The start of the daemon's second process, which the capture process runs as `python -m`."""

import signal
import sys
from typing import Final

from agent import logs
from agent.daemon import privileges, status
from agent.daemon.capture_link import CaptureLink
from agent.daemon.edits import Edits
from agent.daemon.messages import Configure, Refusal, ToService
from agent.daemon.problems import Problems
from agent.errors import UserError
from agent.gateway import Gateway, database_path
from agent.store import recovery

# SQLite lets go of the interpreter for each row, and beside a busy thread waits this long to get it back.
SWITCH_SECONDS: Final = 0.001


def serve(link: CaptureLink, first: Configure, backlog: list[ToService]) -> None:
    logs.log_to_stderr(first.log_level)
    database = database_path(first.config)
    status.claim(first.config.state)
    problems = Problems()
    store, damage = recovery.open_store(database)
    problems.set("database", damage)
    with Gateway(first.config, store) as gateway:
        edits = Edits(gateway, link.send, baseline_lost=bool(damage))
        edits.apply()  # capture starts on the baseline, seconds before the imports below are done

        from agent.daemon.service import Service

        Service(gateway, link, edits, problems).run(backlog, first.guest)


def main() -> None:
    privileges.give_up_capture()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # `systemctl kill` sends it to every process
    sys.setswitchinterval(SWITCH_SECONDS)
    link = CaptureLink()
    messages: list[ToService] | None = []
    while messages == []:
        messages = link.receive()
    if messages is None:
        return
    first, *backlog = messages
    assert isinstance(first, Configure)
    try:
        serve(link, first, backlog)
    except UserError as error:
        link.send(Refusal(str(error)))
        sys.exit(1)
    except OSError as error:
        if error.filename is None:
            raise
        link.send(Refusal(f"{error.filename}: {error.strerror}."))
        sys.exit(1)


if __name__ == "__main__":
    main()
