"""Helm releases of the chart. Each has its own state, so many can run side by side."""

from dataclasses import dataclass

from node import Node
from project import CHART, Object, run
from waiting import becomes


@dataclass(frozen=True)
class Release:
    """Prometheus gives its series the release's name as `instance`."""

    node: Node
    name: str

    def install(self, *flags: str) -> None:
        run("helm", "install", self.name, CHART, *flags)

    def upgrade(self, *flags: str) -> None:
        """Returns when the old pod is gone and the new one is ready."""
        old = self.pod()["metadata"]["uid"]
        run("helm", "upgrade", self.name, CHART, "--reuse-values", *flags)
        becomes(False, lambda: old in [pod["metadata"]["uid"] for pod in self.pods()])
        self.pod()

    def uninstall(self) -> None:
        run("helm", "uninstall", self.name)

    @property
    def selector(self) -> str:
        return f"app.kubernetes.io/instance={self.name}"

    def pods(self) -> list[Object]:
        return self.node.pods(self.selector)

    def pod(self) -> Object:
        return self.node.ready_pod(self.selector)

    def url(self, scheme: str = "http") -> str:
        pod = self.pod()
        port = pod["spec"]["containers"][0]["ports"][0]["containerPort"]
        return f"{scheme}://{pod['status']['podIP']}:{port}"
