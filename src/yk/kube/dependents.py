"""Who must look again when an object changes."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, Literal, TypeAlias, TypeVar

# A kind and a name. A "pool" is the free volumes of a storage class; "nodes" and "namespaces" are all of them.
Topic: TypeAlias = tuple[Literal["claim", "volume", "class", "pool", "node", "nodes", "namespace", "namespaces"], str]
Reader = TypeVar("Reader", bound=Hashable)


class Dependents(Generic[Reader]):
    """A reader is told once, and then not until it has read again, so a burst of changes costs it one call."""

    def __init__(self, tell: Callable[[Reader], None]) -> None:
        self._tell = tell
        self._topics: dict[Reader, tuple[Topic, ...]] = {}
        self._readers: dict[Topic, dict[Reader, None]] = {}

    def note(self, reader: Reader, topics: Iterable[Topic]) -> None:
        """Replaces what the reader depends on."""
        self.drop(reader)
        if distinct := tuple(set(topics)):
            self._topics[reader] = distinct
            for topic in distinct:
                self._readers.setdefault(topic, {})[reader] = None

    def drop(self, reader: Reader) -> None:
        for topic in self._topics.pop(reader, ()):
            readers = self._readers[topic]
            del readers[reader]
            if not readers:
                del self._readers[topic]

    def changed(self, topic: Topic) -> None:
        for reader in list(self._readers.get(topic, ())):
            self.drop(reader)
            self._tell(reader)
