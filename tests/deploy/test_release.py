"""The parts of the release workflow that need neither GitHub nor Docker."""

import subprocess
from pathlib import Path

from project import DEPLOY, NAME, SAMPLE, VERSION, only, render, run, value_set

PACKAGE_CHART = DEPLOY / "package-chart"
IMAGE = f"registry.example/sre/{NAME}"
RUNBOOKS = "https://git.example/sre/blob/v1/docs/runbooks.md"


def test_the_released_chart_names_its_image_and_runbooks(tmp_path: Path) -> None:
    run(PACKAGE_CHART, VERSION, IMAGE, RUNBOOKS, tmp_path)
    rendered = render(value_set("monitoring"), chart=tmp_path / f"{NAME}-{VERSION}.tgz")
    (container,) = only("DaemonSet", rendered)["spec"]["template"]["spec"]["containers"]
    assert container["image"] == f"{IMAGE}:{VERSION}"
    groups = only("PrometheusRule", rendered)["spec"]["groups"]
    alerts = [rule for group in groups for rule in group["rules"] if "alert" in rule]
    urls = {alert["annotations"]["runbook_url"].partition("#")[0] for alert in alerts}
    assert urls == {RUNBOOKS}
    assert "ConfigMap" in {item["kind"] for item in rendered}


def test_a_tag_of_another_version_is_refused(tmp_path: Path) -> None:
    command = [PACKAGE_CHART, "99.0.0", IMAGE, RUNBOOKS, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "99.0.0" in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_check_of_a_built_image_passes(binary: Path) -> None:
    metrics = run(binary, "replay", "-", input=SAMPLE.read_text())
    assert "\napiserver_log_slow_requests_total" in metrics
