"""Times `dnpwatch scan --json` beside Suricata, whole processes in turn, on the same captures.

usage: python -m benchmarks.scan_speed FOLDER [--rounds N] [--cases NAME ...]

The captures are made in FOLDER on the first run, about 500 MB each. DNPWATCH_BENCH is the folder that holds the
load generator and Suricata's configuration. Install the compiled package first: `pip install .`.
"""

import argparse
import os
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BENCH = Path(os.environ.get("DNPWATCH_BENCH", "../shared/bench"))
PACKETS = 5_000_000


def polling(folder, outstations, packets=PACKETS):
    path = folder / f"polling-{outstations}-{packets}.pcap"
    if not path.exists():
        command = [sys.executable, BENCH / "make_load_capture.py", path, str(packets), str(outstations)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return path


def pcapng(folder):
    path = folder / "polling.pcapng"
    if not path.exists():
        subprocess.run(["editcap", "-F", "pcapng", polling(folder, 200), path], check=True)
    return path


def mixed(folder):
    """Nine packets of 1,000 other TCP connections, with up to 400 random bytes each, after each one of polling."""
    path = folder / "mixed.pcap"
    if path.exists():
        return path
    chance, sent = random.Random(1), [[0, 0] for _ in range(1000)]
    noise = chance.randbytes(1 << 20)
    with polling(folder, 200, PACKETS // 10).open("rb") as source, path.open("wb") as out:
        out.write(source.read(24))
        while header := source.read(16):
            out.write(header + source.read(struct.unpack_from("<I", header, 8)[0]))
            for _ in range(9):
                number, side, size = chance.randrange(1000), chance.randrange(2), max(chance.randrange(-200, 400), 0)
                ips, ports = (0x0A000000 + number, 0x0A010001), (30000 + number, 443)
                ip = struct.pack(">BBHIBBHII", 0x45, 0, 40 + size, 0x4000, 64, 6, 0, ips[side], ips[1 - side])
                ends = ports[side], ports[1 - side], sent[number][side], sent[number][1 - side]
                at = chance.randrange(len(noise) - size)
                frame = bytes(12) + b"\x08\0" + ip + struct.pack(">HHIIBBHI", *ends, 0x50, 0x18, 65535, 0)
                sent[number][side] += size
                out.write(header[:8] + struct.pack("<II", 54 + size, 54 + size) + frame + noise[at : at + size])
    return path


def rule_file(folder):
    """500 rules that the polling comes close to and never breaks, a third of them with hours."""
    path = folder / "rules.toml"
    rules = ["version = 1", 'time_zone = "Europe/Athens"']
    for number in range(500):
        subject, action = ("198.18.0.1", "read") if number % 2 else (f"10.0.0.{number % 250 + 1}", "control")
        rules.append(f'[[rule]]\neffect = "deny"\nsubjects = ["{subject}"]\nactions = ["{action}"]')
        rules.append(f'resources = ["198.19.{200 + number % 50}.0/24"]')
        rules.append(f'hours = "{number % 12:02}:00-{12 + number % 11}:30"' if number % 3 == 0 else "")
    path.write_text("\n".join(rules))
    return path


def armed(folder):
    """A baseline learned from the start of the same plant."""
    path = folder / "baseline.db"
    path.unlink(missing_ok=True)
    run(["dnpwatch", "scan", polling(folder, 200, PACKETS // 10), "--learn", path])
    return path


CASES = {
    "200 outstations": lambda folder: [polling(folder, 200)],
    "10 outstations": lambda folder: [polling(folder, 10)],
    "20,000 outstations": lambda folder: [polling(folder, 20_000)],
    "pcapng": lambda folder: [pcapng(folder)],
    "90% other traffic": lambda folder: [mixed(folder)],
    "baseline armed": lambda folder: [polling(folder, 200), "--baseline", armed(folder)],
    "500 rules": lambda folder: [polling(folder, 200), "--rules", rule_file(folder)],
    "a tenth of the packets": lambda folder: [polling(folder, 200, PACKETS // 10)],
    "1,000 packets": lambda folder: [polling(folder, 10, 1000)],
}


def run(command):
    """Seconds and peak resident MiB."""
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def suricata(capture, *mode):
    with tempfile.TemporaryDirectory() as logs:
        setup = ["-c", BENCH / "suricata.yaml", "-S", BENCH / "dnp3.rules", "-l", logs, "-k", "none"]
        return run(["suricata", *setup, "-r", capture, *mode])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| case | dnpwatch s | MiB | Suricata s | MiB | ratio |\n|---|---|---|---|---|---|")
    for name in options.cases:
        arguments = CASES[name](options.folder)
        rounds = []
        for _ in range(options.rounds):
            ours = run(["dnpwatch", "scan", "--json", *arguments])
            theirs = min(suricata(arguments[0], "--runmode", "single"), suricata(arguments[0]))
            rounds.append((*ours, *theirs, theirs[0] / ours[0]))
        if rounds:
            medians = map(statistics.median, zip(*rounds, strict=True))
            print("| {} | {:.2f} | {:.0f} | {:.2f} | {:.0f} | {:.1f}x |".format(name, *medians), flush=True)


if __name__ == "__main__":
    main()
