import json
import signal
import subprocess
import sys

from click.testing import CliRunner

from agent import samples
from agent.cli import main
from agent.policy.document import MAX_FILE_BYTES


def policy(*arguments):
    return CliRunner().invoke(main, ["policy", *map(str, arguments)])


def test_json_has_every_sentence_and_a_bad_file_does_not_stop_the_others(tmp_path):
    (tmp_path / "bad.pdf").write_bytes(b"%PDF-")
    result = policy(tmp_path / "bad.pdf", samples.DEMO_POLICY, "--json")
    records = {record["text"]: record for record in map(json.loads, result.stdout.splitlines())}
    rule = records["Only the control centre may operate breakers."]
    assert (rule["is_policy"], rule["heading"], rule["probability"] > 0.5) == (True, "2 Operating the plant", True)
    assert not records["The gates are inspected monthly."]["is_policy"]
    assert result.exit_code == 1
    assert "bad.pdf: the PDF is damaged" in result.stderr


def test_the_readable_list_has_the_statements_alone_under_their_headings():
    result = policy(samples.DEMO_POLICY)
    assert result.exit_code == 0
    assert "Operating the plant\n" in result.stdout
    assert "%  Only the control centre may operate breakers.\n" in result.stdout
    assert "reviewed once a year" not in result.stdout


def test_an_oversized_file_is_refused(tmp_path):
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert "too large" in policy(tmp_path / "big.txt").stderr


def reader_with(limit):
    """The child on a file that takes several seconds and 100 MiB to parse, with one of its limits lowered."""
    program = (
        f"from agent.policy import child; child.{limit}; "
        "print(child._answer(child.Job(None, ('a.md', b'* *a* [b](c)\\n' * 200_000))))"
    )
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_the_reader_is_stopped_at_its_limits():
    assert reader_with("MAX_PARSE_SECONDS = 1").returncode == -signal.SIGALRM
    assert "too much memory" in reader_with("MAX_PARSE_BYTES = 50 << 20").stdout
