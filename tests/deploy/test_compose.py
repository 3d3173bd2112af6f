from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from compose import load_services
from project import Object, run


@pytest.fixture(scope="module")
def services() -> Object:
    return load_services()


def mounted(service: Object) -> dict[str, Path]:
    return {
        Path(volume["target"]).name: Path(volume["source"])
        for volume in service["volumes"]
    }


def test_mounts_exist_and_ports_stay_on_loopback(services: Object) -> None:
    build = services["exporter"]["build"]
    assert Path(build["context"], build["dockerfile"]).is_file()
    for service in services.values():
        assert all(
            Path(volume["source"]).exists() for volume in service.get("volumes", [])
        )
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}


def test_prometheus_accepts_its_configuration(services: Object, tmp_path: Path) -> None:
    for name, source in mounted(services["prometheus"]).items():
        (tmp_path / name).symlink_to(source)
    assert "rules found" in run(
        "promtool", "check", "config", tmp_path / "prometheus.yaml"
    )


def test_every_address_names_a_service_and_its_port(services: Object) -> None:
    prometheus = yaml.safe_load(
        mounted(services["prometheus"])["prometheus.yaml"].read_text()
    )
    grafana = yaml.safe_load(
        mounted(services["grafana"])["datasources.yaml"].read_text()
    )
    sources = {source["uid"]: source for source in grafana["datasources"]}
    (target,) = prometheus["scrape_configs"][0]["static_configs"][0]["targets"]
    for url in map(
        urlsplit, [f"//{target}", *(source["url"] for source in sources.values())]
    ):
        assert url.port in [port["target"] for port in services[url.hostname]["ports"]]
    (link,) = sources["prometheus"]["jsonData"]["exemplarTraceIdDestinations"]
    assert (link["name"], sources[link["datasourceUid"]]["type"]) == (
        "trace_id",
        "jaeger",
    )
