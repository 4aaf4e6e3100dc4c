"""The coverage report, as a printable page, CSV and JSON."""

from typing import Final

from fastapi import APIRouter, Response
from msgspec import Struct

from agent.console.navigation import Entry
from agent.console.rendering import csv_download, reply
from agent.console.visits import Reading, Visit
from agent.policy import coverage

ENTRIES: Final = [Entry(order=72, group="Policy", title="Coverage", path="/coverage", icon="report", key="v")]
router = APIRouter()


class Period(Struct, forbid_unknown_fields=True):
    since: str | None = None
    until: str | None = None


@router.get("/coverage")
def coverage_page(visit: Reading) -> Response:
    return visit.page("coverage.html", report=_report(visit))


@router.get("/api/v1/coverage")
def get_coverage(visit: Reading) -> Response:
    return reply(_report(visit))


@router.get("/api/v1/coverage.csv")
def export_coverage(visit: Reading) -> Response:
    return csv_download("coverage.csv", coverage.report_csv(_report(visit)))


def _report(visit: Visit) -> coverage.Report:
    period = visit.asked(Period)
    with visit.store.read() as db:
        return coverage.report(db, visit.clock.read(period.since), visit.clock.read(period.until))
