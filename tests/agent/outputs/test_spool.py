from contextlib import closing

from agent.outputs.spool import Spool


def test_the_oldest_messages_give_way_and_are_counted(tmp_path):
    with closing(Spool(tmp_path / "queue.db", 100_000)) as spool:
        for number in range(400):
            spool.put(b"%01000d" % number)
        assert [int(message) for message in spool.peek(400)] == list(range(spool.dropped, 400))
        assert len(spool) == 400 - spool.dropped < 100
    assert (tmp_path / "queue.db").stat().st_size < 110_000


def test_a_message_stays_until_it_is_confirmed(tmp_path):
    with closing(Spool(tmp_path / "queue.db", 100_000)) as spool:
        spool.put(b"one")
        assert spool.peek(9) == spool.peek(9) == [b"one"]
        spool.put(b"two")
        spool.confirm()
        assert spool.peek(9) == [b"two"]


def test_messages_still_pass_while_the_disk_refuses_them(tmp_path):
    with closing(Spool(tmp_path / "missing" / "queue.db", 100_000)) as spool:
        spool.put(b"one")
        assert spool.fault
        assert spool.peek(9) == [b"one"]
        spool.confirm()
        assert len(spool) == 0


def test_a_damaged_queue_is_set_aside(tmp_path):
    (tmp_path / "queue.db").write_bytes(b"garbage" * 1000)
    with closing(Spool(tmp_path / "queue.db", 100_000)) as spool:
        spool.put(b"one")
        spool.put(b"two")
        assert sorted(spool.peek(9)) == [b"one", b"two"]
    assert [path.read_bytes() for path in tmp_path.glob("*.damaged-*")] == [b"garbage" * 1000]
