"""What the pipeline reports. Times are microseconds since the epoch; msgspec encodes any of these as it stands."""

from msgspec import Struct


class Flow(Struct, frozen=True):
    """One TCP connection or UDP exchange, seen from the sender's side."""

    flow_id: int  # the same in both directions, and unique across runs
    proto: str  # "TCP" or "UDP"
    src_ip: str
    src_port: int
    dest_ip: str
    dest_port: int


class Window(Struct, tag=True, kw_only=True):
    """A closed window of one flow. The flow's source sent its first packet."""

    flow: Flow
    start: int
    end: int
    master: str  # IP address
    outstation: str  # IP address
    frame_src: int  # link addresses of the first frame
    frame_dst: int
    address: int  # whichever of the two is the outstation's
    features: list[float]  # in the order of `agent.flows.schema.FEATURES`


class Verdict(Struct, frozen=True):
    """The flow model's opinion of a window."""

    label: str  # one of `agent.flows.schema.CLASSES`
    confidence: float


class Alert(Struct, tag=True, kw_only=True):
    """One thing that a detector saw, or `count` repeats of it in quick succession."""

    time: int
    kind: str  # a key of `agent.detect.signatures.SIGNATURES`
    summary: str  # who did what to which outstation and point, as a sentence
    actor: str  # the IP address that did it, or the MAC address where only that is known
    outstation: str = ""  # IP address
    address: int | None = None  # the outstation's link address
    action: str = ""  # as in `agent.rules.scope.Act`
    function: int | None = None
    point: int | None = None
    mac: str = ""  # the sender's
    claimed: str = ""  # the IP address that a MAC has taken over
    flow: Flow | None = None  # None where no DNP3 connection is involved, as for ARP
    rule_id: int | None = None
    count: int = 1


class Incident(Struct, kw_only=True):
    """Alerts of one kind by one actor, folded together with the model's verdicts on the same traffic."""

    id: int  # unique across runs
    kind: str
    severity: int  # 1 and 2 call for a person; 3 is a notice
    alert: Alert  # the first
    first: int
    last: int
    count: int
    outstations: list[str]  # each as "IP" or "IP/link address"; the first `MAX_LISTED`
    verdict: Verdict | None = None  # the most confident one that agrees
    suppression_id: int | None = None


class Control(Struct, tag=True, kw_only=True):
    """One point of a control request, or of the outstation's answer to it."""

    time: int
    flow_id: int
    master: str
    outstation: str
    address: int
    function: int  # of the request: SELECT, OPERATE, DIRECT_OPERATE or DIRECT_OPERATE_NR
    group: int  # 12 for a relay output, 41 for an analog output
    point: int
    operation: str  # such as "trip", "close", "latch on" or "set"
    value: float  # the control code of a relay output, or the set point of an analog one
    status: int | None  # the outstation's answer, 0 for success; None where none was seen


class Message(Struct, tag=True, kw_only=True):
    """A decoded DNP3 message, or a frame that carries none. Reported only when a transcript is asked for."""

    time: int
    packet: int  # counted from 1, as Wireshark does
    flow: Flow
    from_master: bool
    source: int  # link addresses
    destination: int
    function: int | None  # None for a link-only frame
    name: str  # such as "READ" or "REQUEST_LINK_STATUS"
    sequence: int | None
    indications: list[str]
    objects: list[str]  # such as "g60v2 all"
    controls: list[str]  # such as "trip point 3"


class Link(Struct, tag=True, kw_only=True):
    """What is known of one master talking to one outstation. A later report replaces an earlier one."""

    master: str  # IP address
    outstation: str  # IP address
    address: int  # the outstation's link address
    master_address: int = 0
    functions: list[int] = []  # request function codes seen
    actions: list[str] = []  # what the baseline accepts from this master
    points: list[int] = []  # controlled points that the baseline accepts
    poll_period: int = 0  # the longest usual pause between the outstation's messages; 0 until known
    first_seen: int = 0
    last_seen: int = 0
    accepted: bool = True  # False where it appeared after learning, or raised an alert, and awaits review


class Host(Struct, tag=True, kw_only=True):
    """A DNP3 speaker's IP address and the MAC addresses that may use it. A later report replaces an earlier one."""

    ip: str
    macs: list[str] = []
    declared_master: bool = False  # may poll and start up any outstation without being new


class Conversation(Struct, tag=True, kw_only=True):
    """Traffic other than DNP3, as the survey names it. A later report replaces an earlier one."""

    client: str  # IP address
    server: str  # IP address
    application: str  # in lower case, such as "ssh"
    port: int = 0
    first_seen: int = 0
    last_seen: int = 0
    accepted: bool = True


class Learning(Struct, tag=True):
    """The first DNP3 packet has started the learning period, which lasts until this time."""

    until: int


class Baseline(Struct, kw_only=True):
    """What is usual at a site: the `Link`, `Host`, `Conversation` and `Learning` events so far, and any edits."""

    learning_until: int | None = None  # None until the first DNP3 packet
    links: list[Link] = []
    hosts: list[Host] = []
    conversations: list[Conversation] = []


Event = Window | Alert | Control | Message | Link | Host | Conversation | Learning
