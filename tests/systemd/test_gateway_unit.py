import json
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "systemd"

needs_analyze = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


@needs_analyze
def test_the_unit_is_valid(tmp_path):
    unit = tmp_path / "dnpwatch.service"
    text = (FOLDER / unit.name).read_text()
    unit.write_text(text.replace("/opt/dnpwatch/current/bin/dnpwatch", sys.executable))  # it must exist
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@needs_analyze
def test_the_units_exposure_is_at_most_two():
    line = ["systemd-analyze", "security", "--offline=true", "--threshold=20", FOLDER / "dnpwatch.service"]
    result = subprocess.run(line, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_a_wheel_folder_lists_its_parts_and_shows_any_change(tmp_path):
    (tmp_path / "wheels").mkdir()
    for name, licence in (("dnpwatch", ""), ("Paho_MQTT", "License-Expression: EPL-2.0\n")):
        with zipfile.ZipFile(tmp_path / f"wheels/{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}-1.0.dist-info/METADATA", f"Name: {name}\nVersion: 1.0\n{licence}")
    runpy.run_path(FOLDER / "build_wheels.py")["describe"](tmp_path)

    bill = json.loads((tmp_path / "sbom.cdx.json").read_text())
    (library,) = bill["components"]
    assert bill["metadata"]["component"]["name"] == "dnpwatch"
    assert (library["purl"], library["licenses"]) == ("pkg:pypi/paho-mqtt@1.0", [{"expression": "EPL-2.0"}])
    assert (
        f"paho-mqtt==1.0 --hash=sha256:{library['hashes'][0]['content']}" in (tmp_path / "requirements.txt").read_text()
    )
    check = ["sha256sum", "--check", "--status", "SHA256SUMS"]
    assert subprocess.run(check, cwd=tmp_path).returncode == 0
    Path(wheel.filename).write_bytes(b"other")
    assert subprocess.run(check, cwd=tmp_path).returncode == 1
