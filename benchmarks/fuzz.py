"""Coverage-guided fuzzing of our own parsers, on the interpreted source. Needs `pip install atheris`.

usage: python -m benchmarks.fuzz {files,packets,dnp3,mqtt,bundles} CORPUS_FOLDER [-max_total_time=SECONDS]

Anything but a clean result or a `UserError` stops the run, and leaves the input in the corpus folder as `crash-*`.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import msgspec
import numpy as np
import zstandard

with atheris.instrument_imports(include=["agent", "trainer.federation.deltas", "zipfile"]):
    from agent.errors import UserError
    from agent.flows import frames, replay, table
    from agent.models.bundle import GRAPH, Bundle, Manifest
    from agent.mqtt import messages
    from agent.mqtt.topics import Topic
    from tests.agent.capture.test_formats import pcapng
    from tests.agent.net.test_packet import WRAPPINGS
    from tests.agent.test_pipeline import check, ordinary
    from tests.agent.wire import MASTER, STRANGE_MAC, STRANGER, Result, Talk, Wire, pcap, relay
    from trainer.federation import deltas
    from trainer.lab.frames import link_frame

frames.COMMAND_SLOTS = replay.MEMORY_SLOTS = table._BUCKETS = (
    64  # each input gets a new pipeline, and filling these would take most of the time
)
BREAK = b"\xfe\xed"  # between the parts of an input
WEIGHTS = {"w": np.ones((2, 3), np.float32)}
SCRATCH = tempfile.TemporaryDirectory()


def files(content):
    with suppress(UserError):
        check(Result(content))


def packets(content):
    """Each part is a pause, then a frame."""
    wire = Wire()
    for part in filter(None, content.split(BREAK)):
        wire.put(part[1:], after=part[0] ** 3 / 50_000)
    check(wire.read(learning_period=1_000_000, capacity=8))


def dnp3(content):
    """Each part says who sends it and how, then gives a frame's user data. CRCs are made right."""
    wire = Wire()
    talks = [Talk(wire, host, tcp=tcp) for host in (MASTER, STRANGER) for tcp in (True, False)]
    for part in content.split(BREAK):
        how, pause, address, shift = part[:4].ljust(4, b"\0")
        talk, side = talks[how & 3], how >> 2 & 1
        ends = (1, address * 257) if side else (address * 257, 1)
        talk.sent[side] = (talk.sent[side] + (shift - 128 if how & 8 else 0)) % 2**32
        wire.wait(pause**3 / 50_000)
        talk.send(side, link_frame(0x44 if side else 0xC4, *ends, part[4:254]), mac=STRANGE_MAC if how & 16 else None)
    check(wire.read(learning_period=1_000_000, capacity=8))


def mqtt(content):
    topic, _, payload = content.partition(BREAK)
    with suppress(ValueError, RecursionError):  # what the endpoint logs and ignores
        if kind := messages.TYPES.get(Topic.parse(topic.decode()).kind):
            msgspec.json.encode(msgspec.json.decode(payload, type=kind))
    for packed in (payload, zstandard.compress(payload)):
        with suppress(deltas.BadDeltaError):
            assert np.isfinite(deltas.unpack(packed, Path(SCRATCH.name, "delta"), WEIGHTS)["w"]).all()


def bundles(content):
    """As a whole file, and as the manifest of a sound one."""
    around = msgspec.structs.replace(small_bundle(), manifest_bytes=content)
    for file in (content, around.to_bytes()):
        with suppress(UserError):
            Bundle.from_bytes(file).to_bytes()


def small_bundle():
    return Bundle.build(Manifest(task="flow", schema_version=1, inputs=["a"], classes=["b"]), {GRAPH: b"graph"})


def seeds(target):
    plain = [frame for _, frame in ordinary()]
    manifest = messages.Manifest.of(b"content")
    sent = {
        "want": messages.Want(manifest.digest, [0]),
        "offer": messages.Offer("flow", 1, manifest.digest, 5, manifest),
        "health": messages.Health(True, "1", {"flow": "shipped"}),
        "release": messages.Release(1, manifest),
        "round": messages.SignedCall("{}", b"signature"),
    }
    fragments = [b"\1\x3c\1\6", b"\3" + relay(1), b"\4" + relay(1), b"\2\x32\1\7\1" + bytes(6), b"\x15", b"\x0d"]
    exchanges = [b"\0\1\1\0\xc0\xc0" + fragment + BREAK + b"\4\1\1\0\xc0\xc0\x81\0\0" for fragment in fragments]
    delta = zstandard.decompress(deltas.pack(WEIGHTS))
    return {
        files: [pcap(ordinary()), pcapng(ordinary()), pcapng(ordinary(), ">")],
        packets: [BREAK.join(b"\5" + wrap(f) for f in plain) for kind, wrap in WRAPPINGS.values() if kind == 1],
        dnp3: [*exchanges, BREAK.join(exchanges)],
        mqtt: [f"dnpwatch/1/from/a/{k}".encode() + BREAK + msgspec.json.encode(m) for k, m in sent.items()]
        + [BREAK + delta],
        bundles: [small_bundle().to_bytes(), small_bundle().manifest_bytes],
    }[target]


def main():
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    target = {function.__name__: function for function in (files, packets, dnp3, mqtt, bundles)}[sys.argv.pop(1)]
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup([*sys.argv, f"-artifact_prefix={corpus}/", "-timeout=20", "-seed=1"], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
