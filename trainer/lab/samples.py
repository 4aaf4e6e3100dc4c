"""`python -m trainer.lab.samples`: the captures that ship in `agent.samples`."""

from dataclasses import replace
from pathlib import Path
from typing import Final

from agent import samples
from agent.tables import csv_lines
from agent.times import HOUR, MILLISECOND, MINUTE, SECOND
from trainer.lab import pcap
from trainer.lab.attacks import Attack
from trainer.lab.plant import Device, Host, Line, Outstation, Plant, Practice
from trainer.lab.scenarios import MONDAY, Scenario
from trainer.lab.simulation import Simulation

_GROUPS: Final = {"1": "Control centre", "2": "North substation", "3": "South substation"}  # by subnet


def _host(name: str, role: str, subnet: int, number: int) -> Host:
    return Host(name, role, f"10.20.{subnet}.{number}", (f"02:00:00:00:{subnet:02x}:{number:02x}",))


_RELAY: Final = Practice(poll_period=10 * SECOND, unsolicited=True, time_sync_period=30 * MINUTE)
_METER: Final = Practice(poll_period=30 * SECOND, poll="range", freeze_period=15 * MINUTE)
_RADIO: Final = Line(round_trip=300 * MILLISECOND, bits_per_second=9600, loss=0.01)

PLANT: Final = Plant(
    seed=0,
    masters=(_host("SCADA-A", "master", 1, 10),),
    devices=(
        Device(_host("North RTU", "outstation", 2, 20), (Outstation(10, 48, 24, event_period=MINUTE),), _RELAY),
        Device(_host("Feeder 1 relay", "outstation", 2, 21), (Outstation(11, event_period=5 * MINUTE),), _RELAY),
        Device(_host("Feeder 2 relay", "outstation", 2, 22), (Outstation(12, event_period=5 * MINUTE),), _RELAY),
        Device(_host("South RTU", "outstation", 3, 20), (Outstation(20, 32, 16, event_period=MINUTE),), _RELAY),
        Device(_host("Revenue meter", "outstation", 3, 21), (Outstation(21, counters=4),), _METER),
        Device(_host("Hill Road recloser", "outstation", 3, 22), (Outstation(22),), Practice(MINUTE), _RADIO),
    ),
    workstation=_host("ENG-01", "engineering workstation", 1, 15),
    asset_tool=_host("ASSET-01", "asset inventory", 1, 16),
    intruder=_host("", "", 1, 203),
)

SAMPLE: Final = Scenario(
    replace(PLANT, devices=PLANT.devices[:4]),
    10 * MINUTE,
    start=MONDAY + 9 * HOUR,
    attacks=(
        Attack("daily_switching", 2 * MINUTE, "session", device=1),
        Attack("DNP3_INFO", 3 * MINUTE),
        Attack("new_conversation", 4 * MINUTE),
        Attack("DISABLE_UNSOLICITED", 5 * MINUTE, "session", device=3),
        Attack("REPLAY", 6 * MINUTE, "session", device=2),
        Attack("COLD_RESTART", 7 * MINUTE),
    ),
)

DEMO: Final = Scenario(
    PLANT,
    4 * HOUR,
    start=MONDAY + 8 * HOUR,
    attacks=(
        Attack("daily_switching", 10 * MINUTE, "session", device=1, repeats=6, interval=37 * MINUTE),
        Attack("daily_switching", 25 * MINUTE, "session", device=3, repeats=3, interval=70 * MINUTE),
        Attack("hourly_disable_unsolicited", 70 * MINUTE, "session", device=3, repeats=3, interval=HOUR),
        Attack("asset_scan", 80 * MINUTE, device=4, repeats=2, interval=2 * HOUR, actor=PLANT.asset_tool),
        Attack("workstation_controls", 100 * MINUTE, device=2, actor=PLANT.workstation),
        Attack("DNP3_INFO", 150 * MINUTE),
        Attack("STOP_APP", 158 * MINUTE, repeats=3),
        Attack("REPLAY", 175 * MINUTE, "spoofed", device=2),
        Attack("control_burst", 205 * MINUTE),
        Attack("COLD_RESTART", 212 * MINUTE),
        # The demo plays the last minutes over and over, so that a new access rule has something to match.
        Attack("daily_switching", 238 * MINUTE + 20 * SECOND, "session", device=1),
        Attack("workstation_controls", 239 * MINUTE, device=2, actor=PLANT.workstation),
    ),
)


def _group(host: Host) -> str:
    return "Engineering" if host in (PLANT.workstation, PLANT.asset_tool) else _GROUPS[host.ip.split(".")[2]]


def build(folder: Path) -> None:
    for path, scenario in (samples.SAMPLE, SAMPLE), (samples.DEMO, DEMO):
        pcap.write(folder / path.name, Simulation(scenario).blocks())
    hosts = [*PLANT.masters, PLANT.workstation, PLANT.asset_tool, *(device.host for device in PLANT.devices)]
    rows = [(host.ip, host.name, host.role, _group(host)) for host in hosts]
    (folder / samples.DEMO_INVENTORY.name).write_text("".join(csv_lines(("ip", "name", "role", "group"), rows)))


if __name__ == "__main__":
    build(samples.FOLDER)
