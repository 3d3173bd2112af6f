"""With the apiserver down, neither kubectl nor service discovery works. The exporter does."""

from node import APISERVER, Node
from stack.prometheus import Prometheus
from waiting import becomes


def test_the_exporter_serves_why(broken_node: Node, prometheus: Prometheus) -> None:
    labels = f'apiserver="{APISERVER}", reason="unreadable_file"'
    exits = f"apiserver_log_consecutive_exits{{{labels}}} >= 2"
    becomes(True, lambda: "defaults" in prometheus.by("instance", exits))
    firing = (
        f'ALERTS{{alertname="ApiserverCrashLooping", alertstate="firing", {labels}}}'
    )
    becomes(True, lambda: "pods" in prometheus.by("job", firing))
