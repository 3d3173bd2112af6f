"""Every alert points at a runbook entry that gives something to run."""

import re

import pytest

from shipped import ALERTS, PANELS, ROOT

RUNBOOKS = (ROOT / "docs/runbooks.md").read_text()
ENTRIES = dict(re.findall(r"(?ms)^### (\w+)\n(.*?)(?=^##|\Z)", RUNBOOKS))


def test_entries_and_alerts_are_the_same_and_in_one_order() -> None:
    assert list(ENTRIES) == list(ALERTS)


@pytest.mark.parametrize("name", ALERTS)
def test_alert_points_at_an_entry_with_a_command(name: str) -> None:
    url = ALERTS[name]["annotations"]["runbook_url"]
    assert url == f"docs/runbooks.md#{name.lower()}"
    assert re.search(r"```(sh|promql)\n", ENTRIES[name])


def test_panels_that_the_runbooks_name_exist() -> None:
    named = set(re.findall(r"\*\*(.+?)\*\*", RUNBOOKS))
    assert named
    assert named <= {panel["title"] for panel in PANELS.values()}
