"""Where the project's files are, and running the tools that read them."""

import subprocess
import tomllib
from pathlib import Path
from typing import Any

import yaml

NAME = "apiserver-log-exporter"
ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "helm" / NAME
SAMPLE = ROOT / "tests/data/sample.log"
PACKAGE = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
VERSION = PACKAGE["version"]

Object = dict[str, Any]
Process = subprocess.Popen[bytes]


def run(*command: str | Path, **options: Any) -> str:
    """Returns a command's output; a failure shows all that it printed."""
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return str(done.stdout)


def stop(process: Process) -> None:
    process.terminate()
    assert process.wait(timeout=30) == 0


def objects(text: str) -> list[Object]:
    return [document for document in yaml.safe_load_all(text) if document]


def render(*flags: str, chart: Path = CHART) -> list[Object]:
    return objects(run("helm", "template", NAME, chart, *flags))


def value_set(name: str) -> str:
    return f"--values={CHART}/ci/{name}-values.yaml"


def only(kind: str, rendered: list[Object]) -> Object:
    (found,) = (item for item in rendered if item["kind"] == kind)
    return found


def daemonset_pod(*flags: str) -> Object:
    pod: Object = only("DaemonSet", render(*flags))["spec"]["template"]["spec"]
    return pod


def container_named(name: str, pod: Object) -> Object:
    found: Object = next(item for item in pod["containers"] if item["name"] == name)
    return found
