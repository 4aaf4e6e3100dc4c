import csv
import re

import pytest
from playwright.sync_api import expect

from agent import samples, times
from agent.detect.incidents import Incidents
from agent.events import Alert
from agent.learning import answers, budget
from agent.net.packet import ETHERNET
from agent.pipeline import Pipeline
from agent.policy import library
from agent.policy.document import Document, Sentence
from agent.store import incidents, inventory, rules
from tests.agent.daemon.traffic import Session

ONLY = "Only the control centre may operate breakers."
TELNET = "Telnet is prohibited on every relay."
DOORS = "Only badge holders may enter."
DOUBTFUL = "=Vendors <b>rarely</b> restart an outstation."
PLAIN = "The gates are painted green."
SCORES = {DOUBTFUL: 0.4, PLAIN: 0.01, DOORS: 0.7}
MASTER, WORKSTATION, RELAY = "10.20.1.10", "10.20.1.15", "10.20.2.21"


@pytest.fixture(autouse=True)
def _inventory(gateway):
    with gateway.store.write() as db:
        inventory.import_csv(db, samples.DEMO_INVENTORY.read_bytes(), "inventory.csv", "test")


@pytest.fixture
def admin(client_for):
    return client_for("admin")


@pytest.fixture
def upload(admin, monkeypatch):
    """Uploads one sentence a page, with set scores. The test in Chromium runs the real reader and model."""

    def recognise(name, content, bundle):
        scored = [(text, SCORES.get(text, 0.99)) for text in content.decode().splitlines()]
        return Document(
            sentences=[
                Sentence(text=text, page=page, paragraph=page, probability=score, is_policy=score > 0.5)
                for page, (text, score) in enumerate(scored, 1)
            ]
        )

    def upload(*sentences, **query):
        sent = admin.post("/api/v1/documents", params={"filename": "a.pdf"} | query, content="\n".join(sentences))
        return sent.raise_for_status().json()

    monkeypatch.setattr(library, "recognise", recognise)
    return upload


def approve_draft(client, statement, **others):
    return client.post(
        "/api/v1/rules", json={"rule": statement["draft"], "sentence": statement["id"], "approve": True} | others
    )


def trip_from(gateway, *hosts):
    """What the daemon does with each host's control under the approved rules. Gives the violations."""
    pipeline, folded = Pipeline(), Incidents()
    with gateway.store.write() as db:
        pipeline.set_prohibitions(rules.prohibitions(db, "UTC"))
        for frame in (frame for host in hosts for frame in Session(host, RELAY).trip()):
            pipeline.packet(frame, 0, len(frame), len(frame), ETHERNET, times.now())
        pipeline.flush()
        alerts = [event for event in pipeline.drain() if isinstance(event, Alert) and event.kind == "policy_violation"]
        incidents.save(db, map(folded.add, alerts))
    return alerts


def rows(response):
    return list(csv.DictReader(response.content.decode("utf-8-sig").splitlines()))


def test_an_uploaded_policy_is_enforced_once_its_draft_is_approved(gateway, page_for):
    page = page_for("admin", "/documents")
    page.get_by_role("button", name="Upload a policy").click()
    page.set_input_files("input[type=file]", {"name": "a.pdf", "mimeType": "application/pdf", "buffer": b"%PDF-"})
    page.get_by_role("button", name="Upload", exact=True).click()
    expect(page.get_by_role("alert").first).to_contain_text("a.pdf: the PDF is damaged")
    page.set_input_files("input[type=file]", samples.DEMO_POLICY)
    page.get_by_role("button", name="Upload", exact=True).click()
    expect(page.locator("mark", has_text=ONLY)).to_be_visible()
    expect(page.locator("mark", has_text="reviewed once a year")).to_have_count(0)

    page.get_by_text(ONLY).click()
    expect(page.locator("#preview")).to_contain_text("Only Control centre may control any outstation.")
    assert not trip_from(gateway, MASTER, WORKSTATION)
    page.get_by_role("button", name="Approve and enforce").click()
    expect(page.locator("#rule-1")).to_contain_text("Enforced")

    assert [alert.actor for alert in trip_from(gateway, MASTER, WORKSTATION)] == [WORKSTATION]
    page.goto("/coverage")
    page.get_by_role("row").filter(has_text=ONLY).get_by_role("link", name="#1").click()
    expect(page.locator("main")).to_contain_text(f"“{ONLY}” (access-policy.md, section 2 Operating the plant)")


def test_an_operator_fills_a_blank_and_can_only_propose(page_for, upload):
    (statement,) = upload("Contractors must not restart the North RTU.")["statements"]
    page = page_for("operator", f"/sentences/{statement['id']}")
    expect(page.get_by_label("Who")).to_have_value("")
    page.get_by_label("Who").fill("eng 01, 10.9.0.0/16")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Propose for approval").click()
    expect(page.locator("#rule-1")).to_contain_text("ENG-01 and 10.9.0.0/16 must not restart North RTU.")
    expect(page.locator("#rule-1")).to_contain_text("Awaiting review")


def test_nobody_but_an_admin_changes_what_is_enforced(gateway, upload, admin, client_for):
    only, telnet = upload(ONLY, TELNET)["statements"]
    approve_draft(admin, only).raise_for_status()
    for caller in client_for("operator"), client_for(scopes=["read", "operate", "configure"]):
        assert approve_draft(caller, telnet).status_code == 403
        assert approve_draft(caller, telnet, approve=False, replaces=1).json()["state"] == "proposed"
        assert caller.post("/api/v1/rules/approve", json={"ids": [2]}).status_code == 403
        assert caller.delete("/api/v1/rules/1").status_code == 403
    with gateway.store.read() as db:
        assert list(rules.approved(db)) == [1]


def test_exports_follow_the_confidence_filter_and_text_stays_text(upload, admin):
    upload(ONLY, DOORS, DOUBTFUL, PLAIN)
    assert [each["text"] for each in admin.get("/api/v1/documents/1").json()["statements"]] == [ONLY, DOORS]
    assert [row["text"] for row in rows(admin.get("/api/v1/documents/1/statements.csv?confidence=0.8"))] == [ONLY]
    assert rows(admin.get("/api/v1/documents/1/statements.csv?confidence=0.2"))[2]["text"] == f"'{DOUBTFUL}"
    page = admin.get("/documents/1?confidence=0.2").text
    assert (page.count("<mark>"), "<b>rarely" in page) == (3, False)


def test_a_correction_holds_at_once_in_every_document_and_reaches_the_trainer(upload, admin, client_for):
    first = upload(DOORS)["statements"][0]["id"]
    for is_policy in (True, False):
        assert admin.patch(f"/api/v1/sentences/{first}", json={"is_policy": is_policy}).json()["is_policy"] is is_policy
    assert upload(DOORS, filename="b.pdf")["statements"] == []
    examples = client_for(scopes=["examples"]).get("/api/v1/examples/policy").json()["examples"]
    assert [(example["text"], example["label"]) for example in examples] == [(DOORS, "NOT_POLICY")]


def test_a_doubtful_sentence_is_asked_about_and_the_answer_corrects_it(gateway, upload, admin):
    upload(ONLY, DOUBTFUL, PLAIN)
    with gateway.store.write() as db:
        (question,) = budget.open_due(db, 10, times.now())
        answers.answer(db, question.id, "POLICY", "ann")
    assert [each["text"] for each in admin.get("/api/v1/documents/1").json()["statements"]] == [ONLY, DOUBTFUL]


def test_a_new_version_shows_its_changes_and_their_rules_which_stay_in_force(gateway, upload, admin):
    restart, reworded = "ENG-01 must not restart the North RTU.", "ENG-01 must not restart the South RTU."
    for statement in upload(ONLY, TELNET, restart)["statements"]:
        approve_draft(admin, statement).raise_for_status()
    assert upload(ONLY, TELNET, restart)["version"] == 1
    second = upload(PLAIN, DOORS, ONLY, reworded, filename="b.pdf", name="a.pdf")
    changes = admin.get(f"/api/v1/documents/{second['id']}/changes").json()["items"]
    assert [(c["kind"], c["old"] and c["old"]["rules"][0]["id"], c["new"] and c["new"]["text"]) for c in changes] == [
        ("changed", 3, reworded),
        ("removed", 2, None),
        ("added", None, DOORS),
    ]
    assert "<del>North</del>" in admin.get("/documents/2?view=changes").text
    assert admin.get("/rules").text.count("no longer says this") == 2
    assert "(a.pdf, page 3)" in trip_from(gateway, WORKSTATION)[0].summary

    approve_draft(admin, changes[0]["new"], replaces=3).raise_for_status()
    admin.delete("/api/v1/documents/2").raise_for_status()
    assert [entry["id"] for entry in admin.get("/api/v1/rules").json()["items"]] == [1, 2, 4]


def test_coverage_counts_violations_in_the_period_even_under_a_replaced_rule(gateway, upload, admin):
    only, _, _, marked = upload(ONLY, TELNET, DOORS, "Guests must not reset a relay.")["statements"]
    admin.patch(f"/api/v1/sentences/{marked['id']}", json={"observable": False})
    approve_draft(admin, only)
    trip_from(gateway, MASTER, WORKSTATION, "10.20.1.16")
    approve_draft(admin, only | {"draft": only["draft"] | {"points": "0-9"}}, replaces=1)
    assert [(row["page"], row["status"], row["violations"]) for row in rows(admin.get("/api/v1/coverage.csv"))] == [
        ("1", "enforced", "2"),
        ("2", "awaiting review", "0"),
        ("3", "not observable", "0"),
        ("4", "not observable", "0"),
    ]
    assert admin.get("/api/v1/coverage?until=2020-01-01").json()["lines"][0]["violations"] == 0
    assert admin.get("/api/v1/coverage?since=2021-01-01&until=2020-01-01").status_code == 400


def test_the_printed_coverage_report_says_which_year_it_is_about(admin):
    assert re.search(r"to <time[^>]*>\d+ \w+ \d{4}, ", admin.get("/coverage").text)


def test_the_rule_file_goes_out_and_comes_back_through_the_api(upload, admin):
    approve_draft(admin, upload(ONLY)["statements"][0])
    exported, (before,) = admin.get("/api/v1/rules.toml").content, admin.get("/api/v1/rules").json()["items"]
    admin.delete("/api/v1/rules/1").raise_for_status()
    assert admin.post("/api/v1/rules/import", content=exported).json() == {"ids": [2]}
    (after,) = admin.get("/api/v1/rules").json()["items"]
    assert (after["state"], after["rule"]) == ("proposed", before["rule"])
