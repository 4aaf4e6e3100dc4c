"""An operator's shift, in Chromium."""

import pytest
from playwright.sync_api import expect

from agent import times
from agent.store import baseline, incidents, labels, questions
from tests.agent.console import plant
from tests.agent.console.signing_in import PASSWORD
from tests.agent.store import records


@pytest.fixture(autouse=True)
def _plant(gateway):
    plant.populate(gateway.store)


def refresh(page):
    """What the timer does every few seconds."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def test_login_leads_to_the_page_that_was_asked_for_and_logout_closes_it(link_for, page_for):
    link_for("operator")
    page = page_for(path="/incidents/1")
    page.get_by_label("Name").fill("operator")
    page.get_by_label("Password").fill("not the password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Cold restart commanded")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    page.goto("/incidents/1")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_one_key_answers_and_one_undoes(gateway, page_for):
    page = page_for("operator", "/questions")
    expect(page.locator("#question-1")).to_contain_text("Feeder 7 relay")
    page.keyboard.press("n")
    expect(page.locator("#question-2")).to_be_visible()
    page.keyboard.press("u")
    expect(page.locator("#question-1")).to_be_visible()
    page.keyboard.press("1")
    expect(page.locator("#question-2")).to_be_visible()
    page.keyboard.press("s")
    expect(page.get_by_text("No questions right now")).to_be_visible()
    with gateway.store.read() as db:
        given = [(label.label, label.who, label.undone_by) for label in reversed(labels.recent(db))]
    assert given == [
        ("NORMAL", "operator", "operator"),
        ("COLD_RESTART", "operator", None),
        ("UNSURE", "operator", None),
    ]


def test_a_more_useful_question_does_not_replace_the_one_being_read(gateway, page_for):
    page = page_for("operator", "/questions")
    with gateway.store.write() as db:
        questions.ask(db, questions.add(db, questions.SentenceSubject("Newer.", "a.txt", 0.5), 1.0, 1), times.now())
    refresh(page)
    expect(page.locator("#question-1")).to_contain_text("Question 2 of 3")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#question-2")).to_contain_text("Question 3 of 3")


def test_triage_by_keyboard_alone(gateway, page_for):
    page = page_for("operator")
    with page.expect_navigation():
        page.keyboard.type("gi")
    page.keyboard.type("jjjk")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("New master")
    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()
    page.keyboard.type("nA contractor's laptop <b>")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#note-2")).to_contain_text("A contractor's laptop <b>")
    page.keyboard.press("f")
    expect(page.get_by_text("operator marked this as a false alarm")).to_be_visible()
    with gateway.store.read() as db:
        case = incidents.numbered(db, 2)
    assert (case.state, case.acknowledged_by, case.finding) == ("acknowledged", "operator", "false")


def test_an_incident_shows_its_exchange_and_downloads_its_packets(gateway, page_for):
    number, pcap = plant.add_restart_with_packets(gateway.store)
    page = page_for("viewer", f"/incidents/{number}")
    expect(page.locator("tr.notable").filter(has_text="restart").first).to_be_visible()
    with page.expect_download() as started:
        page.get_by_role("link", name="Download pcap").click()
    assert (started.value.suggested_filename, started.value.path().read_bytes()) == (f"incident-{number}.pcap", pcap)


def test_a_page_updates_by_itself_and_keeps_focus_and_typed_text(gateway, page_for):
    page = page_for("operator", "/incidents")
    page.get_by_label("Device").fill("half a na")
    page.locator("#incident-2 a.whole").focus()
    with gateway.store.write() as db:
        incidents.save(db, [records.incident(4, times.now(), "flood"), records.incident(1, times.now())])
    expect(page.locator("#incident-4")).to_contain_text("Message flood")
    expect(page.locator("tbody tr")).to_contain_text(["#1", "#4", "#3", "#2"])
    expect(page.locator("#incident-2 a.whole")).to_be_focused()
    expect(page.get_by_label("Device")).to_have_value("half a na")
    expect(page).to_have_title("(3) Incidents · dnpwatch")


def test_a_refused_form_says_why_and_keeps_what_was_typed(page_for):
    page = page_for("operator", "/incidents/1")
    page.get_by_role("link", name="Planned work").click()
    page.get_by_label("Reason").fill("Firmware, WO 17")
    page.get_by_label("By this host").fill("nobody")
    page.get_by_role("button", name="Suppress", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("'nobody' is not an IP address")
    page.get_by_label("By this host").fill(plant.LAPTOP)
    page.get_by_role("button", name="Suppress", exact=True).click()
    expect(page.locator("#suppression-1 td")).to_contain_text(["WO 17", plant.LAPTOP, "Feeder 7 relay", "Cold restart"])


def test_an_admin_imports_names_and_reviews_the_baseline_on_a_tablet(page_for):
    page = page_for("admin", "/inventory")
    page.set_viewport_size({"width": 768, "height": 1024})
    page.get_by_role("button", name="Import CSV").click()
    content = f"ip,name\n{plant.LAPTOP},Relay laptop\n".encode()
    page.get_by_label("CSV file").set_input_files({"name": "assets.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("status")).to_have_text("Devices imported: 1.")
    page.get_by_role("link", name="Map").click()
    expect(page.locator(".map a.new")).to_contain_text("Relay laptop")
    page.get_by_role("link", name="Baseline").click()
    page.get_by_role("row").filter(has_text="ssh").get_by_role("button", name="Accept").click()
    expect(page.get_by_role("link", name="To review (1)")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_dialogs_edit_the_baseline_and_the_inventory(gateway, page_for):
    page = page_for("admin", "/inventory/baseline?show=links")
    dialog = page.get_by_role("dialog")
    page.get_by_role("row").filter(has_text=plant.MASTER).get_by_role("button", name="Edit").click()
    dialog.get_by_label("Write").check()
    dialog.get_by_label("Points").fill("1-3, 8")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Points 1-3, 8")).to_be_visible()
    page.get_by_role("link", name="Hosts").click()
    page.get_by_role("button", name="Edit").click()
    dialog.get_by_label("MAC addresses").fill("02:00:00:00:00:01, 02-00-00-00-00-02")
    dialog.get_by_role("button", name="Save").click()
    expect(page.get_by_role("cell", name="02:00:00:00:00:01, 02:00:00:00:00:02")).to_be_visible()
    page.goto("/inventory")
    page.get_by_role("button", name="Edit").click()
    dialog.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("button", name="Name it")).to_have_count(3)
    with gateway.store.read() as db:
        assert baseline.find(db, plant.LINK).actions == ["control", "read", "write"]


def test_a_new_token_is_shown_once_and_works(page_for, client_for):
    page = page_for("admin", "/accounts")
    page.get_by_role("button", name="Add token").click()
    page.get_by_role("dialog").get_by_label("Name").fill("prometheus")
    page.get_by_role("dialog").get_by_label("metrics").check()
    page.get_by_role("dialog").get_by_role("button", name="Add").click()
    expect(page.locator("#token-prometheus")).to_be_visible()
    secret = page.locator("output").inner_text()
    assert client_for().get("/metrics", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    assert secret not in page.reload().text()


def test_a_page_says_when_the_gateway_has_gone(server, page_for):
    page = page_for("viewer")
    server.stop()
    refresh(page)
    expect(page.get_by_role("alert")).to_contain_text("out of date")
