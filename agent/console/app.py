"""The web application: the gate, then the routes of every module in `sections`."""

import importlib
import pkgutil

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from agent.console import login, sections
from agent.console.gate import Gate
from agent.console.refusals import refusal
from agent.console.rendering import STATIC, reply
from agent.errors import UserError
from agent.gateway import Gateway


def create_app(gateway: Gateway) -> FastAPI:
    names = [module.name for module in pkgutil.iter_modules(sections.__path__)]
    modules = [importlib.import_module(f"{sections.__name__}.{name}") for name in names]
    entries = [entry for module in modules for entry in getattr(module, "ENTRIES", ())]

    app = FastAPI(openapi_url=None)
    app.state.gateway = gateway
    app.state.doorkeeper = login.Doorkeeper(gateway)
    app.state.entries = sorted(entries, key=lambda entry: entry.order)
    app.add_middleware(Gate, gateway=gateway)
    for kind in HTTPException, RequestValidationError, UserError, Exception:
        app.add_exception_handler(kind, refusal)
    app.add_api_route("/healthz", _liveness)
    app.mount("/static", StaticFiles(directory=STATIC))
    for module in login, *modules:
        app.include_router(module.router)
    return app


async def _liveness() -> Response:
    return reply({"alive": True})
