"""Every kind of alert: its name, how urgent it is, why it matters and what to check.

ATT&CK for ICS ids are those of version 18. A signature id never changes its meaning.
"""

from typing import Final

from msgspec import Struct

NOTICE: Final = 3  # the severity that calls for nobody


class Signature(Struct, frozen=True):
    id: int
    title: str
    severity: int  # 1 and 2 call for a person; 3 is a notice
    category: str
    technique: str  # empty where the event is no attack technique
    why: str
    check: str


_COMMAND: Final = "Disruptive command"
_SCAN: Final = "Reconnaissance"
_SPOOF: Final = "Spoofing"
_DENIAL: Final = "Denial of service"
_HEALTH: Final = "Outstation health"
_CHANGE: Final = "Configuration change"
_BASELINE: Final = "Departure from baseline"
_PLANNED: Final = "Ask whether this work was planned. If not, isolate the sender and check the outstation's state."
_FIND_SENDER: Final = "Find out who runs the sending host. Unless this is a planned test, isolate it."

# fmt: off
SIGNATURES: Final = {
    "cold_restart": Signature(
        1, "Cold restart commanded", 1, _COMMAND, "T0816",
        "The outstation reboots, and can be neither seen nor controlled until it is back.", _PLANNED),
    "warm_restart": Signature(
        2, "Warm restart commanded", 1, _COMMAND, "T0816",
        "The outstation restarts its DNP3 application and may lose unreported events.", _PLANNED),
    "initialize_data": Signature(
        3, "Initialize data commanded", 1, _COMMAND, "T0809",
        "The outstation resets its data to defaults, so the control room may see false values.", _PLANNED),
    "stop_application": Signature(
        4, "Stop application commanded", 1, _COMMAND, "T0881",
        "The outstation stops an application, and may no longer report or obey.", _PLANNED),
    "disable_unsolicited": Signature(
        5, "Unsolicited reporting disabled outside a start-up", 2, _COMMAND, "T0804",
        "The outstation stops announcing events, so alarms reach the control room late or never.",
        "Check that the master was not restarting, then enable unsolicited reporting again."),
    "address_sweep": Signature(
        6, "Link address sweep", 2, _SCAN, "T0846",
        "Trying link addresses in turn is how scanners find outstations.", _FIND_SENDER),
    "function_sweep": Signature(
        7, "Function code sweep", 2, _SCAN, "T0888",
        "Trying function codes in turn shows what an outstation will obey.", _FIND_SENDER),
    "point_sweep": Signature(
        8, "Point sweep", 2, _SCAN, "T0861",
        "Asking for points and objects that do not exist is how an intruder maps an outstation.", _FIND_SENDER),
    "replay": Signature(
        9, "Message replayed", 2, _SPOOF, "T0855",
        "A recorded message was sent again, which can repeat a command or hide the plant's true state.",
        "Look for an unknown device on the path; the switch's MAC table shows the sender's port."),
    "address_takeover": Signature(
        10, "Address taken over by another MAC", 1, _SPOOF, "T0830",
        "Whoever holds the address can read, change or block the traffic meant for its owner.",
        "Find the new MAC in the switch's table. If it is a spare or a redundant partner, add it to the baseline."),
    "dangerous_broadcast": Signature(
        11, "Dangerous broadcast", 1, _COMMAND, "T0855",
        "One broadcast commands every outstation on the link at once, and none answers it.", _PLANNED),
    "operate_without_select": Signature(
        12, "OPERATE without its SELECT", 2, _COMMAND, "T0855",
        "A master always selects a point before it operates it; an injected or replayed command does not.",
        "Compare the control log with the master's own, and check the point's state."),
    "control_burst": Signature(
        13, "Burst of trips and closes", 1, _COMMAND, "T0855",
        "Switching many points faster than an operator can is how malware has opened substations.",
        "Ask the control room whether a switching sequence or load shedding ran. If not, go to local control."),
    "flood": Signature(
        14, "Message flood", 2, _DENIAL, "T0814",
        "Far more messages than usual can crowd out polls and alarms, or stall the receiver.", _FIND_SENDER),
    "malformed_burst": Signature(
        15, "Burst of malformed frames", 2, _DENIAL, "T0814",
        "Fuzzing and exploits look like this, and so does a failing serial converter or radio.",
        "Open the packets. If the sender is a known device, check its line; otherwise isolate it."),
    "outstation_restarted": Signature(
        16, "Outstation restarted", 3, _HEALTH, "T0816",
        "It lost power or was rebooted, and may have lost events.", "Check its power supply and its own log."),
    "corrupt_configuration": Signature(
        17, "Outstation reports a corrupt configuration", 2, _HEALTH, "",
        "It may be running on default or damaged settings.", "Compare its settings with the approved copy."),
    "event_overflow": Signature(
        18, "Outstation's event buffer overflowed", 3, _HEALTH, "",
        "At least one event was lost before the master read it.", "Look for a chattering point or a slow poll."),
    "authentication_failed": Signature(
        19, "Secure Authentication failed", 2, _SPOOF, "T0855",
        "A message could not prove who sent it: the keys differ, or it was forged.",
        "Check whether keys were changed. If not, treat the sender as hostile."),
    "connection_refused": Signature(
        20, "Outstation refuses connections", 3, _HEALTH, "",
        "The master can neither see nor control it.",
        "Check that its DNP3 service runs, and that no other host holds its only connection."),
    "clock_change": Signature(
        21, "Large clock change", 2, _CHANGE, "T0836",
        "A wrong clock misdates events and hides their order.", "Check the master's time source."),
    "configuration_command": Signature(
        22, "Configuration command", 2, _CHANGE, "T0836",
        "The outstation's settings, files or applications were changed.", _PLANNED),
    "new_master": Signature(
        23, "New master", 2, _BASELINE, "T0848",
        "A host that never spoke to this outstation can now read and command it.",
        "If it is a spare master or an engineer's laptop, accept it in the baseline; otherwise isolate it."),
    "first_action": Signature(
        24, "First write, control or file transfer by a host", 2, _BASELINE, "T0855",
        "This host has not done this before.", "Ask its owner, and accept it in the baseline if it is expected."),
    "first_point": Signature(
        25, "First control of a point", 3, _BASELINE, "T0855",
        "A known master controlled a point that it had not controlled before.", "Compare it with the switching log."),
    "outstation_silent": Signature(
        26, "Outstation silent", 2, _BASELINE, "T0804",
        "It has missed several of its usual reports, so the control room's view of it is stale.",
        "Check its power and its communication path, and whether the master still polls it."),
    "new_conversation": Signature(
        27, "New conversation with an outstation", 2, _BASELINE, "T0886",
        "Remote shells, web pages and file transfers can change an outstation without any DNP3 command.", _PLANNED),
    "new_outstation": Signature(
        28, "New outstation", 3, _BASELINE, "",
        "A known master polls an outstation that is not in the inventory.", "Name it in the inventory."),
    "policy_violation": Signature(
        29, "Access rule violated", 2, "Policy violation", "T0855",
        "The plant's policy forbids this.", "Ask the host's owner, and record the violation or correct the rule."),
    "other_attack": Signature(
        30, "Traffic like an attack that operators reported", 2, "Model verdict", "",
        "The model finds this traffic like earlier traffic that an operator marked as hostile.",
        "Open the packets, then mark the incident confirmed or false so that the model learns."),
    "link_silent": Signature(
        31, "No traffic on the monitored link", 2, "Gateway health", "",
        "The gateway sees nothing, so it can warn of nothing.", "Check the cable and the switch's mirror port."),
}
# fmt: on

# The kind of incident that each of the model's attack classes joins.
KIND_OF_CLASS: Final = {
    "COLD_RESTART": "cold_restart",
    "WARM_RESTART": "warm_restart",
    "DISABLE_UNSOLICITED": "disable_unsolicited",
    "INIT_DATA": "initialize_data",
    "STOP_APP": "stop_application",
    "DNP3_ENUMERATE": "address_sweep",
    "DNP3_INFO": "address_sweep",
    "REPLAY": "replay",
    "OTHER_ATTACK": "other_attack",
}
