"""The real apiserver's strict validation of everything in deploy/."""

import re
from pathlib import Path
from subprocess import CompletedProcess

import pytest
import yaml

from recording import Recording
from repository import CHART, DEPLOY
from scenario.crds import definition, establish
from stack.cluster import Cluster
from stack.processes import output_of

SIDECAR = DEPLOY / "sidecar"


@pytest.fixture(scope="module")
def cluster(recording: Recording) -> Cluster:
    """With what a full cluster that runs the Prometheus Operator would have."""
    schemas = yaml.safe_load(
        Path(__file__).with_name("monitoring-crds.yaml").read_text()
    )
    for kind, spec in schemas.items():
        schema = {"type": "object", "required": ["spec"], "properties": {"spec": spec}}
        establish(
            recording.cluster, definition(kind, "monitoring.coreos.com", schema=schema)
        )
    account = {"metadata": {"name": "default"}}
    recording.cluster.must(
        "POST", "/api/v1/namespaces/kube-system/serviceaccounts", account
    )
    return recording.cluster


def submit(
    cluster: Cluster, manifests: str, namespace: str = "kube-system"
) -> CompletedProcess[str]:
    strict = ["--dry-run=server", "--validate=strict"]
    return cluster.kubectl(
        "create", *strict, "-n", namespace, "-f", "-", stdin=manifests
    )


def assert_accepted(
    cluster: Cluster, manifests: str, namespace: str = "kube-system", warning: str = ""
) -> None:
    done = submit(cluster, manifests, namespace)
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(warning, done.stderr), done.stderr
    objects = list(filter(None, yaml.safe_load_all(manifests)))
    assert done.stdout.count("created (server dry run)") == len(objects) > 0


def render(*flags: str | Path) -> str:
    return output_of(
        "helm", "template", "exporter", CHART, "--namespace=kube-system", *flags
    )


@pytest.mark.parametrize(
    "values", sorted(CHART.glob("ci/*.yaml")), ids=lambda path: path.stem
)
def test_the_chart_with_each_value_set(cluster: Cluster, values: Path) -> None:
    assert_accepted(cluster, render("--values", values))


def test_the_chart_on_openshift(cluster: Cluster) -> None:
    manifests = render("--api-versions=security.openshift.io/v1")
    # Some of its control planes have only this deprecated label.
    assert_accepted(
        cluster, manifests, warning="Warning: .*node-role.kubernetes.io/master .*\n"
    )


@pytest.mark.parametrize("folder", ["manifests", "kube-prometheus-stack"])
def test_the_kustomizations(cluster: Cluster, folder: str) -> None:
    assert_accepted(cluster, output_of("kustomize", "build", DEPLOY / folder))


def test_the_hosted_control_plane_meets_the_restricted_level(cluster: Cluster) -> None:
    labels = {"pod-security.kubernetes.io/warn": "restricted"}
    cluster.must(
        "POST", "/api/v1/namespaces", {"metadata": {"name": "hosted", "labels": labels}}
    )
    assert_accepted(
        cluster, (SIDECAR / "hosted-control-plane.yaml").read_text(), "hosted"
    )


def test_the_static_pod_that_kubeadm_patches(cluster: Cluster, tmp_path: Path) -> None:
    settings = yaml.safe_load((SIDECAR / "kubeadm-traces.yaml").read_text())
    # Each of these keeps kubeadm from asking the network or this machine.
    settings["kubernetesVersion"] = cluster.must("GET", "/version")["gitVersion"]
    node = {
        "apiVersion": settings["apiVersion"],
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
        "nodeRegistration": {
            "name": "node",
            "criSocket": f"unix://{tmp_path}/cri.sock",
        },
        "patches": {"directory": str(SIDECAR / "kubeadm-patches")},
    }
    config = tmp_path / "kubeadm.yaml"
    config.write_text(yaml.safe_dump_all([node, settings]))
    phase = ["kubeadm", "init", "phase", "control-plane", "apiserver"]
    output_of(
        *phase, "--dry-run", "--config", config, KUBEADM_INIT_DRYRUN_DIR=str(tmp_path)
    )

    [pod] = (path.read_text() for path in tmp_path.rglob("kube-apiserver.yaml"))
    apiserver, exporter = yaml.safe_load(pod)["spec"]["containers"]
    assert "--vmodule=trace=2,controller=2" in apiserver["command"]
    assert exporter["image"].startswith("apiserver-log-exporter")
    assert_accepted(cluster, pod)


@pytest.mark.parametrize(
    "field", ["readOnlyRootFilesystem", "podMetricsEndpoints", "expr"]
)
def test_a_misspelled_field_is_refused(cluster: Cluster, field: str) -> None:
    manifests = render("--values", CHART / "ci/monitoring-values.yaml")
    done = submit(cluster, manifests.replace(f" {field}:", f" {field}Typo:"))
    assert "unknown field" in done.stderr
    assert done.returncode != 0
