"""What a running gateway says of itself, to `status`, the console, the metrics and the fleet."""

from msgspec import Struct, field


class InterfaceHealth(Struct, kw_only=True):
    name: str
    fault: str = ""  # why it is not being read; empty while it is
    packets: int = 0
    kernel_drops: int = 0
    last_packet: int | None = None
    silent: bool = False


class CaptureHealth(Struct, kw_only=True):
    """Counts are since the capture process started."""

    interfaces: list[InterfaceHealth] = []
    counters: dict[str, int] = {}  # `Pipeline.counters()`
    queue_drops: dict[str, int] = {}  # events that the service process was too slow to take, by type
    restarts: dict[str, int] = {}  # by child process
    clock_steps: int = 0
    compiled: bool = False


class Health(Struct, kw_only=True):
    time: int = 0  # of the capture process's last report; 0 before the first
    started: int = 0
    version: str = ""
    capture: CaptureHealth = field(default_factory=CaptureHealth)
    packets_per_second: float = 0.0
    learning_until: int | None = None  # the end of the baseline's learning period
    windows: int = 0  # this and the next two are since the service process started
    alerts: int = 0
    incidents: int = 0
    flow_model: str = ""  # the one that is judging windows
    outputs: dict[str, int] = {}  # `Outputs.counters()`
    database_bytes: int = 0
    disk_free_bytes: int = 0
    console_url: str = ""
    problems: dict[str, str] = {}  # by part, one line that names the cause and the remedy; empty when all is well
