"""A small plant's inventory, and rules in few words."""

from agent.rules.directory import Directory
from agent.rules.rule import Rule
from agent.rules.scope import Target
from agent.store.inventory import Device

DEVICES = [
    Device(ip="10.0.0.1", name="SCADA-A", role="master", group="Control centre"),
    Device(ip="10.0.0.2", name="SCADA-B", role="master", group="Control centre"),
    Device(ip="10.0.0.3", name="Desk 1", role="HMI", group="Control centre"),
    Device(ip="10.0.0.5", name="HIST-01", role="historian"),
    Device(ip="10.0.0.9", name="ENG-01", role="engineering workstation"),
    Device(ip="10.0.0.20", name="JUMP-01", role="jump host"),
    Device(ip="10.0.0.30", name="Loan 1", role="vendor laptop"),
    Device(ip="10.8.0.0/16", name="Corporate network"),
    Device(ip="10.0.1.1", name="RTU-1", role="RTU", group="Hilltop"),
    Device(ip="10.0.1.2", name="Feeder 1", role="relay", group="Hilltop"),
    Device(ip="10.0.2.1", address=4, name="RTU-2", role="RTU", group="Riverside"),
]
DIRECTORY = Directory((name, Target(d.ip, d.address)) for d in DEVICES for name in (d.name, d.role, d.group))


def rule(effect, subjects, actions, resources="any", **others):
    lists = (None if text is None else tuple(text.split(", ")) for text in (subjects, actions, resources))
    return Rule(effect=effect, **dict(zip(("subjects", "actions", "resources"), lists, strict=True)), **others)
