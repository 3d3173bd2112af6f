"""One etcd and one kube-apiserver."""

import json
import os
import secrets
import subprocess
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Any

import requests

from stack.clients import ADMIN, EVERYONE, Client
from stack.processes import (
    HOST,
    calls_delayed,
    direct_session,
    free_address,
    frozen,
    get,
    running,
    wait_for,
)

Json = dict[str, Any]

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "users": ["system:apiserver"]},
        {"level": "None", "nonResourceURLs": ["*"]},
        {"level": "Metadata"},
    ],
}


def make_certificate(folder: Path, name: str) -> Path:
    command = (
        f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name}"
        f" -addext subjectAltName=IP:{HOST} -keyout {name}.key -out {name}.crt"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.crt"


def content_type(method: str, path: str) -> str:
    """A PATCH is a server-side apply where it names a field manager, else a merge."""
    if method != "PATCH":
        return "application/json"
    if "fieldManager=" in path:
        return "application/apply-patch+yaml"
    return "application/merge-patch+json"


class Cluster(ExitStack):
    """Its servers get relative paths only, so that the log names no folder."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.log = folder / "kube-apiserver.log"
        self.audit_log = folder / "audit.log"
        self.etcd_log = folder / "etcd.log"
        self.certificate = make_certificate(folder, "serving")
        self.unrelated_certificate = make_certificate(folder, "signing")
        self.starts = 0
        self._address = free_address()
        self._tokens = {client: secrets.token_hex() for client in EVERYONE}
        (folder / "tokens.csv").write_text(
            "".join(
                f"{t},{c.user},{c.user},{c.group}\n" for c, t in self._tokens.items()
            )
        )
        (folder / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))
        self._etcd_url, peer = f"http://{free_address()}", f"http://{free_address()}"
        etcd = [
            os.environ.get("ETCD", "etcd"),
            "--data-dir=etcd",
            "--logger=zap",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        ]
        self._etcd = self.enter_context(running(self.etcd_log, etcd))
        self._apiserver_run = self.enter_context(ExitStack())

    def start_apiserver(self) -> None:
        """Stops the one that runs, if any. The new one appends to the same logs."""
        self._apiserver_run.close()
        wait_for("etcd", lambda: get(f"{self._etcd_url}/health"))
        command = [
            "kube-apiserver",
            "--vmodule=trace=2,controller=2",
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={self._address.split(':')[1]}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.77.0.0/24",
            "--cert-dir=.",
            "--tls-cert-file=serving.crt",
            "--tls-private-key-file=serving.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://localhost",
            "--service-account-key-file=signing.key",
            "--service-account-signing-key-file=signing.key",
            "--audit-policy-file=audit-policy.json",
            f"--audit-log-path={self.audit_log.name}",
        ]
        self._apiserver = self._apiserver_run.enter_context(running(self.log, command))
        self.starts += 1
        wait_for("kube-apiserver", lambda: self.send("GET", "/readyz"))
        wait_for(
            "its namespaces", lambda: self.send("GET", "/api/v1/namespaces/default")
        )

    def compact_etcd(self) -> None:
        """Drops nothing, and makes etcd log its size. The apiserver would in 10 minutes."""
        url = f"{self._etcd_url}/v3/kv/compaction"
        with direct_session() as session:
            session.post(url, json={"revision": 1}, timeout=60).raise_for_status()

    def apiserver_frozen(self) -> AbstractContextManager[None]:
        return frozen(self._apiserver.pid)

    def etcd_frozen(self) -> AbstractContextManager[None]:
        return frozen(self._etcd.pid)

    def etcd_syncs_delayed(self, seconds: float) -> AbstractContextManager[None]:
        log = self.log.with_name("strace.txt")
        return calls_delayed(self._etcd.pid, "fdatasync", seconds, log)

    def kubectl(
        self, *arguments: str, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        command = [
            "kubectl",
            f"--kubeconfig={os.devnull}",
            f"--cache-dir={self.log.with_name('kubectl')}",
            f"--server=https://{self._address}",
            f"--certificate-authority={self.certificate}",
            f"--token={self._tokens[ADMIN]}",
            *arguments,
        ]
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, check=False
        )

    def send(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        client: Client = ADMIN,
        session: requests.Session | None = None,
    ) -> requests.Response:
        headers = {
            "Authorization": f"Bearer {self._tokens[client]}",
            "User-Agent": client.agent,
            "Accept": "application/json, */*",
            "Content-Type": content_type(method, path),
        }
        with nullcontext(session) if session else direct_session() as connection:
            return connection.request(
                method,
                f"https://{self._address}{path}",
                json=body,
                headers=headers,
                verify=str(self.certificate),
                timeout=60,
            )

    def must(
        self, method: str, path: str, body: Json | None = None, client: Client = ADMIN
    ) -> Json:
        response = self.send(method, path, body, client)
        if not response.ok:
            raise RuntimeError(
                f"{method} {path}: {response.status_code} {response.text}"
            )
        answer: Json = response.json()
        return answer
