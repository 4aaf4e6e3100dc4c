"""The first page: what calls for a person, traffic and incidents over time, and the gateway's health."""

from typing import Annotated, Final

from fastapi import APIRouter, Response
from msgspec import Struct

from agent.console import charts
from agent.console.charts import PERIODS
from agent.console.navigation import Entry
from agent.console.rendering import reply
from agent.console.visits import Reading, Visit, needs
from agent.errors import UserError
from agent.outputs import metrics
from agent.store import Connection, baseline, incidents, questions, traffic
from agent.store.tokens import Permission
from agent.times import MINUTE, SECOND

MAX_URGENT: Final = 5  # rows that fit on the first screen
STALE_AFTER: Final = 15 * SECOND  # capture reports every second

ENTRIES: Final = [Entry(order=10, group="Watch", title="Overview", path="/", icon="overview", key="o")]
router = APIRouter()


class Step(Struct):
    start: int
    packets: int
    windows: int
    incidents: dict[int, int]  # by severity


class Overview(Struct):
    open_incidents: dict[int, int]  # by severity
    urgent: list[incidents.Case]
    open_questions: int
    outstations: int
    to_review: int  # entries of the baseline
    learning_until: int | None
    period: str
    steps: list[Step]


@router.get("/")
def overview_page(visit: Reading) -> Response:
    overview, health = _overview(visit), visit.gateway.health
    period = PERIODS[overview.period]
    rates = [{"traffic": step.packets * MINUTE / period.step} for step in overview.steps]
    marks = {"high": 1, "medium": 2, "notice": 3}
    counts = [{mark: step.incidents[severity] for mark, severity in marks.items()} for step in overview.steps]
    return visit.page(
        "overview.html",
        overview=overview,
        health=health,
        capturing=visit.clock.now - health.time < STALE_AFTER,
        periods=PERIODS,
        traffic_chart=charts.bar_chart(rates, "packets a minute", 100, period, visit.clock),
        incident_chart=charts.bar_chart(counts, "incidents", 100, period, visit.clock),
    )


@router.get("/api/v1/overview")
def get_overview(visit: Reading) -> Response:
    return reply(_overview(visit))


@router.get("/api/v1/health")
def get_health(visit: Reading) -> Response:
    return reply(visit.gateway.health)


@router.get("/metrics")
def get_metrics(visit: Annotated[Visit, needs(Permission.METRICS)]) -> Response:
    return Response(metrics.render(visit.gateway.health), media_type=metrics.CONTENT_TYPE)


def _overview(visit: Visit) -> Overview:
    with visit.store.read() as db:
        period = visit.query.get("period") or _fitting_period(db, visit.clock.now)
        if period not in PERIODS:
            raise UserError(f"The period is one of {', '.join(PERIODS)}.")
        counts, known = incidents.open_by_severity(db), baseline.load(db)
        return Overview(
            open_incidents={severity: counts[severity] for severity in (1, 2, 3)},
            urgent=_most_urgent(db, sorted(counts)),
            open_questions=len(questions.open_ids(db)),
            outstations=len({(link.outstation, link.address) for link in known.links if link.accepted}),
            to_review=len(baseline.pending(known)),
            learning_until=known.learning_until,
            period=period,
            steps=_steps(db, PERIODS[period], charts.start_of(PERIODS[period], visit.clock)),
        )


def _fitting_period(db: Connection, now: int) -> str:
    """A day, or less while the gateway has seen less."""
    first, _ = traffic.span(db) or (now, now)
    return next((name for name in ("1h", "6h") if now - first <= PERIODS[name].length), "24h")


def _most_urgent(db: Connection, severities: list[int]) -> list[incidents.Case]:
    cases: list[incidents.Case] = []
    for severity in severities:
        cases += incidents.page(db, incidents.Filter(state="open", severity=severity), limit=MAX_URGENT - len(cases))
    return cases


def _steps(db: Connection, period: charts.Period, since: int) -> list[Step]:
    span = (since, since + period.length, period.step)
    return [
        Step(totals.start, totals.packets, totals.windows, {severity: begun[severity] for severity in (1, 2, 3)})
        for totals, begun in zip(traffic.over_time(db, *span), incidents.over_time(db, *span), strict=True)
    ]
