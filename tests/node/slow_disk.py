"""Makes etcd's disk slow while clients write."""

from concurrent.futures import ThreadPoolExecutor

from node import Node

# etcd warns of a sync that takes over a second.
SYNC_SECONDS = 1.2
WRITERS = 4
ROUNDS = 5


def write_to_a_slow_disk(node: Node) -> None:
    """Each round waits for a sync or more, so together they last long enough for an alert."""

    def write(name: str) -> None:
        config_map = {"metadata": {"generateName": name}}
        # It may time out, as on a real slow disk.
        node.send("POST", "/api/v1/namespaces/default/configmaps", config_map)

    with node.etcd_syncs_delayed(SYNC_SECONDS), ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write, ["written-"] * WRITERS * ROUNDS))
