"""The JSON API, as a script uses it."""

import csv
import io
from pathlib import Path

import msgspec
import pytest

from agent import times
from agent.console.examples import Examples
from agent.flows.schema import FEATURES
from agent.learning.examples import FlowExample
from agent.store import baseline_file
from tests.agent.console import plant
from tests.agent.console.plant import LAPTOP, MASTER, OUTSTATION
from tests.agent.console.routes import every_route


@pytest.fixture
def api(gateway, server, client_for):
    plant.populate(gateway.store)
    client = client_for("admin")
    client.base_url = f"{server.url}/api/v1"
    return client


def numbers(api, **query):
    return [case["number"] for case in api.get("incidents", params=query).json()["items"]]


def rows(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def test_every_api_route_is_documented():
    manual = "".join(page.read_text() for page in (Path(__file__).parents[3] / "docs").glob("*.md"))
    routes = [f"{method} {path}" for method, path in every_route() if path.startswith(("/api/", "/metrics"))]
    assert [route for route in routes if route not in manual] == []


def test_the_overview_counts_what_is_stored(api):
    overview = api.get("overview").json()
    assert overview["open_incidents"] == {"1": 1, "2": 1, "3": 1}
    assert [case["incident"]["severity"] for case in overview["urgent"]] == [1, 2, 3]
    assert (overview["open_questions"], overview["outstations"], overview["to_review"]) == (2, 1, 2)
    assert sum(step["packets"] for step in overview["steps"]) == pytest.approx(240, abs=2)


def test_incidents_are_filtered_and_paged(api):
    assert numbers(api) == numbers(api, host="feeder 7 RELAY", kind="") == [3, 2, 1]
    assert numbers(api, severity=2) == numbers(api, kind="new_master") == numbers(api, host=LAPTOP) == [2]
    assert numbers(api, offset=1, limit=1) == [2]
    assert [api.get("incidents", params={"limit": limit}).json()["more"] for limit in (2, 3)] == [True, False]
    assert numbers(api, since=times.now()) == numbers(api, until="2020-01-01T00:00Z") == []


def test_a_filter_that_cannot_be_understood_is_refused_not_ignored(api):
    for name, value in {"severty": 1, "severity": 7, "kind": "reboot", "since": "noon", "until": 1772366400}.items():
        assert api.get("incidents", params={name: value}).status_code == 400, name
    assert api.get(f"incidents/{2**64}").status_code == 400
    assert api.get("incidents/9").json() == {"error": "There is no incident 9."}


def test_acknowledging_several_is_all_or_nothing(api):
    assert api.post("incidents/acknowledge", json={"numbers": [1, 9]}).status_code == 404
    assert numbers(api) == [3, 2, 1]
    api.post("incidents/acknowledge", json={"numbers": [1, 2]})
    api.post("incidents/2/reopen")
    assert (numbers(api), numbers(api, state="acknowledged")) == ([3, 2], [1])


def test_a_finding_is_a_label_with_its_author(api):
    api.put("incidents/1/finding", json={"finding": "false"})
    dossier, (label,) = api.get("incidents/1").json(), api.get("labels").json()["items"]
    assert (dossier["case"]["finding"], dossier["case"]["state"]) == ("false", "acknowledged")
    assert (label["label"], label["who"]) == ("NORMAL", "admin")
    api.delete("incidents/1/finding")
    assert api.get("incidents/1").json()["case"]["finding"] is None
    assert numbers(api) == [3, 2, 1]


def test_the_site_trainer_gets_answers_without_addresses(api, client_for):
    trainer = client_for(scopes=["examples"])
    label = api.post("questions/1/answer", json={"label": "COLD_RESTART"}).json()
    response = trainer.get("/api/v1/examples/flow")
    (example,) = msgspec.json.decode(response.content, type=Examples[FlowExample]).examples
    assert (example.label, len(example.features)) == ("COLD_RESTART", len(FEATURES))
    assert MASTER not in response.text
    api.delete(f"labels/{label['id']}")
    assert trainer.get("/api/v1/examples/flow").json()["examples"] == []


def test_a_suppression_takes_names_and_can_be_ended(api):
    assert "every alert" in api.post("suppressions", json={"reason": "test", "hours": 1}).json()["error"]
    added = api.post("suppressions", json={"reason": "WO 17", "hours": 2, "outstations": ["Feeder 7 relay"]}).json()
    assert added["scope"]["targets"] == [{"network": OUTSTATION, "address": None}]
    assert (added["end"] - added["start"], added["author"]) == (2 * times.HOUR, "admin")
    api.delete(f"suppressions/{added['id']}")
    assert [len(listed) for listed in api.get("suppressions").json().values()] == [0, 1]


def test_devices_join_what_was_named_with_what_was_seen(api):
    api.post("devices.csv", content=f"Name;IP Address\r\nSCADA-A;{MASTER}\r\nSpare;192.0.2.10\r\n".encode("utf-8-sig"))
    listed = [(each["ip"], each["name"], sorted(each["seen_as"])) for each in api.get("devices").json()["items"]]
    assert listed == [
        (MASTER, "SCADA-A", ["master"]),
        (OUTSTATION, "Feeder 7 relay", ["outstation", "ssh"]),
        ("192.0.2.10", "Spare", []),
        (LAPTOP, "", ["master", "ssh"]),
    ]
    api.post("devices/remove", json={"ip": "192.0.2.10"})
    assert [row["name"] for row in rows(api.get("devices.csv"))] == ["SCADA-A", "Feeder 7 relay"]


def test_the_baseline_is_reviewed_and_edited(api):
    link = {"master": MASTER, "outstation": OUTSTATION, "address": 4}
    api.post("baseline/accept", json=link | {"type": "Link", "master": LAPTOP})
    api.post(
        "baseline/remove", json={"type": "Conversation", "client": LAPTOP, "server": OUTSTATION, "application": "ssh"}
    )
    api.put("baseline/links", json=link | {"actions": ["control"], "points": "0-2, 9"})
    api.put("baseline/hosts", json={"ip": MASTER, "macs": ["02-00-00-00-00-01"]})
    api.post("baseline/masters", json={"ip": MASTER})
    site = baseline_file.decode(api.get("baseline/export").content, "export")
    assert [(link.points, link.accepted) for link in site.links] == [([0, 1, 2, 9], True), ([], True)]
    assert [(host.macs, host.declared_master) for host in site.hosts] == [(["02:00:00:00:00:01"], True)]
    assert site.conversations == []


def test_the_control_log_is_filtered_alike_as_json_and_csv(api):
    assert [control["point"] for control in api.get("controls").json()["items"]] == [9, 3]
    assert [control["point"] for control in api.get("controls", params={"host": LAPTOP}).json()["items"]] == [9]
    assert [row["point"] for row in rows(api.get("controls.csv", params={"host": LAPTOP}))] == ["9"]


def test_no_export_hands_a_spreadsheet_a_formula(gateway, client_for):
    plant.populate(gateway.store, "=1+1")
    admin = client_for("admin")
    for name in "incidents", "controls", "devices", "audit":
        cells = [cell for row in rows(admin.get(f"/api/v1/{name}.csv")) for cell in row.values()]
        assert any("=1+1" in cell for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)


def test_each_change_is_audited_under_its_callers_name(api, client_for):
    client_for(scopes=["operate"]).post("/api/v1/incidents/1/notes", json={"text": "Planned."})
    api.post("baseline/relearn")
    api.post("accounts", json={"name": "ben", "role": "viewer", "password": "eleven green pylons"})
    entries = api.get("audit", params={"limit": 3}).json()["items"]
    assert [(entry["who"], entry["action"]) for entry in entries] == [
        ("admin", "account.add"),
        ("admin", "baseline.relearn"),
        ("token:operate", "incident.note"),
    ]
    assert [row["who"] for row in rows(api.get("audit.csv", params={"text": "planned"}))] == ["token:operate"]


def test_the_only_admin_cannot_be_removed_or_demoted(api):
    for response in api.delete("accounts/admin"), api.patch("accounts/admin", json={"role": "viewer"}):
        assert "only admin" in response.json()["error"]
