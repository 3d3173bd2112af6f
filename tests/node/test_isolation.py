"""The node, once it runs, cannot change the machine that it runs on."""

import os
from pathlib import Path

from node import Node
from project import run


def test_cgroups_and_sysctls_are_read_only(node: Node) -> None:
    mounts = run("findmnt", "--submounts", "--list", "-n", "--output=TARGET", "/sys")
    assert "/sys/fs/cgroup" in mounts.split()
    sysctls = [path for path in Path("/proc/sys").iterdir() if path.name != "net"]
    folders = [*mounts.split(), *sysctls]
    assert [one for one in folders if not os.statvfs(one).f_flag & os.ST_RDONLY] == []


def test_it_sees_only_its_own_processes_and_network(node: Node) -> None:
    assert "isolate" in Path("/proc/1/cmdline").read_text()
    links = run("ip", "-4", "-brief", "address").splitlines()
    names = {link.split()[0] for link in links if not link.startswith("veth")}
    assert names == {"lo", "node"}
