"""One kind of constraint's part of the cluster: its nodes, what runs there, and the pods to ask about."""

import json
import random
from typing import NamedTuple

from kube.live.harness import node, pod

SCHEDULERS = ("default-scheduler", "yunikorn")
COPY = "this-copy"  # in a name within a probe: each node and scheduler gets an object of its own


class Trial(NamedTuple):
    pod: dict
    objects: list[dict]
    name: str
    disturbs_while_binding: bool


class World:
    """Worlds share a cluster, so their names and topology keys start with `name`.

    A probe is tied to a node by two extended resources. Unlike a selector, they change nothing that a spread counts.
    """

    def __init__(self, name, seed, probes, nodes=5):
        self.name, self.probe_count = name, probes
        self.random = random.Random(f"{name} {seed}")
        self.node_names = [f"{name}-{i}" for i in range(nodes)]
        self.objects, self.terminating, self.probes = [], [], []
        self.has_attach_limits = False
        self.add_namespace(name)

    def key(self, name):
        return f"{self.name}.example.com/{name}"

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, choices, least=0, most=2):
        return self.random.sample(list(choices), self.random.randint(least, min(most, len(choices))))

    def several(self, make, least=0, most=2):
        return [make() for _ in range(self.random.randint(least, most))]

    def labels(self, choices, probability=0.8):
        return {key: self.pick(*values) for key, values in choices.items() if self.chance(probability)}

    def add(self, *manifests):
        self.objects += map(self._at_home, manifests)

    def add_namespace(self, name, labels=None):
        self.objects.append({"kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}})

    def add_nodes(self, describe=dict):
        """`describe()` gives keywords for each."""
        for name in self.node_names:
            self.objects.append(node(name, 64, resources=dict.fromkeys(self._pins(name), "100"), **describe()))

    def add_running(self, node_name=None, *, namespace=None, terminating=False, **options):
        """Some are yk's own, and some foreign."""
        name, meta = f"running-{len(self.objects)}", {"namespace": namespace or self.name}
        node_name = node_name or self.pick(*self.node_names)
        self.add(pod(name, scheduler=self.pick(*SCHEDULERS), nodeName=node_name, metadata=meta, **options))
        if terminating:
            self.terminating.append((name, meta["namespace"]))

    def add_probes(self, describe):
        """`describe()` gives keywords of `pod`, and may add `namespace`, and `objects` that the pod will change."""
        self.probes += [describe() for _ in range(self.probe_count)]

    def trial(self, index, node_name, scheduler):
        name = f"{node_name}-probe-{index}-{scheduler[0]}"
        options = json.loads(json.dumps(self.probes[index]).replace(COPY, name))
        objects, namespace = options.pop("objects", []), options.pop("namespace", self.name)
        pins = dict.fromkeys(self._pins(node_name), "1")
        options["container"] = {**options.get("container", {}), "resources": {"requests": pins, "limits": pins}}
        manifest = pod(name, scheduler=scheduler, app=name, metadata={"namespace": namespace}, **options)
        return Trial(manifest, [self._at_home(each) for each in objects], name, self.has_attach_limits)

    def questions(self):
        return [(index, name) for index in range(len(self.probes)) for name in self.node_names]

    def _pins(self, node_name):
        return f"example.com/{self.name}", f"example.com/node-{self.node_names.index(node_name)}"

    def _at_home(self, manifest):
        if manifest["kind"] in ("PersistentVolumeClaim", "CSIStorageCapacity"):
            manifest["metadata"].setdefault("namespace", self.name)
        return manifest
