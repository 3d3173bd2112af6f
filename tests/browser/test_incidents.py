"""Incidents: they lead the page, and each opens to its cause and its requests."""

import gzip
import json
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Locator, Page, expect

from logs import MINUTE, Log, crowded
from pages import (
    EXPORTER,
    ROOT,
    OpenLogs,
    Visit,
    axis_seconds,
    middle_of_colour,
    rows,
    settle,
    tab_to,
    table,
)
from servers import Servers

RECORDING = ROOT / "tests/golden/control-plane/logs"


@pytest.fixture
def recording(tmp_path: Path) -> list[str]:
    """The arguments for a real control plane's logs, unpacked as if they were live."""
    for packed in RECORDING.glob("*/*.gz"):
        log = tmp_path / "logs" / packed.parent.name / packed.stem
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(gzip.decompress(packed.read_bytes()))
    return [str(tmp_path / "logs"), "--year=2027", "--timezone=UTC"]


def reported(arguments: list[str]) -> dict[str, Any]:
    """The incidents of `report --json`, by cause."""
    output = subprocess.check_output([EXPORTER, "report", "--json", *arguments])
    return {one["cause"]: one for one in json.loads(output)["incidents"]}


def incidents(page: Page) -> Locator:
    return page.locator("#incidents > li")


def fact(page: Page, term: str) -> Locator:
    return page.locator(f"#incident dt:text-is('{term}') + dd")


def test_an_incident_opens_to_its_cause_evidence_culprit_and_victims(
    open_logs: OpenLogs, recording: list[str]
) -> None:
    defragmentation = reported(recording)["etcd_defrag"]
    page = open_logs(*recording)
    expect(page.locator("main h2:visible").first).to_contain_text("Incidents")
    whole = axis_seconds(page)
    incidents(page).filter(has_text="defragmented").click()
    settle(page)
    expect(fact(page, "cause")).to_have_text("etcd defrag")
    expect(fact(page, "culprit")).to_contain_text("etcd")
    expect(fact(page, "evidence")).to_contain_text(
        defragmentation["evidence"][0]["line"]
    )
    hit = defragmentation["hit"]
    expect(fact(page, "victims")).to_contain_text(f"{hit['slow']} slow requests")
    expect(rows(page).filter(has_text="storage").first).to_be_visible()
    expect(rows(page).filter(has_text="webhook")).to_have_count(0)
    assert axis_seconds(page) < whole / 4
    box = page.locator("#timeline").bounding_box()
    assert box
    page.locator("#timeline").hover(position={"x": box["width"] - 5, "y": 10})
    expect(page.locator("#tip")).to_have_text("Outside the incident's scope")

    victim = hit["clients"][0]
    fact(page, "victims").get_by_role("link", name=victim["name"], exact=True).click()
    settle(page)
    expect(rows(page)).to_have_count(victim["requests"])
    expect(fact(page, "cause")).to_have_text("etcd defrag")


def test_etcds_lane_shows_what_held_the_requests(
    open_logs: OpenLogs, recording: list[str]
) -> None:
    page = open_logs(*recording)
    incidents(page).filter(has_text="defragmented").click()
    settle(page)
    page.locator("#timeline").scroll_into_view_if_needed()
    # The lane is the lowest, and its events lie above its calls.
    call = middle_of_colour(page, "storage")
    assert call
    page.mouse.click(call[0], call[1] + 3)
    expect(page.locator("#detail h3")).to_contain_text("slow datastore call")
    table(page, "Datastore").get_by_role("link", name="defragmentation (").click()
    rows(page).click()
    expect(page.locator("#detail pre")).to_contain_text("defragment")


def test_a_datastores_log_alone_makes_a_page(
    open_logs: OpenLogs, recording: list[str]
) -> None:
    page = open_logs(f"{recording[0]}/cp-1/etcd.log")
    incidents(page).filter(has_text="defragmented").click()
    settle(page)
    expect(fact(page, "victims")).to_contain_text("slow etcd calls")
    expect(rows(page).filter(has_text="defragmentation").first).to_be_visible()


def test_a_users_requests_keep_their_traces(
    open_logs: OpenLogs, recording: list[str]
) -> None:
    page = open_logs(*recording)
    incidents(page).filter(has_text="defragmented").click()
    settle(page)
    top = table(page, "Top clients")
    top.get_by_role("link", name="system:node", exact=True).first.click()
    settle(page)
    expect(rows(page).filter(has_text="storage").first).to_contain_text("kubelet")
    expect(rows(page).filter(has_text="no trace")).to_have_count(0)


def test_a_file_and_a_server_list_the_same_requests_for_each_incident(
    visit: Visit, servers: Servers, recording: list[str], tmp_path: Path
) -> None:
    file = tmp_path / "report.html"
    subprocess.run([EXPORTER, "report", "--html", file, *recording], check=True)
    counts = []
    for url in (file.as_uri(), servers.saved(*recording)):
        own = []
        for incident in reported(recording).values():
            page = visit(f"{url}#incident={incident['id']}")
            expect(page.locator("#incident h3")).to_have_text(incident["title"])
            settle(page)
            own.append(page.locator("#tabs a").first.text_content())
        counts.append(own)
    assert counts[0] == counts[1]
    assert len(counts[0]) >= 3 and "Requests 0" not in counts[0]


def test_a_scope_picks_incidents_and_leaves_their_causes(
    open_logs: OpenLogs, recording: list[str]
) -> None:
    webhook = reported(recording)["webhook"]
    page = open_logs(*recording)
    page.goto(f"{page.url}#webhook={webhook['subjects'][0]}")
    settle(page)
    expect(incidents(page).locator("h3")).to_have_text([webhook["title"]])


def test_incidents_can_be_stepped_through_by_keyboard_at_390_px(
    visit: Visit, servers: Servers, recording: list[str]
) -> None:
    page = visit(servers.saved(*recording))
    page.set_viewport_size({"width": 390, "height": 800})
    expect(incidents(page).first).to_be_visible()
    titles = incidents(page).locator("h3").all_inner_texts()
    tab_to(page, incidents(page).first.get_by_role("link"))
    page.keyboard.press("Enter")
    expect(page.locator("#incident")).to_be_focused()
    expect(page.locator("#incident h3")).to_be_in_viewport()
    tab_to(page, page.get_by_role("link", name="Later incident"))
    for title in titles[1:]:
        page.keyboard.press("Enter")
        settle(page)
        expect(page.locator("#incident h3")).to_have_text(title)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    tab_to(page, page.get_by_role("link", name="All incidents"))
    page.keyboard.press("Enter")
    expect(incidents(page)).to_have_count(len(titles))


def test_an_incident_keeps_its_requests_after_2000_slower_ones(
    open_logs: OpenLogs, tmp_path: Path
) -> None:
    page = open_logs(crowded(tmp_path / "api.log", 12).path)
    incidents(page).filter(has_text=re.compile(r"\D12 slow requests")).click()
    expect(rows(page)).to_have_count(12)


def test_a_user_has_all_600_requests_of_its_incident(
    open_logs: OpenLogs, tmp_path: Path
) -> None:
    log = Log(tmp_path / "audit.log")
    user = "system:serviceaccount:shop:operator"
    for number in range(600):
        log.audited(MINUTE - number / 100, user, 200, seconds=2)
    page = open_logs(log.path)
    incidents(page).click()
    table(page, "Top users").get_by_role("link", name=user).click()
    settle(page)
    expect(page.locator("#tabs a").first).to_have_text("Requests 600")


def test_an_old_incident_does_not_lead_the_live_page_but_its_link_opens(
    visit: Visit, servers: Servers, log: Log
) -> None:
    url = servers.live(log.path)
    page = visit(url)
    expect(incidents(page)).to_contain_text(["8 slow requests"])
    expect(incidents(page)).to_have_count(1)
    page.get_by_role("combobox", name="Time").select_option("all")
    expect(incidents(page)).to_contain_text(["8 slow requests", "5 slow requests"])
    link = incidents(page).last.get_by_role("link").get_attribute("href")
    assert link
    servers.stop()
    page = visit(servers.live(log.path) + link.replace("last=all&", ""))
    expect(rows(page)).to_have_count(5)
    assert axis_seconds(page) < MINUTE
