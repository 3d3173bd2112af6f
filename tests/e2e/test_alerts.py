"""The shipped rules, as the real Prometheus evaluated them after the scenario."""

import re

import pytest
import yaml

from incident import Incident
from repository import ALERTS

EXPRESSIONS = {
    rule["alert"]: rule["expr"]
    for group in yaml.safe_load(ALERTS.read_text())["groups"]
    for rule in group["rules"]
}
CAUSED = {
    "ApiserverEtcdErrors",
    "ApiserverLeaseUpdatesSlow",
    "ApiserverProblemPersisting",
    "ApiserverRestarted",
    "ApiserverStalling",
    "ApiserverWebhookFailingClosed",
    "ApiserverWebhookFailingOpen",
}
# The scenario comes close to their thresholds, so its seed and timing decide.
BORDERLINE = {
    "ApiserverCredentialsRefused",
    "ApiserverDependencyFailing",
    "ApiserverRequestsFailing",
    "ApiserverSlowRequestsSurging",
    "ApiserverStorageErrors",
    "ApiserverUnexplainedErrors",
}
# Problems that the scenario does not stage have no series, nor has a crash loop.
UNSTAGED = re.compile(
    r'problem="(etcd_no_space|panic)"|consecutive_exits'
    r"|dependency_failures|storage_errors|credentials_refused|unexplained_errors"
)


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_an_alert_is_active_only_if_the_scenario_caused_it(
    incident: Incident, name: str
) -> None:
    [rule] = (rule for rule in incident.rules if rule["name"] == name)
    assert rule["health"] == "ok", rule.get("lastError")
    if name not in BORDERLINE:
        assert bool(rule["alerts"]) == (name in CAUSED), rule["alerts"]
    for alert in rule["alerts"]:
        assert not re.search("<error|<no value>", str(alert["annotations"]))


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_an_alert_selects_series_that_exist(incident: Incident, name: str) -> None:
    selectors = re.findall(
        r"\b(?:apiserver_log|process)_\w+(?:\{.*?\})?", EXPRESSIONS[name]
    )
    assert selectors
    for selector in selectors:
        assert incident.prometheus.query(selector) or UNSTAGED.search(selector), (
            selector
        )


def test_the_alerts_named_here_exist() -> None:
    assert EXPRESSIONS.keys() >= CAUSED | BORDERLINE


@pytest.mark.parametrize("outcome", ["Open", "Closed"])
def test_webhook_alerts_name_the_failing_webhooks(
    incident: Incident, outcome: str
) -> None:
    alerts = (
        f'ALERTS{{alertname="ApiserverWebhookFailing{outcome}", alertstate="firing"}}'
    )
    assert incident.prometheus.by("webhook", alerts).keys() == {
        failure.webhook
        for failure in incident.truth.webhook_failures
        if failure.outcome == f"failed_{outcome.lower()}"
    }
