"""Times `dnpwatch policy --json` on each file, with the peak memory of its two processes together.

python benchmarks/policy_command.py DOCUMENT...
"""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import psutil

SAMPLE_SECONDS = 0.05


def run(document: Path) -> tuple[float, float, int, int]:
    """Wall and CPU seconds, bytes (the sum of each process's highest RSS), and sentences."""
    peaks: dict[int, int] = {}
    start, before = time.perf_counter(), psutil.Process().cpu_times()
    with tempfile.TemporaryFile() as output:
        command = psutil.Popen([sys.executable, "-m", "agent", "policy", "--json", document], stdout=output)
        while command.poll() is None:
            with contextlib.suppress(psutil.Error, OSError, IndexError):
                for process in [command, *command.children()]:
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peaks[process.pid] = int(status.partition("VmHWM:")[2].split()[0]) << 10
            with contextlib.suppress(psutil.TimeoutExpired):
                command.wait(SAMPLE_SECONDS)
        wall, after = time.perf_counter() - start, psutil.Process().cpu_times()
        if command.returncode:
            raise subprocess.CalledProcessError(command.returncode, command.args)
        output.seek(0)
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        return wall, cpu, sum(peaks.values()), len(output.readlines())


@click.command()
@click.argument("documents", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--runs", default=3)
def main(documents: tuple[Path, ...], runs: int) -> None:
    for document in documents:
        wall, cpu, peak, sentences = map(statistics.median, zip(*(run(document) for _ in range(runs)), strict=True))
        click.echo(
            f"{document.name}: {sentences:.0f} sentences, {wall:.2f} s ({cpu:.2f} s CPU), {peak / 2**20:.0f} MiB"
        )


if __name__ == "__main__":
    main()
