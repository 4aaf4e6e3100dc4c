"""A real console on a free loopback port, with HTTP clients and Chromium signed in to it."""

import shutil
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from agent import config
from agent.console.server import Server
from agent.gateway import Gateway
from agent.store import accounts, tokens
from tests.agent.console.signing_in import PASSWORD, PATIENCE, signed_in


@pytest.fixture
def gateway(tmp_path):
    with Gateway(config.defaults(tmp_path / "state", console=config.ConsoleConfig(port=0))) as gateway:
        yield gateway


@pytest.fixture
def server(gateway):
    with Server(gateway) as server:
        yield server


@pytest.fixture
def link_for(gateway, server):
    """`link_for("operator")` makes an account with that name and role, and gives an address that signs it in."""

    def link(role):
        with gateway.store.write() as db:
            if not accounts.find(db, role):
                accounts.create(db, role, accounts.Role(role), PASSWORD, "test")
        return server.sign_in_link(role)

    return link


@pytest.fixture
def client_for(gateway, server, link_for):
    """An HTTP client: `client_for("admin")` is signed in, `client_for(scopes=["read"])` has a token."""
    with ExitStack() as stack:

        def client(role=None, scopes=()):
            # Loading the system's certificates, which plain HTTP has no use for, would double a test's time.
            http = httpx.Client(base_url=server.url, timeout=PATIENCE, verify=False, trust_env=False)
            stack.enter_context(http)
            if scopes:
                with gateway.store.write() as db:
                    http.headers["Authorization"] = f"Bearer {tokens.create(db, '-'.join(scopes), scopes, 'test')}"
            return signed_in(http, link_for(role)) if role else http

        yield client


@pytest.fixture(scope="module")
def browser():
    """Closed after each module, since Playwright's event loop would upset other tests in this thread."""
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page_for(browser, server, link_for):
    """`page_for("operator", "/incidents")` is a signed-in tab. A script error or blocked resource fails the test."""
    context = browser.new_context(base_url=server.url)
    context.set_default_timeout(PATIENCE * 1000)
    faults = []

    def page(role=None, path="/"):
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        tab.on("dialog", lambda dialog: dialog.accept())
        tab.goto(f"{link_for(role)}&next={path}" if role else path)
        return tab

    yield page
    context.close()
    assert not faults
