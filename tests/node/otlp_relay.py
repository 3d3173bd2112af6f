"""Takes metrics by OTLP and hands them to Prometheus, as a Collector would.

Debian builds Prometheus without its OTLP receiver. So this follows that receiver's translation:
`job` and `instance` come from the resource, a counter's name ends in `_total`, and a whole `le` has
no decimals. The samples keep the time of their push.
"""

import json
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from itertools import accumulate

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)
from opentelemetry.proto.metrics.v1.metrics_pb2 import (
    AGGREGATION_TEMPORALITY_CUMULATIVE,
    HistogramDataPoint,
    Metric,
    NumberDataPoint,
)

# As in config/prometheus.yaml.
RELAY_ADDRESS = ("127.0.0.1", 4319)

Labels = dict[str, str]


def sample(
    name: str, labels: Labels, point: NumberDataPoint | HistogramDataPoint, value: float
) -> str:
    labels = labels | {item.key: item.value.string_value for item in point.attributes}
    pairs = ",".join(f"{key}={json.dumps(text)}" for key, text in labels.items())
    return f"{name}{{{pairs}}} {value} {point.time_unix_nano // 1_000_000}\n"


def samples(metric: Metric, labels: Labels) -> Iterator[str]:
    assert not metric.unit, "Prometheus would add the unit to the name"
    name = metric.name
    for point in metric.gauge.data_points:
        yield sample(name, labels, point, point.as_double)
    for point in metric.sum.data_points:
        assert metric.sum.aggregation_temporality == AGGREGATION_TEMPORALITY_CUMULATIVE
        counter = f"{name.removesuffix('_total')}_total"
        yield sample(counter, labels, point, point.as_double)
    for histogram in metric.histogram.data_points:
        bounds = [*(f"{bound:g}" for bound in histogram.explicit_bounds), "+Inf"]
        counts = accumulate(histogram.bucket_counts)
        for bound, count in zip(bounds, counts, strict=True):
            yield sample(f"{name}_bucket", labels | {"le": bound}, histogram, count)
        yield sample(f"{name}_sum", labels, histogram, histogram.sum)
        yield sample(f"{name}_count", labels, histogram, histogram.count)


def exposition(request: ExportMetricsServiceRequest) -> str:
    lines: list[str] = []
    for pushed in request.resource_metrics:
        resource = {a.key: a.value.string_value for a in pushed.resource.attributes}
        labels = {
            "job": resource["service.name"],
            "instance": resource["service.instance.id"],
        }
        for scope in pushed.scope_metrics:
            for metric in scope.metrics:
                lines.extend(samples(metric, labels))
    return "".join(lines)


class Relay(BaseHTTPRequestHandler):
    """Serves the last request, so one exporter may push, and no more than fits one request."""

    page = b""

    @classmethod
    def take(cls, body: bytes) -> None:
        cls.page = exposition(ExportMetricsServiceRequest.FromString(body)).encode()

    def do_GET(self) -> None:
        page = self.page
        self.send_response_only(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)
