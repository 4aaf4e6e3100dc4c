"""The `dnpwatch-train` command."""

import sys
from importlib.util import find_spec

from agent.cli.group import PackageGroup

group = PackageGroup(__name__, help="Train, federate and export dnpwatch's models.")


def main() -> None:
    if not find_spec("torch"):
        sys.exit('Error: the training tools are not installed. In the checkout, run `pip install ".[train]"`.')
    group()
