"""Captures of a simulated plant, for a first try. `python -m trainer.lab.samples` rebuilds them."""

from pathlib import Path
from typing import Final

FOLDER: Final = Path(__file__).parent
SAMPLE: Final = FOLDER / "sample.pcap.gz"  # ten minutes, with a few attacks
DEMO: Final = FOLDER / "demo.pcap.gz"  # four hours: a clean first hour, then attacks and odd habits
DEMO_INVENTORY: Final = FOLDER / "inventory.csv"  # the hosts of both
DEMO_POLICY: Final = FOLDER / "access-policy.md"  # which the engineering workstation breaks
