"""Compiles the per-packet modules with mypyc. An editable install stays interpreted, so that edits take effect."""

import sys
from pathlib import Path

from setuptools import Extension, setup

COMPILED = (
    "agent/bounded.py",
    "agent/counters.py",
    "agent/pipeline.py",
    "agent/capture/blocks.py",
    "agent/capture/formats.py",
    "agent/capture/history.py",
    "agent/net/*.py",
    "agent/dnp3/*.py",
    "agent/flows/*.py",
    "agent/detect/access.py",
    "agent/detect/alerts.py",
    "agent/detect/baseline.py",
    "agent/detect/conversations.py",
    "agent/detect/detectors.py",
    "agent/detect/profile.py",
    "agent/detect/silence.py",
    "agent/detect/watch.py",
    "agent/rules/matcher.py",
)


def extensions() -> list[Extension]:
    if not {"bdist_wheel", "build_ext"} & set(sys.argv):
        return []
    from mypyc.build import mypycify

    paths = [str(path) for pattern in COMPILED for path in sorted(Path().glob(pattern)) if path.name != "__init__.py"]
    options = ["--config-file=", "--strict", "--ignore-missing-imports", "--follow-imports=silent"]
    modules = mypycify([*options, *paths], opt_level="2", debug_level="0", group_name="agent.compiled")
    for module in modules:
        # The field readers must be inlined, and their error paths make them look too long for that.
        module.extra_compile_args = [*module.extra_compile_args, "-fno-semantic-interposition", "-finline-limit=160"]
    return modules


setup(ext_modules=extensions())
