"""Lets the clients in."""

from scenario.objects import NAMESPACE
from scenario.stage import Stage
from stack.clients import GROUP, THROTTLED
from stack.cluster import Cluster

FLOW_CONTROL = "/apis/flowcontrol.apiserver.k8s.io/v1"


def admit_clients(cluster: Cluster) -> None:
    cluster.must("POST", "/api/v1/namespaces", {"metadata": {"name": NAMESPACE}})
    # Pods need this account, and no controller manager runs to make it.
    account = {"metadata": {"name": "default"}}
    cluster.must("POST", f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts", account)
    binding = {
        "metadata": {"name": "workloads"},
        "subjects": [{"kind": "Group", "name": GROUP}],
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
    }
    cluster.must(
        "POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding
    )


def ask_amiss(stage: Stage) -> None:
    """Gets a 403 and a 409, and calls a deprecated API."""
    cluster = stage.cluster
    namespace = {"metadata": {"name": NAMESPACE}}
    assert cluster.send("DELETE", "/api/v1/namespaces/default").status_code == 403
    assert cluster.send("POST", "/api/v1/namespaces", namespace).status_code == 409
    cluster.must("GET", f"/api/v1/namespaces/{NAMESPACE}/endpoints")


def throttle_one_client(cluster: Cluster) -> None:
    """Gives it a tiny priority level that answers 429 instead of queueing."""
    metadata = {"name": "batch"}
    limits = {
        "nominalConcurrencyShares": 1,
        "borrowingLimitPercent": 0,
        "limitResponse": {"type": "Reject"},
    }
    level = {"metadata": metadata, "spec": {"type": "Limited", "limited": limits}}
    cluster.must("POST", f"{FLOW_CONTROL}/prioritylevelconfigurations", level)
    everything = {
        key: ["*"] for key in ("verbs", "apiGroups", "resources", "namespaces")
    }
    rule = {
        "subjects": [{"kind": "User", "user": {"name": THROTTLED.user}}],
        "resourceRules": [everything],
    }
    spec = {
        "priorityLevelConfiguration": metadata,
        "matchingPrecedence": 500,
        "rules": [rule],
    }
    cluster.must(
        "POST", f"{FLOW_CONTROL}/flowschemas", {"metadata": metadata, "spec": spec}
    )
