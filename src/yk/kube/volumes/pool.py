"""The free volumes of one storage class, indexed by the nodes that reach them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from yk.constraints import AllOf, Filter, Match
from yk.kube.objects.storage import Claim, PersistentVolume
from yk.kube.selectors import EVERYTHING, from_label_selector, passes
from yk.kube.volumes.claims import size_in_bytes
from yk.kube.volumes.topology import stated_affinity


class Need(NamedTuple):
    """What a claim asks of a volume. Claims with equal needs share their search."""

    size: int
    class_name: str
    access_modes: frozenset[str]
    volume_mode: str
    attributes_class: str
    selector: Filter

    @classmethod
    def of(cls, claim: Claim) -> "Need":
        spec = claim.spec
        return cls(
            size_in_bytes(spec.resources.requests.storage),
            claim.class_name,
            frozenset(spec.access_modes),
            spec.volume_mode,
            spec.volume_attributes_class_name,
            from_label_selector(spec.selector) if spec.selector else EVERYTHING,
        )


class Offer(NamedTuple):
    size: int
    name: str
    reach: Filter
    volume: PersistentVolume

    @classmethod
    def of(cls, volume: PersistentVolume) -> "Offer":
        return cls(size_in_bytes(volume.spec.capacity.storage), volume.metadata.name, stated_affinity(volume), volume)

    def could_hold(self, need: Need) -> bool:
        """All that is asked of a volume whose `claimRef` names the claim."""
        spec = self.volume.spec
        return (
            self.size >= need.size
            and spec.volume_mode == need.volume_mode
            and spec.volume_attributes_class_name == need.attributes_class
            and not self.volume.metadata.deletion_timestamp
        )

    def suits(self, need: Need) -> bool:
        return (
            self.could_hold(need)
            and need.access_modes.issubset(self.volume.spec.access_modes)
            and passes(need.selector, self.volume.metadata.labels)
        )


class Pool:
    def __init__(self) -> None:
        self.offers: dict[str, Offer] = {}
        self._by_label: dict[tuple[str, str] | None, set[str]] = {}

    def add(self, volume: PersistentVolume) -> None:
        offer = self.offers[volume.metadata.name] = Offer.of(volume)
        for label in _one_of_these(offer.reach):
            self._by_label.setdefault(label, set()).add(offer.name)

    def remove(self, name: str) -> None:
        for label in _one_of_these(self.offers.pop(name).reach):
            self._by_label[label].remove(name)
            if not self._by_label[label]:
                del self._by_label[label]

    def reached_from(self, node: Mapping[str, str]) -> Iterator[Offer]:
        for label in (None, *node.items()):
            for name in self._by_label.get(label, ()):
                if passes(self.offers[name].reach, node):
                    yield self.offers[name]


def _one_of_these(reach: Filter) -> list[tuple[str, str] | None]:
    """Labels of which every node that passes has one; or None, if no such list is at hand."""
    for test in reach.filters if isinstance(reach, AllOf) else (reach,):
        if isinstance(test, Match) and test.op == "In":
            return [(test.label, value) for value in test.values]
    return [None]
