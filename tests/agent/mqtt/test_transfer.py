import random

import msgspec
import pytest

from agent.mqtt.messages import CHUNK_BYTES, MAX_WANTED, Manifest, Want
from agent.mqtt.transfer import MIN_PATIENCE, Download, read_chunks
from agent.times import SECOND

CONTENT = random.Random(0).randbytes(11 * CHUNK_BYTES + 5)
MANIFEST = Manifest.of(CONTENT)


def chunk(index):
    return CONTENT[index * CHUNK_BYTES : (index + 1) * CHUNK_BYTES]


def test_a_file_arrives_whole_through_loss_damage_repeats_and_restarts(tmp_path):
    (tmp_path / MANIFEST.digest).write_bytes(CONTENT)
    (tmp_path / "in").write_bytes(b"an earlier and longer file" * len(CONTENT[::20]))
    chance, download = random.Random(1), Download(tmp_path / "in", MANIFEST)
    while download.missing:
        for index, data in reversed(list(read_chunks(tmp_path, download.want(0)))):
            for copy in chance.choice([[], [data], [data, data], [data[1:]], [data[::-1]]]):
                download.accept(index, copy, 0)
        if chance.random() < 0.3:
            before, download = download.missing, Download(tmp_path / "in", MANIFEST)
            assert download.missing == before
    assert download.path.read_bytes() == CONTENT


def test_requests_grow_on_a_good_link_and_shrink_on_a_silent_one(tmp_path):
    download = Download(tmp_path / "in", MANIFEST)
    for _ in range(2):
        for index in download.want(0).chunks:
            download.accept(index, chunk(index), 0)
    assert download.want(0).chunks == [3, 4, 5, 6]
    download.expire(MIN_PATIENCE - 1)
    assert download.asked
    download.expire(MIN_PATIENCE)
    assert not download.asked
    assert download.want(MIN_PATIENCE).chunks == [3]


def test_a_slow_link_is_asked_for_little_and_not_twice(tmp_path):
    download = Download(tmp_path / "in", MANIFEST)
    download.want(0)
    download.accept(0, chunk(0), 20 * SECOND)
    download.want(20 * SECOND)
    download.expire(45 * SECOND)
    assert download.asked == {1}


def test_a_request_for_what_is_not_there_gets_nothing(tmp_path):
    assert not list(read_chunks(tmp_path, Want(MANIFEST.digest, [0])))
    (tmp_path / MANIFEST.digest).write_bytes(CONTENT)
    assert not list(read_chunks(tmp_path, Want(MANIFEST.digest, [12, 2**53])))


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (Manifest, {"size": CHUNK_BYTES + 1, "chunks": ["0" * 64]}),
        (Manifest, {"size": 2**30 + 1, "chunks": ["0" * 64] * 4097}),
        (Want, {"digest": "../signing.key", "chunks": [0]}),
        (Want, {"digest": "0" * 64, "chunks": [-1]}),
        (Want, {"digest": "0" * 64, "chunks": [0] * (MAX_WANTED + 1)}),
    ],
)
def test_messages_past_their_limits_do_not_decode(kind, fields):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(fields, kind)
