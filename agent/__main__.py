"""Runs the `dnpwatch` command as `python -m agent`."""

from agent.cli import main

if __name__ == "__main__":
    main(prog_name="dnpwatch")
