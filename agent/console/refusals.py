"""An error as its reader needs it: JSON for a program, a page for a person."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from agent.console.rendering import html, reply
from agent.errors import UserError
from agent.store import StoreDamagedError, StoreUnavailableError


def is_for_program(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/metrics", "/healthz")))


def refusal(request: Request, error: Exception) -> Response:
    status, message, headers = _explain(error)
    if is_for_program(request):
        response = reply({"error": message}, status)
    else:
        response = html("refusal.html", status, title=HTTPStatus(status).phrase.capitalize(), message=message)
    response.headers.update(headers or {})
    return response


def _explain(error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    match error:
        case HTTPException(status_code=404, detail="Not Found"):
            return 404, "There is nothing at this address.", None
        case HTTPException():
            return error.status_code, error.detail, error.headers
        case RequestValidationError():
            first = error.errors()[0]
            return 400, f"{first['loc'][-1]}: {first['msg']}.", None
        case StoreUnavailableError() | StoreDamagedError():
            return 503, str(error), None
        case UserError():
            return 400, str(error), None
    return 500, "The console met a fault of its own. The gateway's journal has the details.", None
