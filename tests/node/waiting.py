"""Waits that hold on a busy machine, and say what they last saw."""

from collections.abc import Callable
from typing import TypeVar

from scrape import wait_for

PATIENCE_SECONDS = 180
PAUSE_SECONDS = 0.25

T = TypeVar("T")


def becomes(expected: T, read: Callable[[], T]) -> None:
    wait_for(expected, read, PATIENCE_SECONDS, PAUSE_SECONDS)


def eventually(read: Callable[[], object]) -> None:
    becomes(True, lambda: bool(read()))
