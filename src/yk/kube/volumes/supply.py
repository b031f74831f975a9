"""Where a claim that waits for its first consumer can get a volume: a free one, or else a new one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from yk.constraints import NODE, Filter, Match
from yk.kube.dependents import Topic
from yk.kube.selectors import EVERYTHING, NOTHING, all_of, any_of, from_label_selector, meets, passes
from yk.kube.volumes.claims import size_in_bytes
from yk.kube.volumes.inventory import Inventory
from yk.kube.volumes.pool import Need, Offer, Pool

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_EMPTY = Pool()


class Supply:
    """All `needs` of one call are of one class, smallest first. `nodes_for` passes just where `choose` succeeds."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        # Answers are cached under the versions of what they read.
        self._versions: Counter[Topic] = Counter()
        self._provisioning = lru_cache(maxsize=256)(self._find_provisioning)
        self._reaches = lru_cache(maxsize=256)(self._find_reaches)
        self._nodes_for_one = lru_cache(maxsize=256)(self._find_nodes_for_one)
        self._nodes_for_rivals = lru_cache(maxsize=256)(self._find_nodes_for_rivals)

    def changed(self, topic: Topic) -> None:
        if topic[0] in ("class", "pool", "nodes"):
            self._versions[topic] += 1

    def provisioning(self, need: Need) -> Filter:
        """The nodes for which a new volume can be made."""
        return self._provisioning(need.class_name, need.size, self._versions["class", need.class_name])

    def nodes_for(self, needs: tuple[Need, ...], read: list[Topic]) -> Filter:
        class_name = needs[0].class_name
        read += [("class", class_name), ("pool", class_name)]
        pool, provisioner = self._versions["pool", class_name], self._versions["class", class_name]
        if sum(self._reaches(need, pool) != NOTHING for need in needs) < 2:
            return all_of([self._nodes_for_one(need, (pool, provisioner)) for need in needs])
        read.append(("nodes", ""))
        return self._nodes_for_rivals(needs, (pool, provisioner, self._versions["nodes", ""]))

    def choose(self, needs: Sequence[Need], node: Mapping[str, str]) -> list[Offer | None] | None:
        """For each need the smallest free volume left, or None for a new one. None if some need can have neither."""
        free = list(self._pool(needs[0]).reached_from(node))
        chosen: list[Offer | None] = []
        for need in needs:
            offer = min((each for each in free if each.suits(need)), default=None)
            if offer:
                free.remove(offer)
            elif not passes(self.provisioning(need), node):
                return None
            chosen.append(offer)
        return chosen

    def _pool(self, need: Need) -> Pool:
        return self._inventory.pools.get(need.class_name, _EMPTY)

    def _find_reaches(self, need: Need, _version: int) -> Filter:
        return any_of(offer.reach for offer in self._pool(need).offers.values() if offer.suits(need))

    def _find_nodes_for_one(self, need: Need, _versions: tuple[int, ...]) -> Filter:
        return any_of((self.provisioning(need), self._reaches(need, self._versions["pool", need.class_name])))

    def _find_nodes_for_rivals(self, needs: tuple[Need, ...], _versions: tuple[int, ...]) -> Filter:
        """No test of labels says that a node has enough volumes to go round, so these nodes are listed by name."""
        if all(self.provisioning(need) == EVERYTHING for need in needs):
            return EVERYTHING
        names = sorted(name for name, node in self._inventory.nodes.items() if self.choose(needs, node) is not None)
        return Match(NODE, "In", tuple(names)) if names else NOTHING

    def _find_provisioning(self, class_name: str, size: int, _version: int) -> Filter:
        storage_class = self._inventory.classes.store.get(class_name)
        if storage_class is None or storage_class.provisioner == _NO_PROVISIONER:
            return NOTHING
        allowed: Filter = EVERYTHING
        if terms := storage_class.allowed_topologies:
            allowed = any_of(meets(term.match_label_expressions) for term in terms if term.match_label_expressions)
        driver = self._inventory.drivers.store.get(storage_class.provisioner)
        if driver is None or not driver.spec.storage_capacity:
            return allowed
        with_room = (
            from_label_selector(each.node_topology)
            for each in self._inventory.capacities.get(class_name, {}).values()
            if size_in_bytes(each.maximum_volume_size or each.capacity) >= size
        )
        return all_of((allowed, any_of(with_room)))
