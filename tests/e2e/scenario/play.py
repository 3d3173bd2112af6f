"""The order of the acts."""

import random
import socket

from scenario import access, crds, stalls, webhooks
from scenario.stage import Stage
from stack.cluster import Cluster
from stack.processes import HOST
from stack.webhook_server import Behaviour, serve_webhooks


def set_stage(cluster: Cluster, seed: int) -> Stage:
    """A seed fixes names, counts and order, but no timing, port or id."""
    behaviours = {hook.name: hook.behaviour for hook in webhooks.HOOKS}
    behaviours[crds.CONVERSION_WEBHOOK] = Behaviour.HTTP_500
    # Both last as long as the cluster that is told to call them.
    webhook_address = cluster.enter_context(
        serve_webhooks(cluster.certificate, behaviours)
    )
    refusing = cluster.enter_context(socket.socket())
    refusing.bind((HOST, 0))  # Ours, but never listening.
    refusing_address = f"{HOST}:{refusing.getsockname()[1]}"
    stage = Stage(cluster, random.Random(seed), webhook_address, refusing_address)

    cluster.start_apiserver()
    access.admit_clients(cluster)
    access.throttle_one_client(cluster)
    crds.install_crds(stage)
    # The restart comes early, so that the server's own counters cover every call.
    cluster.start_apiserver()
    webhooks.register_webhooks(stage)
    return stage


def make_trouble(stage: Stage) -> None:
    acts = [
        crds.change_crds,
        crds.break_conversion,
        webhooks.call_webhooks,
        stalls.freeze_briefly,
        stalls.freeze_behind_webhook,
        stalls.freeze_until_overload,
    ]
    stage.rng.shuffle(acts)
    for act in acts:
        act(stage)
    access.ask_amiss(stage)
    crds.confirm_crds(stage)
