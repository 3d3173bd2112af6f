"""The chart's other values, each as a release. They all start together."""

import json
import os
import socket
from collections.abc import Iterator
from pathlib import Path

import pytest
import requests

from images import PAUSE
from logs import audit_event, cri, slow_request
from monitoring import total
from node import APISERVER, CONFIG, Node, log_folder, log_of
from project import run, value_set
from releases import Release
from scrape import TRACES, get
from stack.prometheus import Prometheus
from waiting import becomes, eventually

INFO = "apiserver_log_apiserver_info"
UNREADABLE = "apiserver_log_exporter_unreadable_files"
NON_ROOT = 65532
NOBODY = 65534
DOCKER_LOG = Path("/var/lib/docker/containers/3f2a/3f2a-json.log")
TALOS_AUDIT_LOG = Path("/var/log/audit/kube/kube-apiserver.log")
# The password is the one in config/prometheus.yaml.
PASSWORD_HASH = "$2y$04$oZNb22L9RUcx9XXgFi6pk.IUZ2rTqcNW7Zc7tlJEZY25G/MdS0ZZO"
WEB_CONFIG = f"basic_auth_users: {{prometheus: {PASSWORD_HASH}}}"


def logs_of(runtime: str) -> str:
    return f"--set=logPaths={{/var/log/pods/*_*/{runtime}/*.log}}"


def non_root(name: str) -> list[str]:
    return [value_set("non-root"), f"--set=stateDir=/var/lib/{name}"]


TLS = [value_set("tls"), "--set=podMonitor.enabled=false"]
FLAGS = {
    "non-root": non_root("non-root"),
    "tls": [*TLS, "--set=tls.clientAuth=false"],
    "client-auth": TLS,
    "password": [
        "--set=extraArgs={--web.config.file=/etc/web/config.yaml}",
        '--set-json=extraVolumes=[{"name":"web","secret":{"secretName":"web"}}]',
        '--set-json=extraVolumeMounts=[{"name":"web","mountPath":"/etc/web"}]',
    ],
    "host-network": [value_set("host-network"), "--set=port=10181"],
    "talos": [value_set("talos-audit")],
    "cri-o": [logs_of("cri-o")],
    "cri-o-non-root": [logs_of("cri-o"), *non_root("cri-o-non-root")],
    "docker": [logs_of("docker"), value_set("docker")],
    "docker-unmounted": [logs_of("docker")],
}


def write(path: Path, text: str, mode: int) -> None:
    path.parent.mkdir(parents=True)
    path.write_text(text)
    path.chmod(mode)


def lay_out_logs_of_other_systems(node: Node) -> None:
    """They lie in the folder of a pod that runs, as the kubelet removes any other."""
    node.create_namespace("others")
    tolerant = {"spec": {"tolerations": [{"operator": "Exists"}]}}
    overrides = f"--overrides={json.dumps(tolerant)}"
    run("kubectl", "run", "other", "--namespace=others", f"--image={PAUSE}", overrides)
    folder = log_folder(node.ready_pod("run=other"), "other").parent
    write(folder / "cri-o/0.log", cri(slow_request()), 0o600)

    write(DOCKER_LOG, docker(slow_request()), 0o640)
    DOCKER_LOG.with_name("config.v2.json").write_text("{}")
    (folder / "docker").mkdir()
    (folder / "docker/0.log").symlink_to(DOCKER_LOG)

    write(TALOS_AUDIT_LOG, audit_event(), 0o600)
    TALOS_AUDIT_LOG.parent.chmod(0o700)
    for path in TALOS_AUDIT_LOG, TALOS_AUDIT_LOG.parent:
        os.chown(path, NOBODY, NOBODY)


def docker(text: str) -> str:
    """The same lines as Docker's json-file driver writes them."""
    records = (line.split(" ", 3) for line in cri(text).splitlines(keepends=True))
    return "".join(
        json.dumps({"log": log, "stream": stream, "time": time}, separators=(",", ":"))
        + "\n"
        for time, stream, _, log in records
    )


@pytest.fixture(scope="module")
def releases(node: Node, prometheus: Prometheus) -> Iterator[dict[str, Release]]:
    lay_out_logs_of_other_systems(node)
    secret = ["kubectl", "--namespace=kube-system", "create", "secret", "generic"]
    files = [f"--from-file={name}" for name in ("tls.crt", "tls.key", "ca.crt")]
    run(*secret, "exporter-tls", *files, cwd=CONFIG)
    run(*secret, "web", f"--from-literal=config.yaml={WEB_CONFIG}")
    for name in "non-root", "cri-o-non-root":
        run("install", "-d", f"--owner={NON_ROOT}", "--mode=700", f"/var/lib/{name}")

    releases = {name: Release(node, name) for name in FLAGS}
    for name, release in releases.items():
        release.install(*FLAGS[name])
    yield releases
    run("helm", "uninstall", *releases)


@pytest.mark.parametrize(
    "name", ["non-root", "tls", "client-auth", "password", "host-network", "talos"]
)
def test_becomes_ready_and_is_scraped(
    releases: dict[str, Release], prometheus: Prometheus, name: str
) -> None:
    pod = releases[name].pod()
    becomes(1, lambda: total(prometheus, INFO, instance=name, apiserver=APISERVER))
    assert "WARN" not in log_of(pod)


def test_non_root_saves_its_state(releases: dict[str, Release]) -> None:
    state = Path("/var/lib/non-root")
    eventually(lambda: list(state.glob("*.metrics.*")))
    assert {path.stat().st_uid for path in state.glob("*.metrics.*")} == {NON_ROOT}


@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
def test_a_scraper_without_credentials_is_refused(releases: dict[str, Release]) -> None:
    assert get(f"{releases['password'].url()}/metrics").status_code == 401
    assert get(f"{releases['tls'].url('https')}/metrics", verify=False).ok
    with pytest.raises(requests.ConnectionError):
        get(f"{releases['client-auth'].url('https')}/metrics", verify=False)


@pytest.mark.parametrize("name", ["non-root", "host-network"])
def test_the_live_report_stays_in_the_pod(
    releases: dict[str, Release], name: str
) -> None:
    pod = releases[name].pod()
    for address in pod["status"]["podIP"], "127.0.0.1":
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((address, 10172))


def test_the_audit_log_of_talos_joins_its_apiserver(
    releases: dict[str, Release], prometheus: Prometheus
) -> None:
    labels = {"instance": "talos", "apiserver": APISERVER, "log": "audit"}
    becomes(1, lambda: total(prometheus, "apiserver_log_requests_total", **labels))


@pytest.mark.parametrize("name", ["cri-o", "docker"])
def test_the_log_of_another_runtime_is_read(
    releases: dict[str, Release], prometheus: Prometheus, name: str
) -> None:
    becomes(1, lambda: total(prometheus, TRACES, instance=name, apiserver="other"))
    assert "WARN" not in log_of(releases[name].pod())


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("cri-o-non-root", "Run as a user that may read it"),
        ("docker-unmounted", f"it is a link to {DOCKER_LOG}"),
    ],
)
def test_a_log_out_of_reach_is_explained(
    releases: dict[str, Release], prometheus: Prometheus, name: str, advice: str
) -> None:
    becomes(1, lambda: total(prometheus, UNREADABLE, instance=name))
    assert advice in log_of(releases[name].pod())
