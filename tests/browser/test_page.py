"""The report's page, used as a reader would."""

import json
import re
from pathlib import Path

from playwright.sync_api import Page, expect

from pages import (
    SAMPLE,
    Visit,
    finding,
    middle_of_colour,
    rows,
    tab_to,
    table,
    write_report,
)

TRUTH = json.loads(SAMPLE.with_name("sample-truth.json").read_text())
SLOW_REQUESTS = 51
HELD_BY_WEBHOOKS = 11


def test_it_leads_with_the_worst_finding_which_leads_to_its_requests(
    page: Page,
) -> None:
    worst = page.locator("#findings > li").first
    expect(worst).to_contain_text(f"Storage stalled {len(TRUTH['stalls'])} times")
    expect(rows(page)).to_have_count(SLOW_REQUESTS)
    worst.get_by_role("link", name="Show the worst stall").click()
    expect(page.locator("#range")).to_contain_text(
        re.compile(r"09:36:04.* to 09:36:11")
    )
    page.get_by_role("link", name="Show all requests of this time").click()
    expect(page.locator("#count")).to_contain_text("more at other times")


def test_dragging_zooms_and_a_reload_keeps_the_view(page: Page) -> None:
    whole = page.locator("#range").inner_text()
    box = page.locator("#timeline").bounding_box()
    assert box
    page.mouse.move(box["x"] + 110, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 170, box["y"] + 100)
    page.mouse.up()
    expect(page.locator("#tabs a").first).to_have_text("Requests 0")
    zoomed = page.locator("#range").inner_text()
    expect(page).to_have_url(re.compile("to="))
    page.reload()
    expect(page.locator("#range")).to_have_text(zoomed)
    page.get_by_role("button", name="All", exact=True).click()
    expect(page.locator("#range")).to_have_text(whole)


def test_a_cause_can_be_hidden_in_the_list_and_the_timeline(page: Page) -> None:
    assert middle_of_colour(page, "storage")
    page.get_by_role("checkbox", name="storage").uncheck()
    expect(rows(page)).to_have_count(HELD_BY_WEBHOOKS)
    assert not middle_of_colour(page, "storage")


def test_a_bar_has_a_tip_and_opens_its_request(page: Page) -> None:
    bar = middle_of_colour(page, "storage")
    assert bar
    page.mouse.move(*bar)
    expect(page.locator("#tip")).to_contain_text("cause storage")
    page.mouse.click(*bar)
    expect(page.locator("#detail")).to_contain_text("Held by a stall of 4.6 s")


def test_search_finds_a_request_and_its_waterfall_is_to_scale(page: Page) -> None:
    page.get_by_role("searchbox").fill(TRUTH["held_by_webhook_then_etcd"].upper())
    expect(rows(page)).to_have_count(1)
    rows(page).click()
    track, webhook, storage = (
        page.locator(f"#detail .track{bar}").last.bounding_box()
        for bar in ("", " > .webhook", " > .storage")
    )
    assert track and webhook and storage
    assert webhook["x"] + webhook["width"] <= storage["x"] + 2
    assert 0.95 < (webhook["width"] + storage["width"]) / track["width"] < 1.01


def test_a_summary_bar_is_in_time_order(page: Page) -> None:
    page.get_by_role("searchbox").fill(TRUTH["held_by_webhook_then_etcd"])
    rows(page).click()
    webhook, storage = (
        page.locator(f"#detail .summary > .{cause}").first.bounding_box()
        for cause in ("webhook", "storage")
    )
    assert webhook and storage
    assert webhook["x"] + webhook["width"] <= storage["x"] + 2


def test_a_trace_id_is_copied_and_leads_to_jaeger(visit: Visit, tmp_path: Path) -> None:
    page = visit(
        write_report(tmp_path, SAMPLE, "--ui.jaeger-url=http://localhost:1/j/")
    )
    audit_id = TRUTH["held_by_webhook_then_etcd"]
    trace_id = audit_id.replace("-", "")
    page.get_by_role("searchbox").fill(audit_id)
    rows(page).click()
    expect(page.get_by_role("link", name="Open in Jaeger")).to_have_attribute(
        "href", f"http://localhost:1/j/trace/{trace_id}"
    )
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    page.get_by_role("searchbox").fill("")
    page.keyboard.press("Control+v")
    expect(page.get_by_role("searchbox")).to_have_value(trace_id)
    expect(rows(page)).to_have_count(1)


def test_every_finding_of_the_sample_leads_to_something(page: Page) -> None:
    for card in page.locator("#findings > li").all():
        card.get_by_role("link").click()
        expect(rows(page).first).to_be_visible()
        page.go_back()
    finding(page, "restarted").get_by_role("link").click()
    expect(rows(page)).to_contain_text(["start", "exit", "start"])


def test_the_keyboard_is_enough(page: Page) -> None:
    shown, press = page.locator("#range"), page.keyboard.press
    press("Tab")
    press("Enter")
    expect(page.locator("#timeline")).to_be_focused()
    ranges = [shown.inner_text()]
    for key in ("+", "ArrowRight", "0"):
        press(key)
        ranges.append(shown.inner_text())
    assert len(set(ranges)) == 3 and ranges[0] == ranges[-1]

    press("/")
    page.keyboard.type("kube-scheduler")
    expect(rows(page)).to_have_count(3)
    for key in ("Tab", "Tab", "Enter", "ArrowDown"):
        press(key)
    expect(rows(page).nth(1)).to_be_focused()
    expect(page.locator("#detail h3")).to_contain_text("PUT leases from kube-scheduler")
    press("Escape")
    expect(page.locator("#detail")).to_be_hidden()


def test_it_follows_the_system_into_the_dark_unless_told_not_to(page: Page) -> None:
    light, dark = "rgb(244, 245, 247)", "rgb(16, 19, 24)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    assert middle_of_colour(page, "storage"), "the timeline kept its light colours"
    page.get_by_role("button", name="Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_it_fits_a_phone(page: Page) -> None:
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_markup_in_the_log_is_shown_as_text(visit: Visit, tmp_path: Path) -> None:
    markup = "</script><img src=missing.png onerror=document.title='ran'><!--"
    log = tmp_path / "<i>api.log"
    log.write_text(SAMPLE.read_text().replace("user-agent:", f"user-agent:{markup}"))
    page = visit(write_report(tmp_path, log))
    rows(page).first.click()
    expect(page.locator("#detail")).to_contain_text(markup)
    expect(page.locator("img, i")).to_have_count(0)
    expect(page).to_have_title(re.compile("<i>api"))


def test_apiservers_can_be_chosen_and_times_are_in_the_zone(
    visit: Visit, tmp_path: Path
) -> None:
    other = tmp_path / "other.log"
    other.write_text(
        "I0102 09:35:50.000000 1 options.go:263] external host was not specified\n"
    )
    page = visit(write_report(tmp_path, SAMPLE, other, "--timezone", "+05:30"))
    expect(page.locator("#subtitle")).to_contain_text(re.compile(r"15:05:43.*\+05:30"))
    expect(rows(page)).to_have_count(SLOW_REQUESTS)
    page.get_by_role("combobox", name="Apiserver").select_option("other")
    expect(rows(page)).to_have_count(0)


def test_an_empty_window_says_where_the_log_is(visit: Visit, tmp_path: Path) -> None:
    page = visit(write_report(tmp_path, SAMPLE, "--year=2027", "--since", "2030-01-01"))
    expect(page.locator("#cannot-show")).to_contain_text(
        "runs from 2027-01-02 09:35:43"
    )
    expect(page.locator("#timeline")).to_be_hidden()


def test_a_narrowed_page_shows_refusals_and_what_matched_nothing(
    visit: Visit, tmp_path: Path
) -> None:
    event = {
        "auditID": "1",
        "stage": "ResponseComplete",
        "verb": "list",
        "requestURI": "/apis/batch/v1beta1/namespaces/shop/cronjobs",
        "user": {"username": "alice"},
        "responseStatus": {"code": 429},
        "requestReceivedTimestamp": "2027-01-02T03:04:05Z",
        "stageTimestamp": "2027-01-02T03:04:05Z",
        "annotations": {"k8s.io/deprecated": "true", "k8s.io/removed-release": "1.25"},
    }
    log = tmp_path / "audit.log"
    log.write_text(json.dumps(event) + "\n")
    page = visit(write_report(tmp_path, log, "--code=429", "--code=500"))
    expect(page.locator("#subtitle")).to_contain_text("with code 429 or 500")
    expect(page.locator("#findings")).to_contain_text("No request matches --code 500")
    for title, row in [
        ("Top namespaces", "shop1"),
        ("Top users", "alice1"),
        ("Refused requests", "429aliceLIST cronjobs1"),
        ("Deprecated APIs", "batch/v1beta1 cronjobs1.25alice1"),
    ]:
        expect(page.locator("#tables section", has_text=title)).to_contain_text(row)


def test_a_long_table_can_be_skipped_by_keyboard(page: Page) -> None:
    skip = table(page, "Clients with").get_by_role("button", name="Skip this table")
    tab_to(page, skip)
    page.keyboard.press("Enter")
    expect(table(page, "Resources with")).to_be_focused()
