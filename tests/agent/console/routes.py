"""Every route of the console, found by looking, so that a new one is covered without being listed."""

import importlib
import pkgutil
import re

from agent.console import login, sections


def every_route():
    """Pairs of method and path template."""
    names = [module.name for module in pkgutil.iter_modules(sections.__path__)]
    modules = [login, *(importlib.import_module(f"{sections.__name__}.{name}") for name in names)]
    return [(method, route.path) for module in modules for route in module.router.routes for method in route.methods]


def filled(path):
    return re.sub(r"\{\w+\}", "1", path.replace("{task}", "flow"))
