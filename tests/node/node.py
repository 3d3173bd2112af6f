"""One kubeadm node, with a real kubelet, containerd and runc. It must run under `isolate`."""

import base64
import json
import os
import shutil
import subprocess
import time
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import requests
import yaml

from images import load_images
from project import Object, run
from stack.clients import ADMIN, Client
from stack.cluster import Cluster, content_type, make_certificate
from stack.processes import calls_delayed, direct_session, frozen
from waiting import becomes, eventually

ADDRESS = "192.0.2.1"
NODE = "cp-1"
APISERVER = f"kube-apiserver-{NODE}"
ETCD = f"etcd-{NODE}"
CONFIG = Path("/run/config")
KUBERNETES = Path("/etc/kubernetes")
CONTAINERD_SOCKET = Path("/run/containerd/containerd.sock")
POD_LOGS = Path("/var/log/pods")
# Only the release `full` follows it, so a test may spoil it.
SPARE_LOG = Path("/var/log/kubernetes/audit/spare.log")


class Node(Cluster):
    """The end-to-end suite's scenario plays on it as on that suite's own cluster."""

    def __init__(self, folder: Path) -> None:
        # A Cluster would start servers of its own.
        ExitStack.__init__(self)
        assert os.environ.get("ISOLATED"), "start these tests with tests/node/run"
        self.folder = folder
        # For the scenario's webhooks.
        self.certificate = make_certificate(folder, "serving")
        self.unrelated_certificate = make_certificate(folder, "signing")

    def boot(self) -> None:
        shutil.copytree(Path(__file__).with_name("config"), CONFIG)
        Path("/run/cni-plugins").symlink_to(os.environ["CNI_PLUGINS"])
        # The pods' logs outlast the node, for whoever looks into a failure.
        (self.folder / "pods").mkdir(mode=0o750)
        POD_LOGS.mkdir()
        run("mount", "--bind", self.folder / "pods", POD_LOGS)

        self.start("containerd", f"--config={CONFIG}/containerd.toml")
        eventually(CONTAINERD_SOCKET.exists)
        load_images()
        for phase in "certs all", "kubeconfig all", "etcd local", "control-plane all":
            kubeadm_init(phase)
        self.save_credentials()
        self.start_kubelet()

        eventually(lambda: self.send("GET", "/readyz").ok)
        eventually(lambda: self.send("GET", f"/api/v1/nodes/{NODE}").ok)
        kubeadm_init("upload-config all")
        kubeadm_init("mark-control-plane")
        becomes("True", lambda: readiness(self.must("GET", f"/api/v1/nodes/{NODE}")))

    def start(self, *command: str) -> None:
        """The process ends with the namespace."""
        with (self.folder / f"{Path(command[0]).name}.log").open("ab") as log:
            subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    def save_credentials(self) -> None:
        kubeconfig = KUBERNETES / "super-admin.conf"
        os.environ["KUBECONFIG"] = str(kubeconfig)
        user = yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]
        parts = user["client-certificate-data"], user["client-key-data"]
        (CONFIG / "admin.pem").write_bytes(b"".join(map(base64.b64decode, parts)))

    def start_kubelet(self) -> None:
        *_, settings = yaml.safe_load_all((CONFIG / "kubeadm.yaml").read_text())
        config = Path("/var/lib/kubelet/config.yaml")
        config.parent.mkdir(exist_ok=True)
        config.write_text(json.dumps(settings))
        # `kubeadm upgrade` looks here for what `kubeadm init` found out about the node.
        instance = {"containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}"}
        config.with_name("instance-config.yaml").write_text(json.dumps(instance))
        self.start(
            "kubelet",
            f"--config={config}",
            f"--kubeconfig={KUBERNETES}/kubelet.conf",
            f"--node-ip={ADDRESS}",
        )

    def send(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        client: Client = ADMIN,
        session: requests.Session | None = None,
    ) -> requests.Response:
        """Poses as `client`, on a connection of its own."""
        assert session is None
        headers = {
            "User-Agent": client.agent,
            "Content-Type": content_type(method, path),
        }
        if client != ADMIN:
            headers["Impersonate-User"] = client.user
            headers["Impersonate-Group"] = client.group
        with admin_session() as admin:
            url = f"https://{ADDRESS}:6443{path}"
            return admin.request(method, url, json=body, headers=headers, timeout=60)

    def pods(self, selector: str) -> list[Object]:
        answer = self.send("GET", f"/api/v1/pods?labelSelector={selector}")
        answer.raise_for_status()
        return list(answer.json()["items"])

    def ready_pod(self, selector: str) -> Object:
        """Waits until exactly one pod has these labels, and is ready."""
        becomes(["True"], lambda: [readiness(pod) for pod in self.pods(selector)])
        return self.pods(selector)[0]

    def create_namespace(self, name: str, **labels: str) -> None:
        metadata = {"name": name, "labels": labels}
        self.must("POST", "/api/v1/namespaces", {"metadata": metadata})
        account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
        eventually(lambda: self.send("GET", account).ok)

    def compact_etcd(self) -> None:
        pki = KUBERNETES / "pki/etcd"
        with direct_session() as session:
            session.verify = f"{pki}/ca.crt"
            session.cert = f"{pki}/peer.crt", f"{pki}/peer.key"
            url = f"https://{ADDRESS}:2379/v3/kv/compaction"
            session.post(url, json={"revision": 1}, timeout=60).raise_for_status()

    def etcd_frozen(self) -> AbstractContextManager[None]:
        return frozen(pid_of("etcd"))

    def etcd_syncs_delayed(self, seconds: float) -> AbstractContextManager[None]:
        log = self.folder / f"strace-{time.time_ns()}.log"
        return calls_delayed(pid_of("etcd"), "fdatasync", seconds, log)


def pid_of(program: str) -> int:
    """Only the node's own processes are visible."""
    return int(run("pgrep", "--oldest", "--exact", program))


def kubeadm_init(phase: str) -> None:
    run("kubeadm", "init", "phase", *phase.split(), f"--config={CONFIG}/kubeadm.yaml")


def admin_session() -> requests.Session:
    session = direct_session()
    session.verify = str(KUBERNETES / "pki/ca.crt")
    session.cert = str(CONFIG / "admin.pem")
    return session


def readiness(item: Object) -> str:
    """The status of a pod's or node's Ready condition, or what keeps it from that."""
    if "deletionTimestamp" in item["metadata"]:
        return "terminating"
    conditions = {c["type"]: c["status"] for c in item["status"].get("conditions", [])}
    if conditions.get("Ready") == "True":
        return "True"
    return json.dumps(item["status"].get("containerStatuses", conditions))


def log_folder(pod: Object, container: str) -> Path:
    metadata = pod["metadata"]
    pattern = f"{metadata['namespace']}_{metadata['name']}_*/{container}"
    return max(POD_LOGS.glob(pattern), key=lambda folder: folder.stat().st_mtime)


def log_of(pod: Object, container: str = "exporter") -> str:
    files = sorted(log_folder(pod, container).glob("*.log"))
    return "".join(path.read_text() for path in files)
