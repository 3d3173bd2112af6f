import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from project import CHART, NAME, ROOT, daemonset_pod, only, render, run, value_set

VALUE_SETS = sorted(
    path.name.removesuffix("-values.yaml") for path in (CHART / "ci").iterdir()
)


@pytest.mark.parametrize(
    "flags", [[], *([value_set(name)] for name in VALUE_SETS)], ids=str
)
def test_lint(flags: list[str]) -> None:
    run("helm", "lint", "--strict", CHART, *flags)


@pytest.mark.parametrize(
    ("setting", "blamed"),
    [
        ("podmonitor.enabled=true", "podmonitor"),
        ("audit.enable=true", "enable"),
        ("audit.enabled=yes", "/audit/enabled"),
        ("audit.path=audit.log", "/audit/path"),
        ("audit.path=/audit.log", "/audit/path"),
        ("logPaths={relative.log}", "/logPaths/0"),
        ("stateDir=/", "/stateDir"),
        ("otlp.endpoint=jaeger:4318", "/otlp/endpoint"),
        ("otlp.protocol=thrift", "/otlp/protocol"),
        ("port=70000", "/port"),
        ("port=443", "/port"),
        ("tls.clientAuth=true", "/tls/secretName"),
        ("log.level=loud", "/log/level"),
        ("podMonitor.interval=30", "/podMonitor/interval"),
        ("prometheusRule.runbookUrl=runbooks.md", "/prometheusRule/runbookUrl"),
        ("prometheusRule.runbookUrl=https://a.test/#b", "/prometheusRule/runbookUrl"),
        (
            "dashboards.labels.grafana_dashboard=1",
            "/dashboards/labels/grafana_dashboard",
        ),
    ],
)
def test_schema_refuses(setting: str, blamed: str) -> None:
    done = subprocess.run(
        ["helm", "template", CHART, "--set", setting],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode != 0
    assert "schema" in done.stderr
    assert blamed in done.stderr


def test_defaults_need_no_operator_and_hold_no_credentials() -> None:
    assert {item["kind"] for item in render()} == {"DaemonSet", "ServiceAccount"}
    assert daemonset_pod()["automountServiceAccountToken"] is False


@pytest.mark.parametrize(
    ("flags", "namespace"),
    [
        (["--namespace=default"], "kube-system"),
        (["--namespace=monitoring"], "monitoring"),
        (["--set=namespaceOverride=default"], "default"),
    ],
)
def test_namespace(flags: list[str], namespace: str) -> None:
    rendered = render(value_set("monitoring"), *flags)
    assert {item["metadata"]["namespace"] for item in rendered} == {namespace}


def test_openshift_lets_the_service_account_mount_host_paths() -> None:
    flags = ["--api-versions=security.openshift.io/v1", "--namespace=logs"]
    binding = only("RoleBinding", render(*flags))
    account = daemonset_pod(*flags)["serviceAccountName"]
    assert binding["roleRef"]["name"] == "system:openshift:scc:privileged"
    assert binding["subjects"] == [
        {"kind": "ServiceAccount", "name": account, "namespace": "logs"}
    ]


@pytest.mark.parametrize(
    ("flags", "roles"),
    [
        ([], ["control-plane"]),
        (['--set-json=affinity={"podAffinity":{}}'], ["control-plane"]),
        (["--api-versions=security.openshift.io/v1"], ["control-plane", "master"]),
        (['--set-json=affinity={"nodeAffinity":{"own":1}}'], []),
        (["--set=controlPlaneOnly=false"], []),
    ],
)
def test_node_roles(flags: list[str], roles: list[str]) -> None:
    affinity = json.dumps(daemonset_pod(*flags).get("affinity"))
    assert re.findall(r"node-role.kubernetes.io/([\w-]+)", affinity) == roles


def test_two_releases_keep_their_state_apart() -> None:
    def state(name: str) -> str:
        volumes = daemonset_pod(f"--set=fullnameOverride={name}")["volumes"]
        return next(
            item["hostPath"]["path"] for item in volumes if item["name"] == "state"
        )

    assert state("one") != state("two")


def test_pod_monitor_finds_the_pods_in_place_of_the_annotations() -> None:
    rendered = render(value_set("monitoring"))
    monitor, pod = (
        only("PodMonitor", rendered),
        only("DaemonSet", rendered)["spec"]["template"],
    )
    labels, ports = pod["metadata"]["labels"], pod["spec"]["containers"][0]["ports"]
    assert monitor["metadata"]["labels"]["release"] == "monitoring"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= labels.items()
    assert labels[monitor["spec"]["jobLabel"]] == NAME
    assert monitor["spec"]["podMetricsEndpoints"][0]["port"] in [
        port["name"] for port in ports
    ]
    assert "annotations" not in pod["metadata"]


def test_every_alert_links_to_the_runbooks_at_the_given_url() -> None:
    url = "https://wiki.example/sre/runbooks?rev=2"
    rendered = render(value_set("monitoring"), f"--set=prometheusRule.runbookUrl={url}")
    groups = only("PrometheusRule", rendered)["spec"]["groups"]
    alerts = [rule for group in groups for rule in group["rules"] if "alert" in rule]
    assert alerts
    for alert in alerts:
        assert alert["annotations"]["runbook_url"] == f"{url}#{alert['alert'].lower()}"


def test_a_packaged_chart_carries_the_alerts_and_dashboards(tmp_path: Path) -> None:
    run("helm", "package", CHART, "--destination", tmp_path)
    rendered = render(value_set("monitoring"), chart=next(tmp_path.glob("*.tgz")))

    alerts = yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    assert only("PrometheusRule", rendered)["spec"] == alerts
    config_maps = [item for item in rendered if item["kind"] == "ConfigMap"]
    assert {
        item["metadata"]["labels"]["grafana_dashboard"] for item in config_maps
    } == {"1"}
    assert {
        name: json.loads(text)
        for item in config_maps
        for name, text in item["data"].items()
    } == {
        path.name: json.loads(path.read_text())
        for path in ROOT.glob("dashboards/*.json")
    }
