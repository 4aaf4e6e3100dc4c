"""In `dnpwatch demo` and Chromium: upload a policy, approve a draft, and wait for the workstation to break it.

The demonstration repeats two minutes of traffic, so this takes up to five. python benchmarks/policy_walk.py
"""

import re
import shutil
import signal
import subprocess
import sys
import time

from playwright.sync_api import Page, expect, sync_playwright

from agent import samples, times

STATEMENT = "Only the control centre may operate breakers."
MASTER, WORKSTATION = "10.20.1.10", "10.20.1.15"
PATIENCE = 300  # seconds


def approve_draft(page: Page) -> None:
    page.goto("/documents")
    page.get_by_role("button", name="Upload a policy").click()
    page.set_input_files("input[type=file]", samples.DEMO_POLICY)
    page.get_by_role("button", name="Upload", exact=True).click()
    page.locator("mark", has_text=STATEMENT).click()
    print(page.locator("#preview").inner_text())
    page.get_by_role("button", name="Approve and enforce").click()
    page.wait_for_url("**/rules")


def wait_for_controls(page: Page) -> None:
    """Until each host has sent one under the rule, which the daemon has within a second."""
    since, deadline = times.now() + times.SECOND, time.monotonic() + PATIENCE
    for host in (MASTER, WORKSTATION):
        while not page.request.get(f"/api/v1/controls?host={host}&since={since}").json()["items"]:
            assert time.monotonic() < deadline, f"{host} sent no control"
            time.sleep(2)


def check_alert(page: Page) -> None:
    page.goto("/coverage")
    page.get_by_role("row").filter(has_text=STATEMENT).get_by_role("link", name="#").click()
    expect(page.locator("main")).to_contain_text(f"“{STATEMENT}” ({samples.DEMO_POLICY.name}")
    raised = page.request.get("/api/v1/incidents?kind=policy_violation").text()
    assert WORKSTATION in raised
    assert MASTER not in raised
    print(f"{WORKSTATION} raised an alert that quotes the statement; {MASTER} raised none.")


def main() -> None:
    line = [sys.executable, "-m", "agent", "demo", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as demo, sync_playwright() as playwright:
        try:
            link = next(found for line in demo.stdout if (found := re.search(r"(http://[^/]+)\S+", line)))
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(base_url=link[1])
            page.goto(link[0])
            approve_draft(page)
            wait_for_controls(page)
            check_alert(page)
        finally:
            demo.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
