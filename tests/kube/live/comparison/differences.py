"""Where yk departs from kube-scheduler on purpose, as docs/kubernetes-placement.md lists. Each has one question."""

from kube.live.comparison.pod_worlds import REQUIRED
from kube.live.comparison.referee import FITS, REFUSED
from kube.storage import DRIVER, attachment, claim, csi_node, expression, mounts, volume


def affinity_to_excluded_namespace(world):
    _ask_about_excluded_namespace(world, "podAffinity")


def anti_affinity_to_excluded_namespace(world):
    _ask_about_excluded_namespace(world, "podAntiAffinity")


def volume_still_attached(world):
    node_name = _add_only_node(world)
    world.add(volume(world.name), claim("data", bound_to=world.name))
    world.add(csi_node(node_name, {DRIVER: 1}), attachment(world.name, node_name))
    world.probes.append({"volumes": mounts("data")})


def _add_only_node(world):
    del world.node_names[1:]
    world.add_nodes(lambda: {"labels": {world.key("zone"): "a"}})
    return world.node_names[0]


def _ask_about_excluded_namespace(world, kind):
    _add_only_node(world)
    world.add_namespace(f"{world.name}-red", {"team": "red"})
    world.add_running(namespace=f"{world.name}-red", labels={"app": world.name})
    term = {
        "topologyKey": world.key("zone"),
        "labelSelector": {"matchLabels": {"app": world.name}},
        "namespaceSelector": {"matchExpressions": [expression("team", "NotIn", "red")]},
    }
    world.probes.append({"affinity": {kind: {REQUIRED: [term]}}})


# kube-scheduler's answer, and yk's.
EXPECTED = {
    affinity_to_excluded_namespace: (FITS, REFUSED),
    anti_affinity_to_excluded_namespace: (REFUSED, FITS),
    volume_still_attached: (REFUSED, FITS),
}
