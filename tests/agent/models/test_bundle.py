import contextlib
import io
import subprocess
import sys
import zipfile

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.errors import UserError
from agent.models import bundle as bundles
from agent.models.bundle import GRAPH, Bundle, Manifest
from agent.models.signing import is_signed_by, read_private_key, read_public_key, sign, write_key_pair

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
SMALL = sign(Bundle.build(Manifest(task="flow", schema_version=1, inputs=["a"], classes=["b"]), {GRAPH: b"graph"}), KEY)


def repacked(changes, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(io.BytesIO(SMALL.to_bytes())) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        for name, member in members.items():
            if member is not None:
                archive.writestr(name, member)
    return content.getvalue()


def test_a_bundle_and_its_signature_survive_a_file(tmp_path):
    SMALL.write(tmp_path / "small.bundle")
    read = Bundle.read(tmp_path / "small.bundle")
    assert read == SMALL
    assert is_signed_by(read, KEY.public_key())
    assert not is_signed_by(read, Ed25519PrivateKey.generate().public_key())


def test_an_edited_manifest_loses_its_signature():
    edited = SMALL.manifest_bytes.replace(b'"version": 1', b'"version": 9')
    read = Bundle.from_bytes(repacked({"manifest.json": edited}))
    assert read.manifest.version == 9
    assert not is_signed_by(read, KEY.public_key())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no model bundle"),
        (SMALL.to_bytes()[:-30], "no model bundle"),
        (repacked({}, zipfile.ZIP_DEFLATED), "no model bundle"),
        (repacked({GRAPH: b"other"}), "do not match"),
        (repacked({GRAPH: None}), "do not match"),
        (repacked({"extra": b"unhashed"}), "do not match"),
        (repacked({"manifest.json": None}), "manifest is missing"),
        (repacked({"manifest.json": b'{"x":' + b"[" * 100_000}), "manifest is missing"),
        (repacked({"manifest.json": b'{"format_version": 2, "task": 7}'}), "Upgrade dnpwatch"),
        (repacked({str(number): b"" for number in range(100)}), "over 16 files"),
    ],
    ids=range(10),
)
def test_a_bad_bundle_is_refused_with_its_cause(content, cause):
    with pytest.raises(UserError, match=cause):
        Bundle.from_bytes(content)


def test_an_oversize_file_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "MAX_BYTES", 100)
    SMALL.write(tmp_path / "large.bundle")
    with pytest.raises(UserError, match=r"large\.bundle: the bundle is over"):
        Bundle.read(tmp_path / "large.bundle")


@settings(max_examples=300)
@given(st.dictionaries(st.integers(0, len(SMALL.to_bytes()) - 1), st.integers(0, 255), max_size=3))
def test_no_damage_crashes_the_reader_or_passes_for_signed(damage):
    content = bytearray(SMALL.to_bytes())
    for position, value in damage.items():
        content[position] = value
    with contextlib.suppress(UserError):
        read = Bundle.from_bytes(bytes(content))
        assert read == SMALL or not is_signed_by(read, KEY.public_key())


def test_key_files_are_private_and_not_mistaken_for_each_other(tmp_path):
    private, public = tmp_path / "site.key", tmp_path / "site.pub"
    write_key_pair(private, public)
    assert private.stat().st_mode & 0o077 == 0
    assert is_signed_by(sign(SMALL, read_private_key(private)), read_public_key(public))
    with pytest.raises(UserError, match="private key"):
        read_private_key(public)
    with pytest.raises(UserError, match="public key"):
        read_public_key(private)


def test_scoring_loads_nothing_heavy_and_leaves_no_telemetry_behind(tmp_path):
    script = "import sys, agent.detect.model as m; m.FlowModel.shipped(); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], env={"HOME": tmp_path}, capture_output=True, check=True)
    assert not {b"cryptography", b"safetensors", b"sqlite3", b"torch"} & set(result.stdout.split())
    assert not list(tmp_path.iterdir())  # ONNX Runtime would keep a device identifier there
