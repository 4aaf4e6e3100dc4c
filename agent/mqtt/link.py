"""The gateway's link to the coordinator: health out, global bundles in."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Final, get_args

from msgspec import Struct

from agent.errors import UserError
from agent.models.bundle import MAX_BYTES, Task
from agent.mqtt.client import Connected
from agent.mqtt.endpoint import Endpoint, Fetched, Happening, Heard
from agent.mqtt.kit import Kit
from agent.mqtt.messages import Health, Release
from agent.mqtt.topics import COORDINATOR, Kind, is_gateway
from agent.records import read_record, write_record
from agent.store import StoreDamagedError, StoreUnavailableError
from agent.times import DAY, now, to_datetime

STATE_VERSION: Final = 1
CHECK_SECONDS: Final = 5  # for a handshake or a disconnection
RESTART_SECONDS: Final = 60
RENEWAL_NOTICE: Final = 30 * DAY  # time enough to carry a new kit to a remote plant

_DISCONNECT: Final = b"\xe0\x00"  # the MQTT packet

log = logging.getLogger(__name__)


class _Handled(Struct):
    """By task, the last release taken or refused, so that a restart does not fetch it again."""

    software: str  # an upgrade may accept what was refused
    digests: dict[str, str] = {}
    version: int = STATE_VERSION


class Link:
    """Runs on a thread of its own. `offer` installs a bundle or raises `UserError`; `models` names what runs."""

    def __init__(
        self,
        kit: Kit,
        folder: Path,
        offer: Callable[[bytes], object],
        models: Callable[[], dict[str, str]],
        capturing: Callable[[], bool | None] = lambda: None,
    ) -> None:
        if not is_gateway(kit.name):
            raise UserError(f"{kit.folder} is no gateway's kit. Run `dnpwatch-train enroll add SITE.GATEWAY`.")
        self._endpoint = Endpoint(kit, folder)
        self._offer, self._models, self._capturing = offer, models, capturing
        self._record = folder / "releases.json"
        self._handled = _Handled(version("dnpwatch"))
        if self._record.exists():
            earlier = read_record(self._record, _Handled, STATE_VERSION)
            self._handled.digests = earlier.digests if earlier.software == self._handled.software else {}
        self._fetching: dict[str, Release] = {}
        self._reported: Health | None = None
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    @property
    def connected(self) -> bool:
        return self._endpoint.client.connected

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._endpoint.stop()
        self._thread.join(CHECK_SECONDS)

    def _run(self) -> None:
        while not self._endpoint.stopping.is_set():
            try:
                for happening in self._endpoint.happenings():
                    self._handle(happening)
            except Exception:  # a full disk, say, must not leave the gateway cut off until its next restart
                log.exception("The link to the coordinator failed, and starts again in %d s.", RESTART_SECONDS)
                self._endpoint.stopping.wait(RESTART_SECONDS)

    def _handle(self, happening: Happening | None) -> None:
        match happening:
            case Connected():
                self._reported = None
                self._report()
            case Heard(task, Release() as release) if task in get_args(Task):
                self._fetch(task, release)
            case Fetched(task=task, path=path):
                self._install(task, path)
            case None if self._reported:
                self._report()

    def _report(self) -> None:
        health = Health(True, self._handled.software, self._models(), self._capturing())
        if health != self._reported:
            self._endpoint.send(COORDINATOR, Kind.HEALTH, health)
            self._reported = health

    def _fetch(self, task: str, release: Release) -> None:
        if release.bundle.size > MAX_BYTES:
            log.warning("Ignored global %s model %d: it is over %d MiB.", task, release.version, MAX_BYTES >> 20)
        elif release.bundle.digest != self._handled.digests.get(task):
            self._fetching[task] = release
            self._endpoint.fetch(COORDINATOR, task, release.bundle)
            self._endpoint.hurry(COORDINATOR)

    def _install(self, task: str, path: Path) -> None:
        release = self._fetching.pop(task)
        try:
            self._offer(path.read_bytes())
            log.info("Received global %s model %d.", task, release.version)
        except (StoreDamagedError, StoreUnavailableError):
            raise  # no fault of the bundle's, so it is offered again
        except UserError as error:
            log.warning("Refused global %s model %d: %s", task, release.version, error)
        self._handled.digests[task] = release.bundle.digest
        write_record(self._record, self._handled)
        self._endpoint.forget(COORDINATOR, task)


def check_broker(kit: Kit) -> str:
    """Says that the broker accepts this kit, or raises `UserError`.

    It never sends CONNECT: an MQTT connection under the same name would evict the running gateway's.
    """
    broker, expiry = f"{kit.host}:{kit.port}", f"{to_datetime(kit.expires()):%Y-%m-%d}"
    if kit.expires() < now() + RENEWAL_NOTICE:
        renew = f"Run `dnpwatch-train enroll renew {kit.name}` and install the new kit."
        raise UserError(f"The certificate of {kit.name} is valid only until {expiry}. {renew}")
    try:
        with (
            socket.create_connection((kit.host, kit.port), CHECK_SECONDS) as connection,
            kit.tls().wrap_socket(connection, server_hostname=kit.host, suppress_ragged_eofs=False) as secured,
        ):
            # Under TLS 1.3 a refusal of our certificate follows the handshake, and only a read is sure to raise it.
            secured.sendall(_DISCONNECT)
            secured.recv(1)
    except ssl.SSLCertVerificationError as error:
        raise UserError(
            f"{broker} is not this kit's broker: {error.verify_message}. Check the clock and the broker's certificate."
        ) from error
    except (ssl.SSLError, ConnectionResetError, BrokenPipeError) as error:
        enrol = f"To let it back in, run `dnpwatch-train enroll add {kit.name}` and install the new kit."
        raise UserError(f"The broker at {broker} refuses {kit.name}, which may be revoked. {enrol}") from error
    except OSError as error:
        raise UserError(f"Cannot reach the broker at {broker} ({error}). Check it and the firewall.") from error
    return f"{broker} accepts {kit.name}, whose certificate is valid until {expiry}"
