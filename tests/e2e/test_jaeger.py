"""From an exemplar or an audit id to a tree in Jaeger."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

import pytest
from playwright.sync_api import Page, expect, sync_playwright

from recording import Recording
from scenario.stage import Truth
from scenario.webhooks import SLOW_MUTATION
from stack.cluster import Json
from stack.jaeger import tags
from stack.webhook_server import SLOW_SECONDS


def tree(recording: Recording, trace_id: str) -> dict[str, Json]:
    """A trace's spans by id, checked to form a tree with no child outside its parent.

    The audit log's record of the same request stands beside that tree, as one span.
    """
    trace = recording.jaeger.trace(trace_id)
    spans = {span["spanID"]: span for span in trace["spans"]}
    roots = []
    for span in trace["spans"]:
        assert not span["warnings"]
        parents = [
            spans[r["spanID"]] for r in span["references"] if r["refType"] == "CHILD_OF"
        ]
        if not parents:
            roots.append(tags(span)["apiserver.log.kind"])
        for parent in parents:
            offset = span["startTime"] - parent["startTime"]
            assert 0 <= offset <= parent["duration"] - span["duration"]
    assert sorted(roots) in (["request", "trace"], ["request"], ["trace"], ["stall"])
    return spans


@pytest.mark.parametrize("family", ["trace", "step", "webhook", "stall", "request"])
def test_every_exemplar_opens_its_span_in_a_tree(
    recording: Recording, family: str
) -> None:
    buckets = f"apiserver_log_{family}_duration_seconds_bucket"
    found = recording.prometheus.api(
        "query_exemplars", query=buckets, end=recording.end
    )
    exemplars = [exemplar for series in found for exemplar in series["exemplars"]]
    assert exemplars
    for exemplar in exemplars:
        span = tree(recording, exemplar["labels"]["trace_id"])[
            exemplar["labels"]["span_id"]
        ]
        assert span["duration"] / 1e6 == pytest.approx(
            float(exemplar["value"]), abs=0.005
        )


def test_a_webhook_and_then_etcd_show_at_their_real_lengths(
    recording: Recording, truth: Truth
) -> None:
    spans = tree(recording, UUID(truth.held_by_webhook_then_etcd).hex).values()
    [webhook] = (
        s for s in spans if s["operationName"].startswith("Call mutating webhook")
    )
    [etcd] = (s for s in spans if s["operationName"].startswith("Create etcd3"))
    assert webhook["duration"] / 1e6 == pytest.approx(SLOW_SECONDS, abs=0.3)
    assert etcd["startTime"] >= webhook["startTime"] + webhook["duration"]
    released = (etcd["startTime"] + etcd["duration"]) / 1e6
    assert any(
        released == pytest.approx(freeze.end, abs=0.3) for freeze in truth.freezes
    )


@contextmanager
def trace_page(recording: Recording, trace_id: str) -> Iterator[Page]:
    jaeger = recording.jaeger.url
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 700})
        page.set_default_timeout(60_000)
        # The UI loads its icon font from the internet. The icons go with it.
        page.route(lambda url: not url.startswith(jaeger), lambda route: route.abort())
        page.goto(f"{jaeger}/trace/{trace_id}?uiEmbed=v0&uiTimelineHideMinimap=1")
        page.add_style_tag(content=".anticon { visibility: hidden }")

        page.locator(".VerticalResizer--dragger").hover()
        page.mouse.down()
        page.mouse.move(440, 100)
        page.mouse.up()
        yield page


def test_the_ui_draws_that_trace(recording: Recording, truth: Truth) -> None:
    with trace_page(recording, UUID(truth.held_by_webhook_then_etcd).hex) as page:
        names = page.locator(".endpoint-name")
        names.filter(has_text="Call mutating webhook").click()
        expect(names).to_contain_text(["Create deployments", "webhook", "Create etcd3"])
        expect(page.locator(".detail-info-wrapper")).to_contain_text(SLOW_MUTATION.name)


def test_the_ui_draws_a_trace_that_reaches_etcds_disk(
    recording: Recording, pytestconfig: pytest.Config
) -> None:
    def work(trace_id: str) -> set[str]:
        spans = tree(recording, trace_id).values()
        return {tags(span).get("apiserver.log.work") for span in spans}

    held = [UUID(audit_id).hex for audit_id in recording.faults["etcd_disk"].held]
    trace_id = next(one for one in held if work(one) >= {"call", "step", "slow_sync"})
    with trace_page(recording, trace_id) as page:
        services = page.locator(".span-svc-name")
        expect(services).to_contain_text(["kube-apiserver-log", "etcd-log"])
        if path := pytestconfig.getoption("screenshot"):
            page.mouse.move(0, 0)
            last = page.locator(".span-row").last.bounding_box()
            clip = {"x": 0, "y": 0, "width": 1200, "height": last["y"] + last["height"]}
            page.screenshot(path=path, clip=clip)
