"""Worlds for the rules that a pod states itself."""

from kube.storage import expression

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_NODE_LABELS = {"disk": ("ssd", "hdd", ""), "rank": ("3", "007", "12", "high"), "pool": ("a", "b")}
_POD_LABELS = {"app": ("db", "web", "cache"), "tier": ("front", "back")}
_TEAMS = {"team": ("red", "blue")}
_CORDON = "node.kubernetes.io/unschedulable"


def node_selector(world):
    world.add_nodes(lambda: {"labels": world.labels(_NODE_LABELS)})
    world.add_probes(lambda: {"nodeSelector": world.labels(_NODE_LABELS, 0.4)})


def node_affinity(world):
    def requirement():
        if world.chance(0.35):
            return expression("rank", world.pick("Gt", "Lt"), world.pick("3", "7", "010", "12", "many"))
        return _set_requirement(world, _NODE_LABELS)

    def field():
        return expression("metadata.name", world.pick("In", "NotIn"), world.pick(*world.node_names))

    def probe():
        def term():
            return {"matchExpressions": world.several(requirement), "matchFields": world.several(field, -1, 1)}

        required = {"nodeSelectorTerms": world.several(term, 1, 3)}
        return {"affinity": {"nodeAffinity": {REQUIRED: required}}, "nodeSelector": world.labels(_NODE_LABELS, 0.08)}

    world.add_nodes(lambda: {"labels": world.labels(_NODE_LABELS)})
    world.add_probes(probe)


def taints(world):
    world.add_nodes(lambda: {"taints": _taints(world, 1, 2)})
    world.add_probes(lambda: {"tolerations": world.several(lambda: _toleration(world), 1, 4)})


def cordons(world):
    def taints():  # the node controller adds this one a moment after the cordon
        return [{"key": _CORDON, "effect": "NoSchedule"}] if world.chance(0.3) else []

    world.add_nodes(lambda: {"unschedulable": world.chance(0.75), "taints": taints()})
    world.add_probes(lambda: {"tolerations": world.several(lambda: _toleration(world, (_CORDON, _CORDON, "gpu")))})


def host_ports(world):
    def ports(least):
        return [
            {"containerPort": 1000 + i, **({"hostPort": port} if world.chance(0.85) else {})}
            | world.labels({"protocol": ("TCP", "TCP", "UDP", "SCTP")}, 0.4)
            | world.labels({"hostIP": ("0.0.0.0", "10.0.0.1", "10.0.0.2", "::")}, 0.6)
            for i, port in enumerate(world.some((80, 443), least))
        ]

    def user():
        helper = {"name": "helper", "image": "pause", "ports": ports(1)} | world.labels(
            {"restartPolicy": ["Always"]}, 0.5
        )
        if world.chance(0.4):
            return {"initContainers": [helper]}
        return {"container": {"ports": ports(1)}}

    world.add_nodes()
    for name in world.node_names * 2:
        world.add_running(name, terminating=world.chance(0.2), **user())
    world.add_probes(user)
    # Chance seldom makes an init container's port the only thing in the way.
    setup = {"name": "setup", "image": "pause", "ports": [{"containerPort": 53, "hostPort": 53}]}
    world.add_running(world.node_names[0], initContainers=[setup])
    world.add_running(world.node_names[1], initContainers=[setup | {"restartPolicy": "Always"}])
    world.probes.append({"container": {"ports": setup["ports"]}})


def pod_affinity(world):
    homes = _add_neighbours(world, 14)

    def probe():
        return _neighbour(world, homes) | {"affinity": {"podAffinity": {REQUIRED: _pod_terms(world, homes)}}}

    world.add_probes(probe)


def first_of_a_group(world):
    """Few pods run, so many a probe has only itself to be near."""
    homes = _add_neighbours(world, 2)

    def probe():
        options = _neighbour(world, homes)
        selector = {"matchLabels": options["labels"] | world.labels(_POD_LABELS, 0.15)}
        terms = [{"topologyKey": key, "labelSelector": selector} for key in world.some(_topology_keys(world), 1)]
        return options | {"affinity": {"podAffinity": {REQUIRED: terms}}}

    world.add_probes(probe)


def anti_affinity(world):
    homes = _add_neighbours(world, 10)

    def probe():
        return _neighbour(world, homes) | {"affinity": {"podAntiAffinity": {REQUIRED: _pod_terms(world, homes)}}}

    world.add_probes(probe)


def others_anti_affinity(world):
    homes = _add_neighbours(world, 0)
    for _ in range(7):
        affinity = {"podAntiAffinity": {REQUIRED: _pod_terms(world, homes, running=True)}}
        world.add_running(affinity=affinity, terminating=world.chance(0.2), **_neighbour(world, homes))
    world.add_probes(lambda: _neighbour(world, homes))


def spread(world):
    def describe_node():
        labels = _topology(world, 0.9) | world.labels({"pool": ("a", "a", "b")}, 1)
        return {"labels": labels, "taints": _taints(world, -2, 1), "unschedulable": world.chance(0.1)}

    def constraint(key):
        binding = world.chance(0.9)
        policies = {"nodeAffinityPolicy": ("Honor", "Ignore"), "nodeTaintsPolicy": ("Honor", "Ignore")}
        return (
            {"topologyKey": key, "maxSkew": world.pick(1, 1, 2, 3)}
            | {"whenUnsatisfiable": "DoNotSchedule" if binding else "ScheduleAnyway"}
            | world.labels({"minDomains": (2, 3, 5)}, 0.25 * binding)
            | world.labels(policies, 0.6)
            | _pod_selector(world, "matchLabelKeys")
        )

    def probe():
        return {
            "labels": world.labels(_POD_LABELS),
            "nodeSelector": world.labels({"pool": "a"}, 0.3),
            "tolerations": [{"operator": "Exists"}] if world.chance(0.5) else [],
            "topologySpreadConstraints": [constraint(key) for key in world.some(_topology_keys(world), 1)],
        }

    world.add_nodes(describe_node)
    world.add_namespace(f"{world.name}-other")
    for _ in range(30):
        namespace = world.name if world.chance(0.8) else f"{world.name}-other"
        world.add_running(namespace=namespace, labels=world.labels(_POD_LABELS), terminating=world.chance(0.25))
    world.add_probes(probe)


def _set_requirement(world, choices):
    key, operator = world.pick(*choices), world.pick("In", "In", "NotIn", "Exists", "DoesNotExist")
    return expression(key, operator, *(world.some(choices[key], 1) if operator.endswith("In") else ()))


def _taints(world, least, most):
    kinds = [(key, effect) for key in ("gpu", "spot") for effect in ("NoSchedule", "NoExecute", "PreferNoSchedule")]
    chosen = world.random.sample(kinds, max(world.random.randint(least, most), 0))
    return [{"key": key, "effect": effect, "value": world.pick("", "yes")} for key, effect in chosen]


def _toleration(world, keys=("gpu", "spot")):
    effect = world.labels({"effect": ("NoSchedule", "NoExecute", "PreferNoSchedule")}, 0.6)
    if world.chance(0.12):
        return {"operator": "Exists"} | effect
    test = world.pick({"operator": "Exists"}, {"operator": "Equal", "value": "yes"}, {"value": "no"}, {})
    return {"key": world.pick(*keys)} | test | effect


def _topology_keys(world):
    return [world.key(name) for name in ("zone", "rack", "host")]


def _topology(world, probability):
    zone, rack, host = _topology_keys(world)
    return world.labels({zone: "ab", rack: ("1", "2", ""), host: [str(len(world.objects))]}, probability)


def _add_neighbours(world, count):
    """Returns their namespaces."""
    homes = [world.name, f"{world.name}-red", f"{world.name}-blue"]
    for name, team in zip(homes[1:], _TEAMS["team"], strict=True):
        world.add_namespace(name, {"team": team})
    world.add_nodes(lambda: {"labels": _topology(world, 0.85)})
    for _ in range(count):
        world.add_running(terminating=world.chance(0.2), **_neighbour(world, homes))
    return homes


def _neighbour(world, homes):
    return {"namespace": world.pick(*homes), "labels": world.labels(_POD_LABELS)}


def _selector(world, choices):
    if world.chance(0.12):
        return {}
    if world.chance(0.5):
        return {"matchLabels": {key: world.pick(*choices[key]) for key in world.some(choices, 1, 1)}}
    return {"matchExpressions": [_set_requirement(world, choices)]}


def _pod_selector(world, *ways_to_add_keys):
    if world.chance(0.06):
        return {}
    if world.chance(0.25):  # the API server refuses a key that the selector has too
        return {"labelSelector": _selector(world, {"app": _POD_LABELS["app"]}), world.pick(*ways_to_add_keys): ["tier"]}
    return {"labelSelector": _selector(world, _POD_LABELS)}


def _pod_terms(world, homes, running=False):
    def term():
        found = {"topologyKey": world.pick(*_topology_keys(world))}
        if world.chance(0.35):
            found["namespaces"] = world.some(homes, 1)
        if world.chance(0.45):
            selector = found["namespaceSelector"] = _selector(world, _TEAMS)
            if "matchExpressions" in selector and not running:  # for one that needs no label, see differences.py
                selector["matchExpressions"].append(expression("kubernetes.io/metadata.name", "Exists"))
        return found | _pod_selector(world, "matchLabelKeys", "mismatchLabelKeys")

    return [term() for _ in range(world.pick(1, 1, 2))]


WORLDS = (
    node_selector,
    node_affinity,
    taints,
    cordons,
    host_ports,
    pod_affinity,
    first_of_a_group,
    anti_affinity,
    others_anti_affinity,
    spread,
)
