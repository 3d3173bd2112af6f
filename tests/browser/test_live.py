"""The live page: how it refreshes, what it says when there is no log, and how it is saved."""

import re
from pathlib import Path

from playwright.sync_api import Page, expect

from logs import MINUTE, Log, crowded
from pages import PATIENCE_SECONDS, Visit, axis_seconds, finding, rows, settle
from servers import Servers, SlowJournal


def test_it_opens_on_the_recent_past_and_follows_the_end_until_moved(
    visit: Visit, servers: Servers, log: Log
) -> None:
    page = visit(servers.live(log.path))
    expect(rows(page)).to_have_count(8)
    assert 15 * MINUTE <= axis_seconds(page) < 16 * MINUTE
    expect(page.locator("#age")).to_have_text(
        re.compile(r"Read \d+ s ago; the last record is \d+ s old")
    )
    log.slow(20, 1)
    expect(rows(page)).to_have_count(9)

    page.get_by_role("button", name="Zoom in").click()
    follow = page.get_by_role("link", name="Follow the end")
    expect(follow).to_be_visible()
    settle(page)
    moved_to = page.locator("#range").inner_text()
    log.slow(0, 1)
    new_end = page.locator("#subtitle", has_text=f"{log.at(0):%H:%M:%S}")
    for _ in range(PATIENCE_SECONDS):
        page.get_by_role("button", name="Refresh").click()
        page.wait_for_timeout(1000)
        if new_end.count():
            break
    expect(new_end).to_be_visible()
    expect(page.locator("#range")).to_have_text(moved_to)
    follow.click()
    expect(rows(page)).to_have_count(10)


def test_typing_goes_on_across_an_automatic_refresh(
    visit: Visit, servers: Servers, log: Log
) -> None:
    page = visit(servers.live(log.path))
    expect(rows(page)).to_have_count(8)
    page.evaluate("window.isSamePage = true")
    page.keyboard.press("/")
    page.keyboard.type("late")
    expect(rows(page)).to_have_count(0)
    log.slow(20, 1, "late-comer")
    expect(rows(page)).to_have_count(1)
    page.keyboard.type("-comer")
    expect(page.get_by_role("searchbox")).to_have_value("late-comer")
    expect(page).to_have_url(re.compile("#search=late-comer$"))
    assert page.evaluate("window.isSamePage")


def test_a_refresh_keeps_the_focus_on_its_row(
    visit: Visit, servers: Servers, log: Log
) -> None:
    page = visit(servers.live(log.path))
    rows(page).first.click()
    opened = page.locator("#detail h3").inner_text()
    log.slow(20, 9, "slowest")
    expect(rows(page).first).to_contain_text("slowest")
    expect(rows(page).nth(1)).to_be_focused()
    expect(page.locator("#detail h3")).to_have_text(opened)


def test_the_evidence_stays_when_the_daemon_stops(
    visit: Visit, servers: Servers, log: Log
) -> None:
    url = servers.live(log.path)
    page = visit(url)
    expect(rows(page)).to_have_count(8)
    servers.stop()
    expect(page.locator("#notices")).to_contain_text("The exporter does not answer")
    finding(page, "Storage stalled").get_by_role("link").click()
    page.locator("#stall").get_by_role("link", name="helm").click()
    expect(rows(page)).to_have_count(2)
    expect(page.locator("#findings-title")).to_contain_text("for all that was read")

    servers.live(log.path, address=url.split("/")[2])
    expect(page.locator("#notices")).to_be_empty()
    expect(rows(page)).to_have_count(2)


def test_a_missing_an_empty_and_a_silent_log_are_told_apart(
    visit: Visit, servers: Servers, tmp_path: Path
) -> None:
    path = tmp_path / "api.log"
    page = visit(servers.live(path))

    def expect_notice(title: str, advice: str) -> None:
        expect(page.locator("#notices h3")).to_contain_text(title)
        expect(page.locator("#notices p")).to_contain_text(advice)
        expect(page.locator(".calm")).to_have_count(0)

    expect_notice(f"No log was found at {path}", "give run its path")
    log = Log(path)
    expect_notice(f"{path} is empty", "Check that kube-apiserver is running")
    log.start(180 * MINUTE)
    expect_notice("Nothing has been logged for 3.0 h", "kubectl get --raw /readyz")
    log.line(0)
    expect(page.locator(".calm")).to_contain_text("No trouble found in this scope")
    expect(page.locator("#notices")).to_be_empty()


def test_the_report_returns_after_a_reading_of_over_15_s(
    visit: Visit, servers: Servers, log: Log, tmp_path: Path
) -> None:
    journal = SlowJournal(tmp_path, log.path)
    page = visit(servers.live("--journal=kube-apiserver", variables=journal.variables))
    expect(rows(page)).to_have_count(8)
    journal.take(16)
    log.slow(20, 1)
    expect(page.locator("#progress")).to_contain_text("Reading the logs")
    expect(rows(page)).to_have_count(8)
    expect(rows(page)).to_have_count(9)
    expect(page.locator("#age")).to_contain_text(re.compile(r"Read (1[5-9]|[2-9]\d) s"))

    page.reload()
    expect(page.locator("#progress")).to_contain_text("Reading the logs")
    expect(rows(page)).to_have_count(9)


def save(page: Page, folder: Path) -> str:
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as a file").click()
    file = folder / download.value.suggested_filename
    download.value.save_as(file)
    return file.as_uri()


def test_the_saved_view_opens_offline_as_it_was(
    visit: Visit, servers: Servers, log: Log, tmp_path: Path
) -> None:
    log.failure(20, "</script><img src=x>")
    page = visit(servers.live(log.path) + "#client=helm&last=all")
    expect(rows(page)).to_have_count(3)
    rows(page).first.click()
    shown = [page.locator(part).inner_text() for part in ("#findings", "#detail")]
    file = save(page, tmp_path)
    servers.stop()
    page = visit(file)
    expect(rows(page)).to_have_count(3)
    assert [
        page.locator(part).inner_text() for part in ("#findings", "#detail")
    ] == shown
    expect(page.locator("#chips")).to_have_text("client helm")
    expect(page.locator("#notices")).to_be_empty()
    expect(page.get_by_role("button", name="Refresh")).to_be_hidden()


def test_log_text_stays_text_in_a_file_saved_without_the_daemon(
    visit: Visit, servers: Servers, log: Log, tmp_path: Path
) -> None:
    log.slow(20, 9, "x </script><img src=x><!--")
    page = visit(servers.live(log.path))
    expect(rows(page)).to_have_count(9)
    servers.stop()
    page = visit(save(page, tmp_path))
    rows(page).first.click()
    expect(page.locator("#detail")).to_contain_text("</script><img src=x><!--")
    expect(page.locator("img")).to_have_count(0)


def test_a_saved_view_holds_the_requests_of_its_stalls(
    visit: Visit, servers: Servers, tmp_path: Path
) -> None:
    page = visit(servers.live(crowded(tmp_path / "api.log", 12).path))
    expect(finding(page, "Storage stalled")).to_be_visible()
    page = visit(save(page, tmp_path))
    finding(page, "Storage stalled").get_by_role("link").click()
    expect(rows(page)).to_have_count(12)


def test_the_browsers_own_copy_shows_everything_once(
    visit: Visit, servers: Servers, log: Log, tmp_path: Path
) -> None:
    page = visit(servers.live(log.path) + "#last=all")
    expect(rows(page)).to_have_count(13)
    shown = page.locator("main").inner_text()
    copy = tmp_path / "copy.html"
    # The policy refuses a copy's style attributes, and the script sets them anew.
    copy.write_text(re.sub(r' style="[^"]*"', "", page.content()))
    page = visit(copy.as_uri())
    expect(page.get_by_role("button", name="Refresh")).to_be_hidden()
    assert page.locator("main").inner_text() == shown
