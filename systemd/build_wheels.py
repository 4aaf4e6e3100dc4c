#!/usr/bin/env python3
"""Builds the folder from which a gateway with no network is installed or upgraded.

Run it on a machine with a package index and a C compiler, and with the gateway's architecture and version of Python.
The folder holds the wheels, the installer and the unit, a CycloneDX bill of materials, and checksums of them all.
"""

import argparse
import email
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from email.message import Message
from pathlib import Path
from typing import Any
from urllib.parse import quote

HERE = Path(__file__).resolve().parent
PRODUCT = "dnpwatch"
NOT_SOURCE = shutil.ignore_patterns(".*", "build", "dist", "venv", "*.egg-info", "*.so", "__pycache__")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def metadata(wheel: Path) -> Message:
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        return email.message_from_string(archive.read(name).decode())


def licences(facts: Message) -> list[dict[str, Any]]:
    if expression := facts["License-Expression"]:
        return [{"expression": expression}]
    classified = [line.rpartition(" :: ")[2] for line in facts.get_all("Classifier", []) if line.startswith("License")]
    return [{"license": {"name": name}} for name in classified or facts.get("License", "").strip().splitlines()[:1]]


def component(wheel: Path) -> dict[str, Any]:
    facts = metadata(wheel)
    name = re.sub(r"[-_.]+", "-", facts["Name"]).lower()
    return {
        "type": "application" if name == PRODUCT else "library",
        "name": name,
        "version": facts["Version"],
        "purl": f"pkg:pypi/{name}@{quote(facts['Version'])}",
        "hashes": [{"alg": "SHA-256", "content": sha256(wheel)}],
        "licenses": licences(facts),
    }


def describe(folder: Path) -> None:
    """Writes the pinned requirements, the bill of materials and the checksums of a folder that holds `wheels/`."""
    components = [component(wheel) for wheel in sorted(folder.glob("wheels/*.whl"))]
    pins = [f"{each['name']}=={each['version']} --hash=sha256:{each['hashes'][0]['content']}\n" for each in components]
    (folder / "requirements.txt").write_text("".join(pins))
    (product,) = (each for each in components if each["name"] == PRODUCT)
    components.remove(product)
    del product["purl"]  # it is built here, and a package of that name on PyPI would be a stranger's
    bill = {"bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1, "metadata": {"component": product}}
    (folder / "sbom.cdx.json").write_text(json.dumps(bill | {"components": components}, indent=2) + "\n")
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    (folder / "SHA256SUMS").write_text("".join(f"{sha256(path)}  {path.relative_to(folder)}\n" for path in files))


def pip(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "pip", *arguments]).returncode:
        sys.exit("The build failed. It needs a package index, a C compiler and Python's headers (python3-dev).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument("--wheel", type=Path, help="a dnpwatch wheel that is built already, instead of this checkout")
    arguments = parser.parse_args()
    folder: Path = arguments.folder
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        sys.exit(f"{folder} is not an empty folder. Name a new one, so that no older wheel is mixed in.")
    with tempfile.TemporaryDirectory() as scratch:
        # A copy, because setuptools builds in place and would pack what an earlier build left there.
        source = arguments.wheel or shutil.copytree(HERE.parent, Path(scratch, PRODUCT), ignore=NOT_SOURCE)
        built = Path(scratch, "built")
        pip("wheel", "--no-deps", "--wheel-dir", built, source)
        # For the first release of this minor version, since the gateway's Python may be older than this one.
        python = f"--python-version={sys.version_info.major}.{sys.version_info.minor}.0"
        # pip goes along, so that the gateway needs nothing but Python itself.
        pip("download", python, "--only-binary=:all:", "--dest", folder / "wheels", *built.iterdir(), "pip")
    for name in ("install.sh", "dnpwatch.service"):
        shutil.copy(HERE / name, folder)
    describe(folder)
    print(f"Copy {folder} to the gateway, and run install.sh in it. SHA256SUMS has the SHA-256")
    print(sha256(folder / "SHA256SUMS"))


if __name__ == "__main__":
    main()
