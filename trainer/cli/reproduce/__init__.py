"""`dnpwatch-train reproduce`."""

from agent.cli.group import PackageGroup

command = PackageGroup(__name__, "Repeat a paper's experiment and print its tables beside ours.")
