"""The same log, replayed into the blocks of a Prometheus that never scraped it."""

from dataclasses import replace
from pathlib import Path

import pytest

from recording import Recording
from stack.exporter import binary
from stack.processes import output_of
from stack.prometheus import run_prometheus


def test_a_backfill_answers_rate(recording: Recording, tmp_path: Path) -> None:
    log, history = tmp_path / "kube-apiserver.log", tmp_path / "history.txt"
    log.write_bytes(recording.log)
    output_of(binary(), "replay", "--backfill", history, log)
    output_of(
        "promtool",
        "tsdb",
        "create-blocks-from",
        "openmetrics",
        history,
        tmp_path / "data",
    )

    with run_prometheus(tmp_path, {}) as server:
        backfilled = replace(server, at=recording.end)
        calm = replace(
            server, at=min(freeze.start for freeze in recording.truth.freezes) - 1
        )
        waiting = 'rate(apiserver_log_slow_request_seconds_total{cause="storage"}[1m])'
        assert calm.value(waiting) == 0
        assert backfilled.value(waiting) > 0

        for labels, name in [
            ("webhook outcome reason", "apiserver_log_webhook_failures_total"),
            ("operation verb resource", "apiserver_log_trace_duration_seconds_sum"),
            ("cause", "apiserver_log_stall_duration_seconds_sum"),
            ("group", "apiserver_log_crds"),
        ]:
            live = recording.prometheus.by(labels, name)
            assert backfilled.by(labels, name) == pytest.approx(live), name
