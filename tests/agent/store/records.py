"""Small events for tests of what stores and reports them."""

from agent.detect.signatures import SIGNATURES
from agent.events import Alert, Control, Flow, Incident, Verdict, Window
from agent.flows.schema import FEATURES
from agent.times import MINUTE

NOON = 1_772_366_400_000_000  # 2026-03-01 12:00 UTC
MASTER, OUTSTATION = "192.0.2.1", "192.0.2.7"
FLOW = Flow(1, "TCP", MASTER, 50000, OUTSTATION, 20000)
NORMAL = Verdict("NORMAL", 0.99)


def window(start=NOON, length=2 * MINUTE, master=MASTER, **features):
    values = [float(features.pop(name, 0)) for name in FEATURES]
    assert not features
    ends = {"master": master, "outstation": OUTSTATION, "frame_src": 1, "frame_dst": 4, "address": 4}
    return Window(flow=FLOW, start=start, end=start + length, features=values, **ends)


def incident(id=1, time=NOON, kind="cold_restart", actor=MASTER, summary="A restart was commanded.", **fields):
    alert = Alert(time=time, kind=kind, summary=summary, actor=actor, outstation=OUTSTATION, address=4, flow=FLOW)
    usual = {"severity": SIGNATURES[kind].severity, "last": time, "count": 1, "outstations": [f"{OUTSTATION}/4"]}
    return Incident(id=id, kind=kind, alert=alert, first=time, **usual | fields)


def control(time=NOON, **fields):
    usual = {"master": MASTER, "outstation": OUTSTATION, "address": 4, "function": 5, "group": 12, "point": 3}
    return Control(time=time, flow_id=1, **usual | {"operation": "trip", "value": 129.0, "status": 0} | fields)
