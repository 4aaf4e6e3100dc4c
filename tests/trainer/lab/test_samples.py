import gzip

from agent import samples
from trainer.lab.samples import build


def test_the_shipped_samples_are_what_the_documented_command_builds(tmp_path):
    build(tmp_path)
    for path in samples.SAMPLE, samples.DEMO:
        assert gzip.decompress((tmp_path / path.name).read_bytes()) == gzip.decompress(path.read_bytes())
    assert (tmp_path / samples.DEMO_INVENTORY.name).read_text() == samples.DEMO_INVENTORY.read_text()
