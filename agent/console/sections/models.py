"""The installed models: where each came from, how one in shadow differs, promotion and rollback."""

from typing import Annotated, Final

from fastapi import APIRouter, Response

from agent.console.navigation import Entry
from agent.console.rendering import reply
from agent.console.visits import Administering, Reading, Visit, needs
from agent.learning.choices import PLAIN_NAMES
from agent.models.bundle import Task
from agent.store.tokens import Permission

MAX_BUNDLE: Final = 64 << 20  # bytes, held in memory; the policy model takes 24 MB

ENTRIES: Final = [Entry(order=100, group="Gateway", title="Models", path="/models", icon="model", key="m")]
router = APIRouter()


@router.get("/models")
def models_page(visit: Reading) -> Response:
    return visit.page("models.html", entries=visit.gateway.models.entries(), plain=PLAIN_NAMES)


@router.get("/api/v1/models")
def list_models(visit: Reading) -> Response:
    return reply({"items": visit.gateway.models.entries()})


@router.post("/api/v1/bundles")
def offer(visit: Annotated[Visit, needs(Permission.BUNDLES, MAX_BUNDLE)]) -> Response:
    return reply(visit.gateway.models.offer(visit.body, visit.who), 201)


@router.post("/api/v1/models/{model_id}/promote")
def promote(visit: Administering, model_id: str) -> Response:
    return reply(visit.gateway.models.promote(model_id, visit.who))


@router.delete("/api/v1/models/{model_id}")
def discard(visit: Administering, model_id: str) -> Response:
    return reply(visit.gateway.models.discard(model_id, visit.who))


@router.post("/api/v1/models/{task}/rollback")
def rollback(visit: Administering, task: Task) -> Response:
    return reply(visit.gateway.models.rollback(task, visit.who))
