"""Reads a running exporter's metrics."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import requests
from prometheus_client.parser import text_string_to_metric_families

TRACES = "apiserver_log_trace_duration_seconds_count"
DEFAULT_URL = "http://127.0.0.1:10171"

T = TypeVar("T")


def get(url: str, **options: Any) -> requests.Response:
    with requests.Session() as session:
        session.trust_env = False
        return session.get(url, timeout=10, **options)


def total(name: str, url: str = DEFAULT_URL, **labels: str) -> float:
    """The sum of a metric's samples that have these labels."""
    response = get(f"{url}/metrics")
    response.raise_for_status()
    return sum(
        sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def wait_for(
    expected: T, read: Callable[[], T], seconds: float = 30, pause: float = 0.05
) -> None:
    deadline = time.monotonic() + seconds
    while True:
        seen: T | OSError
        try:
            seen = read()
        except OSError as error:
            seen = error
        if seen == expected:
            return
        assert time.monotonic() < deadline, f"expected {expected!r}, last saw {seen!r}"
        time.sleep(pause)
