"""A browser in which every page must stay silent and ask for nothing but its own data."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Page, expect, sync_playwright

from logs import MINUTE, Log
from pages import PATIENCE_SECONDS, SAMPLE, OpenLogs, Visit, write_report
from servers import Servers


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def servers(tmp_path: Path) -> Iterator[Servers]:
    servers = Servers(tmp_path)
    yield servers
    servers.stop()


@pytest.fixture
def visit(browser: Browser, servers: Servers) -> Iterator[Visit]:
    """It depends on `servers`, so that the page is closed before they end."""
    page = browser.new_page(viewport={"width": 1440, "height": 1200}, has_touch=True)
    page.set_default_timeout(PATIENCE_SECONDS * 1000)
    allowed: set[str] = set()
    requested: set[str] = set()
    complaints: list[str] = []

    def without_view(url: str) -> str:
        return url.split("#")[0].split("?")[0]

    def listen(said: ConsoleMessage) -> None:
        is_of_stopped_server = "net::ERR_" in said.text and not servers.processes
        if said.type == "error" and not is_of_stopped_server:
            complaints.append(said.text)

    page.on("request", lambda request: requested.add(without_view(request.url)))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("console", listen)

    def go(url: str) -> Page:
        allowed.add(without_view(url))
        if url.startswith("http"):
            allowed.add(f"{without_view(url)}data")
        page.goto(url)
        return page

    yield go
    page.close()
    assert (complaints, requested - allowed) == ([], set())


@pytest.fixture
def page(visit: Visit, tmp_path: Path) -> Page:
    """The file of the sample log."""
    return visit(write_report(tmp_path, SAMPLE))


@pytest.fixture(params=["file", "served", "live"])
def open_logs(
    request: pytest.FixtureRequest, visit: Visit, servers: Servers, tmp_path: Path
) -> OpenLogs:
    """Opens logs in each of the page's three forms."""

    def open_logs(*arguments: str | Path) -> Page:
        if request.param == "file":
            return visit(write_report(tmp_path, *arguments))
        if request.param == "served":
            return visit(servers.saved(*arguments))
        return visit(servers.live(*arguments))

    return open_logs


@pytest.fixture
def log(tmp_path: Path) -> Log:
    """A live log with a stall of 5 requests an hour ago, and one of 8 just now."""
    log = Log(tmp_path / "api.log")
    log.start(70 * MINUTE)
    log.failure(61 * MINUTE, "old.example.com")
    log.stall(60 * MINUTE, 6, 5)
    log.line(59 * MINUTE)
    log.line(14 * MINUTE)
    log.stall(MINUTE, 3, 8)
    log.line(30)
    return log
