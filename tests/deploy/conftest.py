import ctypes
import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from project import run

CLONE_NEWNET = 0x40000000


@pytest.fixture(scope="session")
def binary() -> Path:
    return Path(os.environ["EXPORTER_BIN"])


@pytest.fixture
def private_network() -> Iterator[None]:
    """A loopback of the test's own, on which the shipped port numbers are free."""
    libc = ctypes.CDLL(None)
    with Path("/proc/self/ns/net").open() as original:
        assert libc.unshare(CLONE_NEWNET) == 0
        run("ip", "link", "set", "lo", "up")
        yield
        assert libc.setns(original.fileno(), CLONE_NEWNET) == 0
