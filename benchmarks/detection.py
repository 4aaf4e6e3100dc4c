"""Hits and false alarms with the shipped model and the defaults, beside Suricata, as Markdown tables.

    python -m benchmarks.detection [SECTION...]

Every miss and false alarm is described on standard error. Nothing here is trained on.
"""

import os
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import click

from agent.capture.formats import Reader
from agent.detect.incidents import Incidents
from agent.detect.model import FlowModel, to_verdicts
from agent.detect.signatures import KIND_OF_CLASS
from agent.events import Alert, Baseline, Window
from agent.flows.schema import FEATURES, NORMAL, REQUIRED_EVIDENCE
from agent.pipeline import Pipeline
from agent.times import DAY, SECOND, to_datetime
from benchmarks import real_stack
from trainer.flow.sources import read_capture
from trainer.lab import pcap
from trainer.lab.attacks import ATTACKS, CLASS_ATTACKS
from trainer.lab.labels import labels_path
from trainer.lab.plant import draw_plant
from trainer.lab.scenarios import FIRST_HELD_OUT_SEED, Scenario, draw_origin, training_scenario
from trainer.lab.simulation import Simulation, record
from trainer.lab.splice import Recording

DATA = Path(os.environ.get("DNPWATCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
SURICATA = DATA.parent / "bench"  # its configuration and rules
NOTICE = 3
WIRE_ATTACKS = [name for name in ATTACKS if name != "new_conversation"]  # that one is the survey's to find
ICSNPP_POLLING = 96 * SECOND  # then the burst of controls begins
SURICATA_TRIALS = 10  # it takes a second to start
PLANTS = ("dual:6", "single:6", "floating:3")  # each one's redundancy and number of devices
# 100 ms polls are covered by the lab's short plants: a month of one such device alone is 78 million packets.
PLANT_FASTEST_POLL = 15 * SECOND

SURICATA_MESSAGES = {
    "cold_restart": "cold restart",
    "warm_restart": "warm restart",
    "initialize_data": "initialize data",
    "stop_application": "stop application",
    "disable_unsolicited": "disable unsolicited",
}
ZEEK_COMMANDS = {"cold_restart": 2, "warm_restart": 2, "stop_application": 4}  # in zeek/dnp3.pcap, by tshark
ITHACA_ATTACKS = {
    "enumerate": "address_sweep",
    "info": "address_sweep",
    "init-data": "initialize_data",
    "stop-app": "stop_application",
    "replay": "replay",
    "mitm-dos": "address_takeover",
}


@dataclass
class Findings:
    packets: int = 0
    windows: int = 0
    alerts: list = field(default_factory=list)
    incidents: dict = field(default_factory=dict)
    attack_verdicts: list = field(default_factory=list)  # windows, each with its verdict

    def urgent(self, kind=None):
        """The incidents that call for a person."""
        return [i for i in self.incidents.values() if i.severity < NOTICE and kind in (None, i.kind)]


@cache
def shipped_model():
    return FlowModel.shipped()


def examine(blocks, baseline=None):
    """What the gateway reports on the bytes of a capture."""
    pipeline, incidents, findings = Pipeline(baseline=baseline), Incidents(), Findings()
    reader = Reader(pipeline)

    def collect():
        events = [event for batch in iter(pipeline.drain, []) for event in batch]
        windows = [event for event in events if isinstance(event, Window)]
        verdicts = iter(shipped_model().verdicts(windows))
        findings.windows += len(windows)
        for event in events:
            incident = None
            if isinstance(event, Alert):
                findings.alerts.append(event)
                incident = incidents.add(event)
            elif isinstance(event, Window) and (verdict := next(verdicts)).label != NORMAL:
                findings.attack_verdicts.append((event, verdict))
                incident = incidents.judge(event, verdict)
            if incident:
                findings.incidents[incident.id] = incident

    for block in blocks:
        reader.feed(block)
        collect()
    pipeline.flush()
    collect()
    findings.packets = pipeline.counters()["packets"]
    return findings


def suricata(blocks):
    """How often each of its rules fires; None where Suricata or its set-up is absent."""
    if not (shutil.which("suricata") and SURICATA.is_dir()):
        return None
    with TemporaryDirectory() as folder:
        capture = Path(folder, "capture.pcap")
        pcap.write(capture, blocks)
        setup = ["-c", SURICATA / "suricata.yaml", "-S", SURICATA / "dnp3.rules", "-k", "none", "--runmode", "single"]
        subprocess.run(["suricata", *setup, "-r", capture, "-l", folder], check=True, capture_output=True)
        log = Path(folder, "fast.log").read_text()
    return Counter({kind: log.count(message) for kind, message in SURICATA_MESSAGES.items()})


def suricata_alerts(blocks, kind=None):
    counts = suricata(blocks)
    return "not run" if counts is None else counts[kind] if kind else counts.total()


def explain(what, incidents=(), verdicts=()):
    for incident in incidents:
        click.echo(f"{what}: {to_datetime(incident.first)} x{incident.count} {incident.alert.summary}", err=True)
    for window, verdict in verdicts:
        click.echo(f"{what}: {to_datetime(window.start)} {verdict} on {window.flow}", err=True)


def quiet_captures(data):
    """Real traffic with no attack in it, by name."""
    captures = data / "captures"
    paths = [
        *sorted(captures.glob("devices/*")),
        *captures.glob("suricata-verify/*"),
        captures / "iti/full_exchange.pcap",
    ]
    quiet = {str(path.relative_to(captures)): path.read_bytes() for path in paths}
    frames = list(pcap.read(captures / "icsnpp/dnp3_example.pcap"))
    polling = [frame for frame in frames if frame[0] < frames[0][0] + ICSNPP_POLLING]
    return quiet | {"icsnpp/dnp3_example.pcap, first 96 s": pcap.HEADER + pcap.records(polling)}


def quiet(options):
    yield "attack-free capture", "windows", "attack verdicts", "incidents of severity 1 or 2", "Suricata's alerts"
    captures = quiet_captures(DATA)
    if real_stack.can_isolate():
        with TemporaryDirectory() as folder:
            captures["opendnp3 on loopback"] = real_stack.record(Path(folder, "real.pcap")).read_bytes()
    for name, capture in captures.items():
        found = examine([capture])
        explain(name, found.urgent(), found.attack_verdicts)
        yield name, found.windows, len(found.attack_verdicts), len(found.urgent()), suricata_alerts([capture])


def normal_windows(options):
    yield "ITHACA slave-02 capture", "NORMAL windows", "called an attack", "of which hold that attack's messages"
    for path in sorted(DATA.glob("ithaca/*/slave-02.120s.csv")):
        examples = read_capture(path.with_name("slave-02.pcap"))
        rows = examples.features[examples.labels == 0]
        called = [(row, v.label) for row, v in zip(rows, verdicts_of(rows), strict=True) if v.label != NORMAL]
        kind = ITHACA_ATTACKS[path.parent.name]
        evidence = [
            row[FEATURES.index(REQUIRED_EVIDENCE[label])] for row, label in called if KIND_OF_CLASS[label] == kind
        ]
        yield path.parent.name, len(rows), len(called), sum(count > 0 for count in evidence)


def verdicts_of(rows):
    return to_verdicts(shipped_model().predict(rows)[0])


@dataclass
class Trial:
    capture: bytes
    kind: str
    alerted: bool  # by an incident of the right kind
    named: bool  # by the model too, and no window is given another attack's name
    others: list  # incidents of other kinds


def true_kinds(name, origin):
    """An attack from a forged MAC address is a takeover as well."""
    return {ATTACKS[name].kind, *(["address_takeover"] if origin == "spoofed" else [])}


def splice_trial(recording, name, origin, number):
    seed = FIRST_HELD_OUT_SEED + number
    origin = origin or draw_origin(name, Random(seed))
    capture, span = recording.splice(name, origin, seed)
    found = examine([capture])
    verdicts = {KIND_OF_CLASS[verdict.label] for _, verdict in found.attack_verdicts}
    others = [incident for incident in found.urgent() if incident.kind not in true_kinds(name, origin)]
    return Trial(capture, span.kind, bool(found.urgent(span.kind)), verdicts == {span.kind}, others)


def splices(options):
    yield "attack", "trials", "alerted by name", "named by the model", "with another incident", "Suricata"
    recording = Recording(DATA / "captures/devices/sel751-long.pcap")
    cases = [(name, None, options["trials"]) for name in CLASS_ATTACKS if name != "REPLAY"]
    cases += [("REPLAY", origin, options["trials"]) for origin in ("spoofed", "session", "host")]
    cases += [(name, None, options["trials"] // 4) for name in WIRE_ATTACKS if name not in CLASS_ATTACKS]
    for name, origin, count in (case for case in cases if case[0] in (options["attack"] or WIRE_ATTACKS)):
        title, tally = f"{name}, {origin}" if origin else name, Counter()
        for number in range(count):
            trial = splice_trial(recording, name, origin, number)
            tally.update(alerted=trial.alerted, named=trial.named, others=bool(trial.others))
            explain(f"{title}, trial {number}", trial.others)
            if not trial.alerted or (name in CLASS_ATTACKS and not trial.named):
                click.echo(f"{title}, trial {number}: alerted {trial.alerted}, named {trial.named}", err=True)
            if number < SURICATA_TRIALS and trial.kind in SURICATA_MESSAGES and (rules := suricata([trial.capture])):
                tally.update(peer_trials=1, peer_hits=rules[trial.kind] > 0)
        peer = f"{tally['peer_hits']} of {tally['peer_trials']}" if trial.kind in SURICATA_MESSAGES else "no rule"
        yield title, count, tally["alerted"], tally["named"] if name in CLASS_ATTACKS else "", tally["others"], peer


def held_out_plant(redundancy, devices, fastest_poll):
    """The first plant with this kind of redundancy among the seeds that nothing trains on."""
    seeds = range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 100)
    drawn = (draw_plant(seed, devices, fastest_poll=fastest_poll) for seed in seeds)
    return next(plant for plant in drawn if plant.redundancy == redundancy)


def plants(options):
    yield (
        "seed",
        "plant",
        "outstations",
        "packets",
        "false incidents of severity 1 or 2",
        "notices",
        "Suricata's alerts",
    )
    for redundancy, devices in (choice.split(":") for choice in options["plant"]):
        plant = held_out_plant(redundancy, int(devices), options["fastest_poll"] * SECOND)
        seed = plant.seed
        baseline = None if options["undeclared"] else Baseline(hosts=plant.declarations())
        with TemporaryDirectory() as folder:
            capture = Path(
                options["keep"] or folder, "{}x{}-{days}d-{fastest_poll}s.pcap".format(seed, devices, **options)
            )
            if not labels_path(capture).exists():
                record(Scenario(plant, options["days"] * DAY), capture)
            found, peer = examine(blocks_of(capture), baseline), suricata_alerts(blocks_of(capture))
        explain(f"plant {seed}", found.urgent(), found.attack_verdicts)
        traits = {plant.redundancy: True, "routed": plant.routed, "packets twice": plant.mirror.duplicates}
        kind = ", ".join(trait for trait, present in traits.items() if present)
        outstations, false = sum(len(device.outstations) for device in plant.devices), len(found.urgent())
        yield str(seed), kind, outstations, found.packets, false, len(found.incidents) - false, peer


def busy_plants(options):
    yield "attack in a lab plant", "attacks", "alerted by name"
    runs, hits, false = Counter(), Counter(), 0
    for seed in range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + options["trials"] // 2):
        scenario = training_scenario(seed, other_attacks=True)
        simulation = Simulation(scenario)
        found = examine(simulation.blocks(), Baseline(hosts=scenario.plant.declarations()))
        attacks = {span.name: span for span in reversed(simulation.labels().spans) if span.name in WIRE_ATTACKS}
        for name, span in attacks.items():
            hit = any(alert.kind == span.kind and alert.time >= span.start for alert in found.alerts)
            runs[name] += 1
            hits[name] += hit
            if not hit:
                click.echo(f"plant {seed}: missed {span}", err=True)
        true = {kind for attack in scenario.attacks for kind in true_kinds(attack.name, attack.origin)}
        others = [incident for incident in found.urgent() if incident.kind not in true]
        explain(f"plant {seed}, with {', '.join(attacks)}", others)
        false += len(others)
    yield from ((name, runs[name], hits[name]) for name in WIRE_ATTACKS)
    yield "incidents of any other kind", "", false


def blocks_of(path):
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


def commands_reported(found, kind):
    return sum(alert.count for alert in found.alerts if alert.kind == kind)


def public_attacks(options):
    yield "capture", "holds", "reported", "incidents of severity 1 or 2 in all", "Suricata's alerts on it"
    zeek = [(DATA / "captures/zeek/dnp3.pcap").read_bytes()]
    found = examine(zeek)
    for kind, count in ZEEK_COMMANDS.items():
        reported = f"{commands_reported(found, kind)} of {count}"
        yield "zeek/dnp3.pcap", kind, reported, len(found.urgent()), suricata_alerts(zeek, kind)
    cases = [(DATA / "captures/icsnpp/dnp3_example.pcap", "control_burst")]
    cases += [
        (path, kind) for name, kind in ITHACA_ATTACKS.items() for path in sorted(DATA.glob(f"ithaca/{name}/*.pcap"))
    ]
    for path, kind in cases:
        found, name = examine(blocks_of(path)), f"{path.parent.name}/{path.name}"
        explain(name, [incident for incident in found.urgent() if incident.kind != kind])
        hits = found.urgent(kind)
        reported = f"{sum(incident.count for incident in hits)} times, in {len(hits)}"
        peer = suricata_alerts(blocks_of(path), kind) if kind in SURICATA_MESSAGES else "no rule"
        yield name, kind, reported, len(found.urgent()), peer


SECTIONS = {
    section.__name__: section for section in (quiet, normal_windows, public_attacks, splices, busy_plants, plants)
}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--trials", type=click.IntRange(4), default=200, help="Splices of each attack; half as many busy plants.")
@click.option("--attack", multiple=True, type=click.Choice(WIRE_ATTACKS), help="Splice only this attack.")
@click.option("--plant", multiple=True, default=PLANTS, help="A lab plant, as REDUNDANCY:DEVICES.")
@click.option("--days", default=30, help="Days of each plant, of which the first is for learning.")
@click.option("--fastest-poll", default=PLANT_FASTEST_POLL // SECOND, help="In seconds.")
@click.option("--keep", type=click.Path(exists=True), help="Keep the plants' captures here, for the next run.")
@click.option("--undeclared", is_flag=True, help="Do not declare the redundant masters and routers.")
def main(sections, **options):
    for name in sections or SECTIONS:
        rows = SECTIONS[name](options)
        header = next(rows)
        click.echo(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        for row in rows:
            click.echo(f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in row)} |")


if __name__ == "__main__":
    main()
