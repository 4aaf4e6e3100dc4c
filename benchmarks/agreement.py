"""Compares the flow columns with the ITHACA data set's, and the function codes with tshark's.

usage: python -m benchmarks.agreement
"""

import math
import os
import subprocess
from collections import Counter
from pathlib import Path

from agent.capture.files import read_events
from agent.events import Message, Window
from agent.flows.columns import csv_row
from agent.flows.schema import COLUMNS, PAPER_FEATURES
from agent.pipeline import Pipeline
from agent.tables import Table
from agent.times import SECOND

DATA = Path(os.environ.get("DNPWATCH_DATA", "../shared/data"))
NUMERIC = [name for name in (*PAPER_FEATURES, "frameSrc", "frameDst") if name != "firstPacketDIR"]


def compare_columns(published):
    """Our flow ids, theirs, the numeric cells that agree within 1e-6, and all numeric cells."""
    host, timeout, _ = published.name.split(".")
    events = read_events([published.with_name(f"{host}.pcap")], Pipeline(int(timeout.removesuffix("s")) * SECOND))
    ours = [dict(zip(COLUMNS, csv_row(e).split(","), strict=True)) for e in events if isinstance(e, Window)]
    theirs = list(Table(published.read_bytes(), published.name, COLUMNS))
    agreeing = sum(
        math.isclose(float(one[name]), float(other[name]), rel_tol=1e-6, abs_tol=1e-9)
        for one, other in zip(ours, theirs, strict=False)
        for name in NUMERIC
    )
    return [row["flow ID"] for row in ours], [row["flow ID"] for row in theirs], agreeing, len(theirs) * len(NUMERIC)


def compare_functions(capture):
    """How many messages agree, and each packet whose function codes differ, with ours and tshark's."""
    command = ["tshark", "-n", "-r", capture, "--enable-heuristic", "dnp3_tcp", "--enable-heuristic", "dnp3_udp"]
    command += ["-T", "fields", "-e", "frame.number", "-e", "dnp3.al.func", "-Y", "dnp3.al.func && !icmp"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    theirs = {int(line.split()[0]): [int(code, 0) for code in line.split()[1].split(",")] for line in lines}
    ours = {}
    for event in read_events([capture], Pipeline(transcript=True)):
        if isinstance(event, Message) and event.function is not None:
            ours.setdefault(event.packet, []).append(event.function)
    differing = sorted(packet for packet in {*ours, *theirs} if ours.get(packet) != theirs.get(packet))
    agreeing = sum(len(codes) for packet, codes in ours.items() if packet not in differing)
    return agreeing, [(packet, ours.get(packet, []), theirs.get(packet, [])) for packet in differing]


def main():
    totals = Counter()
    for published in sorted(DATA.glob("ithaca/*/*s.csv")):
        ours, theirs, agreeing, cells = compare_columns(published)
        totals.update(files=1, same_rows=ours == theirs, cells=cells, agreeing_cells=agreeing)
    print("columns:", dict(totals))
    totals.clear()
    for capture in sorted(DATA.glob("captures/*/*.pcap*")):
        agreeing, differences = compare_functions(capture)
        totals.update(captures=1, agreeing_messages=agreeing, differing_packets=len(differences))
        if differences:
            print(
                capture.relative_to(DATA), len(differences), "packets differ (packet, ours, tshark's):", differences[:6]
            )
    print("functions:", dict(totals))


if __name__ == "__main__":
    main()
