"""The `dnpwatch` command."""

import os

import click

from agent.cli.group import PackageGroup


@click.group(cls=PackageGroup, package=__name__)
@click.version_option(package_name="dnpwatch")
def main() -> None:
    """A passive DNP3 intrusion detector."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads spin, on a box with two cores
