"""On a node whose apiserver has kubeadm's flags and no other."""

import shutil
import subprocess
from pathlib import Path

import apiserver
from monitoring import total
from node import APISERVER, Node, log_of
from project import DEPLOY, NAME, run
from releases import Release
from stack.processes import get
from stack.prometheus import Prometheus
from waiting import becomes

INFO = "apiserver_log_apiserver_info"


def test_default_values_become_ready_and_are_discovered(
    defaults: Release, prometheus: Prometheus
) -> None:
    assert "--vmodule" not in apiserver.MANIFEST.read_text()
    pod = defaults.pod()
    assert pod["metadata"]["namespace"] == "kube-system"
    labels = {"instance": defaults.name, "apiserver": APISERVER, "version": "v1.34.3"}
    becomes(1, lambda: total(prometheus, INFO, **labels))
    assert "WARN" not in log_of(pod)


def test_the_container_is_confined(defaults: Release) -> None:
    container = defaults.pod()["status"]["containerStatuses"][0]["containerID"]
    tasks = run("ctr", "--namespace=k8s.io", "tasks", "list").splitlines()
    pids = dict(task.split()[:2] for task in tasks)
    process = Path("/proc", pids[container.removeprefix("containerd://")])
    lines = (process / "status").read_text().splitlines()
    status = {key: text.strip() for key, _, text in (s.partition(":") for s in lines)}
    assert int(status["CapBnd"], 16) == 0
    assert status["NoNewPrivs"] == "1"
    assert status["Seccomp"] == "2"  # A filter is in force.
    mounts = [line.split() for line in (process / "mounts").read_text().splitlines()]
    modes = {point: options[:2] for _, point, _, options, *_ in mounts}
    assert [modes["/"], modes["/var/log/pods"], modes["/state"]] == ["ro", "ro", "rw"]


def test_port_forward_shows_the_live_report(defaults: Release) -> None:
    defaults.pod()
    target = f"daemonset/{defaults.name}-{NAME}"
    command = ["kubectl", "-n", "kube-system", "port-forward", target, "10172"]
    with subprocess.Popen(command) as tunnel:
        try:
            becomes(True, lambda: APISERVER in get("http://localhost:10172/").text)
        finally:
            tunnel.terminate()


def test_the_plain_manifests(node: Node, prometheus: Prometheus) -> None:
    run("kubectl", "apply", "--kustomize", DEPLOY / "manifests")
    selector = f"app.kubernetes.io/instance={NAME}"
    try:
        node.ready_pod(selector)
        becomes(1, lambda: total(prometheus, INFO, instance=NAME, apiserver=APISERVER))
    finally:
        run("kubectl", "delete", "--kustomize", DEPLOY / "manifests")
        becomes([], lambda: node.pods(selector))
        # The sidecar would take this state for its own.
        shutil.rmtree(f"/var/lib/{NAME}")
