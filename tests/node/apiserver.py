"""Changes the static pod of the apiserver, or of another part of the control plane."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from node import CONFIG, KUBERNETES, Node, kubeadm_init
from project import DEPLOY, Object, run
from waiting import eventually

MANIFEST = KUBERNETES / "manifests/kube-apiserver.yaml"
SIDECAR = DEPLOY / "sidecar"


def manifest(path: Path = MANIFEST) -> Object:
    pod: Object = yaml.safe_load(path.read_text())
    return pod


def write_manifest(pod: Object, path: Path = MANIFEST) -> None:
    # The kubelet passes over hidden files, so it never sees half a manifest.
    draft = path.with_name(".draft")
    draft.write_text(yaml.safe_dump(pod))
    draft.rename(path)


def start_time(node: Node) -> str:
    """Tells one process of the apiserver from the next."""
    page = node.send("GET", "/metrics")
    page.raise_for_status()
    lines = page.text.splitlines()
    return next(line for line in lines if line.startswith("process_start_time_seconds"))


@contextmanager
def restarting(node: Node) -> Iterator[None]:
    """Afterwards, waits until a new process is ready."""
    before = start_time(node)
    yield
    eventually(lambda: node.send("GET", "/readyz").ok and start_time(node) != before)


def restart(node: Node) -> None:
    """Any change to the manifest makes a new pod, with a new folder of logs."""
    pod = manifest()
    pod["metadata"]["annotations"]["restart"] = str(uuid.uuid4())
    with restarting(node):
        write_manifest(pod)


def turn_on_logs_and_add_the_sidecar(node: Node) -> None:
    """Follows docs/deploy.md, for traces, the request lines, the audit log and the sidecar."""
    traces = yaml.safe_load((SIDECAR / "kubeadm-traces.yaml").read_text())
    (vmodule,) = traces["apiServer"]["extraArgs"]
    vmodule["value"] += ",httplog=3"
    settings = yaml.safe_load((CONFIG / "logging.yaml").read_text())
    settings["extraArgs"].append(vmodule)

    config = CONFIG / "kubeadm.yaml"
    init, cluster, kubelet = yaml.safe_load_all(config.read_text())
    cluster["apiServer"] = settings
    config.write_text(yaml.safe_dump_all([init, cluster, kubelet]))
    kubeadm_init("upload-config kubeadm")
    with restarting(node):
        run(
            *["kubeadm", "upgrade", "node", "phase", "control-plane"],
            f"--patches={SIDECAR}/kubeadm-patches",
            "--etcd-upgrade=false",
            "--certificate-renewal=false",
        )
