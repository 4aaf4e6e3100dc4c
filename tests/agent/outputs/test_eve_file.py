import resource

import pytest

from agent.outputs.eve_file import EveFile


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log" / "eve.json"


def test_it_rotates_itself_and_keeps_the_newest_files(path):
    file = EveFile(path, max_bytes=4, keep=2)
    for number in range(7):
        file.append(b"%d\n" % number)
    kept = {each.name: each.read_text() for each in path.parent.iterdir()}
    assert kept == {"eve.json": "6\n", "eve.json.1": "4\n5\n", "eve.json.2": "2\n3\n"}


@pytest.mark.parametrize(
    "rotate", [lambda path: path.rename(f"{path}.old"), lambda path: path.unlink(), lambda path: path.write_text("")]
)
def test_it_follows_another_programs_rotation(path, rotate):
    file = EveFile(path, 1000, 1)
    file.append(b"before\n")
    rotate(path)
    file.append(b"after\n")
    assert path.read_text() == "after\n"


def test_a_line_torn_by_a_power_cut_does_not_spoil_the_next(path):
    path.parent.mkdir()
    path.write_text('{"cut')
    EveFile(path, 1000, 1).append(b"{}\n")
    assert path.read_text() == '{"cut\n{}\n'


def test_a_write_that_runs_out_of_room_leaves_no_half_line(path):
    file = EveFile(path, 1000, 1)
    file.append(b"whole\n")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            file.append(b"much too long\n")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "whole\n"
