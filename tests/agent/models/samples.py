"""Windows and bundles for tests, all derived from what ships."""

import msgspec
import numpy as np

from agent.events import Flow, Window
from agent.flows.schema import FEATURES, REQUIRED_EVIDENCE
from agent.models.bundle import Bundle
from agent.models.reference import reference_windows

ATTACK_EVIDENCE = sorted({FEATURES.index(name) for name in REQUIRED_EVIDENCE.values()})


def ordinary_rows():
    features, labels = reference_windows()
    return features[(labels == 0) & ~features[:, ATTACK_EVIDENCE].any(axis=1)]


def window(**counts):
    features = ordinary_rows()[0].astype(np.float64)
    for name, count in counts.items():
        features[FEATURES.index(name)] = count
    flow = Flow(1, "TCP", "192.0.2.1", 40000, "192.0.2.3", 20000)
    ends = {"master": flow.src_ip, "outstation": flow.dest_ip, "frame_src": 1, "frame_dst": 4, "address": 4}
    return Window(flow=flow, start=10**15, end=10**15 + 1, features=features.tolist(), **ends)


def altered(bundle=None, files=(), **changes):
    bundle = bundle or Bundle.shipped("flow")
    return Bundle.build(msgspec.structs.replace(bundle.manifest, **changes), {**bundle.files, **dict(files)})


def blind_to_cold_restarts(**changes):
    inputs = ["freezes" if name == "cold_restarts" else name for name in FEATURES]
    return altered(inputs=inputs, **changes)
