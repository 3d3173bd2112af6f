from collections.abc import Iterator
from pathlib import Path

import pytest

from recording import Recording, record
from scenario.stage import Truth
from stack.prometheus import Prometheus


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--seed", type=int, default=1, help="of the scenario")
    parser.addoption(
        "--screenshot", type=Path, help="save a trace in Jaeger's UI as this PNG"
    )


@pytest.fixture(scope="session")
def recording(
    tmp_path_factory: pytest.TempPathFactory, pytestconfig: pytest.Config
) -> Iterator[Recording]:
    print("The servers' logs are in", tmp_path_factory.getbasetemp())
    with record(tmp_path_factory.mktemp, pytestconfig.getoption("seed")) as watched:
        yield watched


@pytest.fixture
def prometheus(recording: Recording) -> Prometheus:
    return recording.prometheus


@pytest.fixture
def truth(recording: Recording) -> Truth:
    return recording.truth
