"""Which package may import which."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKET_PATH = ("agent.net", "agent.dnp3", "agent.flows")
BEYOND_THE_PIPELINE = ("agent.store", "agent.outputs", "agent.console", "agent.daemon", "agent.mqtt", "numpy")
FORBIDDEN = {
    "agent": ("trainer", "exporter", "torch", "transformers", "optimum", "scapy", "onnx", "matplotlib", "pickle"),
    "exporter": ("trainer", "pickle"),
    "trainer": ("optimum", "pickle"),
    "agent.net": ("agent.dnp3", "agent.flows"),
    "agent.dnp3": ("agent.flows",),
    "agent.store": ("agent.console", "agent.daemon", "agent.cli", "agent.gateway"),
    "agent.console": ("agent.daemon", "agent.cli"),
}


def within(module, package):
    return module == package or module.startswith(f"{package}.")


@cache
def imports():
    """Each module of the three packages, and every name that it imports, at its top or in a function."""
    found = {}
    for path in (path for package in ("agent", "exporter", "trainer") for path in (ROOT / package).rglob("*.py")):
        names = found[".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                for name in (f"{node.module}.{alias.name}" for alias in node.names):
                    is_module = (ROOT / name.replace(".", "/")).with_suffix(".py").exists()
                    names.add(name if is_module else node.module)
    return found


def offences(package, forbidden):
    modules = [module for module in imports() if within(module, package)]
    assert modules
    return [(m, name) for m in modules for name in imports()[m] if any(within(name, other) for other in forbidden)]


@pytest.mark.parametrize("package", FORBIDDEN)
def test_a_package_imports_nothing_that_it_may_not(package):
    assert offences(package, FORBIDDEN[package]) == []


@pytest.mark.parametrize("package", PACKET_PATH)
def test_the_packet_path_knows_nothing_of_what_comes_after_it(package):
    assert offences(package, ("agent.detect", "agent.capture", *BEYOND_THE_PIPELINE)) == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: (names & imports().keys()) - {module} for module, names in imports().items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)
