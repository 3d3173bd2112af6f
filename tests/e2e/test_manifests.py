"""The real apiserver's strict validation of the chart and the manifests."""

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


@pytest.fixture(scope="module")
def cluster(recording: Recording) -> Cluster:
    """With the kinds that the Prometheus Operator adds."""
    schemas = yaml.safe_load(
        Path(__file__).with_name("monitoring-crds.yaml").read_text()
    )
    for kind, spec in schemas.items():
        schema = {"type": "object", "required": ["spec"], "properties": {"spec": spec}}
        establish(
            recording.cluster, definition(kind, "monitoring.coreos.com", schema=schema)
        )
    return recording.cluster


def submit(cluster: Cluster, manifests: str) -> CompletedProcess[str]:
    strict = ["--dry-run=server", "--validate=strict"]
    return cluster.kubectl(
        "create", *strict, "-n", "kube-system", "-f", "-", stdin=manifests
    )


def assert_accepted(cluster: Cluster, manifests: str, warning: str = "") -> None:
    done = submit(cluster, manifests)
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


@pytest.mark.parametrize(
    "field", ["readOnlyRootFilesystem", "podMetricsEndpoints", "expr"]
)
def test_a_misspelled_field_is_refused(cluster: Cluster, field: str) -> None:
    manifests = render("--values", CHART / "ci/monitoring-values.yaml")
    done = submit(cluster, manifests.replace(f" {field}:", f" {field}Typo:"))
    assert "unknown field" in done.stderr
    assert done.returncode != 0
