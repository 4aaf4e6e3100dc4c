"""The names and order of a window's features, and the classes that a model may give it."""

from typing import Final

# Rises whenever a feature is added, removed, moved or redefined. A bundle names the version it was trained on.
SCHEMA_VERSION: Final = 1

_LAYERS: Final = ("DL", "TR", "APP")
_SIDES: Final = ("fwd", "bwd")
_GAP_STATISTICS: Final = ("MEAN", "STD", "MAX", "MIN")

# The 100 columns of the ITHACA data set, in its order.
COLUMNS: Final = (
    *("flow ID", "source IP", "destination IP", "source port", "destination port", "protocol", "date"),
    *("duration", "TotalFwdPkts", "TotalBwdPkts"),
    *(f"TotLen{side}{layer}" for side in _SIDES for layer in _LAYERS),
    *(f"{layer}{side}PktLen{name}" for side in _SIDES for layer in _LAYERS for name in ("MAX", "MIN", "MEAN", "STD")),
    *(f"{layer}flowBytes/sec" for layer in _LAYERS),
    "FlowPkts/sec",
    *(f"FlowIAT_{name}" for name in _GAP_STATISTICS),
    *("TotalFwdIAT", *(f"fwdIAT_{name}" for name in _GAP_STATISTICS)),
    *("TotalBwdIAT", *(f"bwdIAT_{name}" for name in _GAP_STATISTICS)),
    *(f"{layer}{side}HdrLen" for side in _SIDES for layer in _LAYERS),
    *("fwdPkts/sec", "bwdPkts/sec"),
    *(f"{layer}pktLen{name}" for layer in _LAYERS for name in ("MEAN", "MIN", "MAX", "STD", "VAR")),
    *(f"{state}{name}" for state in ("Active", "Idle") for name in _GAP_STATISTICS),
    *("frameSrc", "frameDst", "TotPktsInFlow", "firstPacketDIR"),
    *("mostCommonREQ_FUNC_CODE", "mostCommonRESP_FUNC_CODE"),
    *("corruptConfigFragments", "deviceTroubleFragments", "deviceRestartFragments"),
    *("pktsFromMASTER", "pktsFromSLAVE"),
)

# These name a flow and are never model inputs.
IDENTIFIERS: Final = (*COLUMNS[:7], "frameSrc", "frameDst")

# As a feature, `firstPacketDIR` is 1 for MASTER and 0 for OUTSTATION.
PAPER_FEATURES: Final = tuple(name for name in COLUMNS if name not in IDENTIFIERS)

# Counts over the window, of reassembled messages and frames rather than packets. `docs/features.md` defines each.
EVIDENCE_FEATURES: Final = (
    *("confirms", "reads", "writes", "selects", "operates", "direct_operates", "freezes"),
    *("cold_restarts", "warm_restarts", "initialize_data", "start_application", "stop_application"),
    *("enable_unsolicited", "disable_unsolicited_in_start_up", "disable_unsolicited_outside_start_up"),
    *("time_requests", "file_requests", "configuration_requests", "authentication_messages", "unknown_functions"),
    *("responses", "unsolicited_responses", "start_up_requests", "broadcasts"),
    *("iin_restart", "iin_trouble", "iin_corrupt_configuration", "iin_overflow", "iin_request_errors"),
    *("link_only_frames", "addresses_probed", "address_sweeps", "function_sweeps", "point_sweeps"),
    *("bad_crcs", "malformed_messages", "sequence_faults", "repeated_messages", "retransmissions"),
    *("mac_changes", "replays"),
)

FEATURES: Final = PAPER_FEATURES + EVIDENCE_FEATURES

NORMAL: Final = "NORMAL"
OTHER_ATTACK: Final = "OTHER_ATTACK"

# A verdict may name one of these attacks only where this evidence feature is above zero.
REQUIRED_EVIDENCE: Final = {
    "COLD_RESTART": "cold_restarts",
    "WARM_RESTART": "warm_restarts",
    "DISABLE_UNSOLICITED": "disable_unsolicited_outside_start_up",
    "INIT_DATA": "initialize_data",
    "STOP_APP": "stop_application",
    "DNP3_ENUMERATE": "address_sweeps",
    "DNP3_INFO": "address_sweeps",
    "REPLAY": "replays",
}

CLASSES: Final = (NORMAL, *REQUIRED_EVIDENCE, OTHER_ATTACK)
