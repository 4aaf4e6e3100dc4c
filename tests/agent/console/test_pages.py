"""What the pages hold, without a browser."""

import re

import pytest
from msgspec import structs

from agent.config import SiteConfig
from agent.health import Health
from agent.store import incidents
from tests.agent.console import plant
from tests.agent.console.routes import every_route
from tests.agent.store import records

MARKUP = "\"'><img src=x onerror=alert(1)>"


def crawl(client):
    """Every page that links lead to, one for each path and set of parameter names."""
    pages, seen, queue = {}, set(), ["/"]
    for address in queue:
        shape = re.sub(r"(?<!show)(?<!state)(?<!period)=[^&]*", "", address)
        if shape not in seen and not address.startswith(("/static", "/api")):
            seen.add(shape)
            response = client.get(address)
            assert response.status_code == 200, address
            pages[address] = response.text
            queue += [link.replace("&amp;", "&") for link in re.findall(r'href="(/[^"#]*)', response.text)]
    return pages


def test_every_page_of_a_new_gateway_explains_itself(client_for):
    pages = crawl(client_for("admin"))
    assert {path for method, path in every_route() if method == "GET" and path.count("/") == 1} - set(pages) == {
        "/login",
        "/metrics",
    }
    for path in "/", "/incidents", "/questions", "/inventory", "/inventory/map", "/controls", "/suppressions":
        assert 'class="empty"' in pages[path]


@pytest.mark.parametrize("role", ["viewer", "admin"])
def test_text_stays_text_on_every_page_that_a_role_is_led_to(gateway, client_for, role):
    plant.populate(gateway.store, MARKUP)
    gateway.health = Health(problems={"disk": MARKUP})
    pages = crawl(client_for(role))
    assert all("&lt;img src=x" in page and "<img" not in page for page in pages.values())
    offered = {call for page in pages.values() for call in re.findall(r'data-api="([^"]+)', page)}
    assert (offered == {"DELETE /api/v1/session", "PUT /api/v1/password"}) == (role == "viewer")


def test_an_incident_is_told_with_names_and_in_the_sites_time(gateway, client_for):
    plant.populate(gateway.store)
    gateway.config = structs.replace(gateway.config, site=SiteConfig(time_zone="Asia/Kolkata"))
    with gateway.store.write() as db:
        incidents.save(db, [records.incident(4, records.NOON)])
    viewer = client_for("viewer")
    assert "192.0.2.1 restarted Feeder 7 relay." in viewer.get("/incidents/1").text
    listing = viewer.get("/incidents", params={"since": "2026-03-01T17:30", "until": "2026-03-01T17:31"}).text
    assert re.findall(r'datetime="([^"]+)', listing) == ["2026-03-01T17:30:00.000+05:30"]
