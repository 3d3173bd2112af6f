"""The /metrics page, as other people's parsers read it."""

from prometheus_client.openmetrics.parser import text_string_to_metric_families

from recording import Recording
from stack.processes import get, output_of


def test_promtool_finds_nothing_in_the_text_page(recording: Recording) -> None:
    page = get(f"{recording.exporter_url}/metrics")
    assert page.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert "apiserver_log_webhook_failures_total{" in page.text
    assert output_of("promtool", "check", "metrics", stdin=page.text) == ""


def test_the_openmetrics_page_parses_with_its_exemplars(recording: Recording) -> None:
    media = "application/openmetrics-text; version=1.0.0"
    page = get(f"{recording.exporter_url}/metrics", Accept=media)
    assert page.headers["Content-Type"].startswith(media)
    assert page.headers["Content-Encoding"] == "gzip"
    families = {
        family.name: family for family in text_string_to_metric_families(page.text)
    }
    samples = families["apiserver_log_trace_duration_seconds"].samples
    labels = {
        frozenset(sample.exemplar.labels) for sample in samples if sample.exemplar
    }
    assert labels == {frozenset({"trace_id", "span_id"})}
