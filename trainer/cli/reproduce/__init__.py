"""`dnpwatch-train reproduce`."""

from agent.cli.group import PackageGroup

command = PackageGroup(__name__, help="Repeat a paper's experiment and print its tables beside ours.")
