"""Refreshing and saving, in Firefox. Playwright drives only its own build of that."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from logs import Log
from pages import PATIENCE_SECONDS
from servers import Servers, SlowJournal

ROWS = "#list tbody tr"


@pytest.fixture
def firefox(tmp_path: Path) -> Iterator[Firefox]:
    options = FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or ""
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with Firefox(options, FirefoxService(shutil.which("geckodriver"))) as firefox:
        yield firefox


def wait(firefox: Firefox, is_so: Callable[[], object]) -> None:
    WebDriverWait(firefox, PATIENCE_SECONDS, 0.1).until(lambda _: is_so())


def count(firefox: Firefox, selector: str) -> int:
    return len(firefox.find_elements(By.CSS_SELECTOR, selector))


def text(firefox: Firefox, part: str) -> str:
    return firefox.find_element(By.ID, part).text


def wait_for_rows(firefox: Firefox, number: int) -> None:
    wait(firefox, lambda: count(firefox, ROWS) == number)


def test_typing_goes_on_across_an_automatic_refresh(
    firefox: Firefox, servers: Servers, log: Log
) -> None:
    firefox.get(servers.live(log.path))
    wait_for_rows(firefox, 8)
    firefox.execute_script("window.isSamePage = true")
    ActionChains(firefox).send_keys("/late").perform()
    wait_for_rows(firefox, 0)
    log.slow(20, 1, "late-comer")
    wait_for_rows(firefox, 1)
    ActionChains(firefox).send_keys("-comer").perform()
    assert firefox.current_url.endswith("#search=late-comer")
    assert firefox.execute_script("return window.isSamePage")


def test_the_evidence_stays_when_the_daemon_stops(
    firefox: Firefox, servers: Servers, log: Log
) -> None:
    firefox.get(servers.live(log.path))
    wait_for_rows(firefox, 8)
    servers.stop()
    wait(firefox, lambda: "The exporter does not answer" in text(firefox, "notices"))
    assert count(firefox, ROWS) == 8
    assert "Storage stalled once" in text(firefox, "findings")


def test_the_report_returns_after_a_reading_of_over_15_s(
    firefox: Firefox, servers: Servers, log: Log, tmp_path: Path
) -> None:
    journal = SlowJournal(tmp_path, log.path)
    firefox.get(servers.live("--journal=kube-apiserver", variables=journal.variables))
    wait_for_rows(firefox, 8)
    journal.take(16)
    log.slow(20, 1)
    wait(firefox, lambda: "Reading the logs" in text(firefox, "progress"))
    wait_for_rows(firefox, 9)
    firefox.refresh()
    wait_for_rows(firefox, 9)


def test_the_saved_view_opens_offline_as_it_was(
    firefox: Firefox, servers: Servers, log: Log, tmp_path: Path
) -> None:
    firefox.get(servers.live(log.path) + "#client=helm&last=all")
    wait_for_rows(firefox, 3)
    shown = text(firefox, "main")
    firefox.find_element(By.ID, "save").click()
    wait(firefox, lambda: any(own.stat().st_size for own in tmp_path.glob("*.html")))
    servers.stop()
    [file] = tmp_path.glob("*.html")
    firefox.get(file.as_uri())
    wait_for_rows(firefox, 3)
    assert text(firefox, "main") == shown
    assert text(firefox, "notices") == ""
