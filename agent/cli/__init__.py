"""The `dnpwatch` command."""

import click

from agent.cli.group import PackageGroup

main = click.version_option(package_name="dnpwatch")(PackageGroup(__name__, "A passive DNP3 intrusion detector."))
