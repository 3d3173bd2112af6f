"""On a node whose apiserver logs no traces, etcd's log alone names the cause."""

import apiserver
from node import APISERVER, ETCD, Node
from releases import Release
from slow_disk import write_to_a_slow_disk
from stack.prometheus import Prometheus
from waiting import becomes, eventually

# The alert leaves out an exporter's first minute, and then needs one quiet step of its subquery.
CALM_SECONDS = 60 + 15


def test_prometheus_shows_the_cause(
    node: Node, defaults: Release, prometheus: Prometheus
) -> None:
    def incidents() -> float:
        labels = (
            f'instance="{defaults.name}", apiserver="{APISERVER}", cause="etcd_disk"'
        )
        return prometheus.value(f"apiserver_log_incidents_total{{{labels}}}")

    assert "--vmodule" not in apiserver.MANIFEST.read_text()
    age = f'time() - process_start_time_seconds{{instance="{defaults.name}"}}'
    eventually(lambda: prometheus.query(f"{age} > {CALM_SECONDS}"))
    before = incidents()
    write_to_a_slow_disk(node)
    eventually(lambda: incidents() > before)
    firing = 'ALERTS{alertname="ApiserverEtcdDiskSlow", alertstate="firing"}'
    becomes([ETCD], lambda: list(prometheus.by("subject", firing)))
