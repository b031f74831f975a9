"""The envelope of a checkpoint: MessagePack under zlib, whose checksum catches damage.

Journals store checkpoints. A change here or in engine/persist/ needs a new `VERSION`, and a way to read the old.
"""

import zlib
from collections.abc import Mapping

import msgspec
import numpy as np

from yk.config.model import QueueConfig
from yk.errors import InvalidInputError

VERSION = 4  # version 1 has no labels or constraints of tasks, 2 no plans of holds, and 3 no unfinished plans
MAX_BYTES = 2 << 30  # once expanded
_STORED = np.dtype("<i8")


class PartitionState(msgspec.Struct):
    # From version 3 on these two are under zlib as well: MessagePack holds the GIL for all that it copies.
    numbers: bytes
    texts: bytes
    departed_queues: list[QueueConfig]  # draining, so still of use for their ACLs and templates


class Versioned(msgspec.Struct):
    version: int


class State(Versioned):
    config: str
    own_partition: str
    partitions: dict[str, PartitionState]


def to_stored_order(numbers: bytes) -> bytes:
    """Between this processor's byte order and the stored one, in either direction."""
    return numbers if _STORED.isnative else np.frombuffer(numbers, np.int64).byteswap().tobytes()


def packed(numbers: bytes, texts: bytes, departed_queues: list[QueueConfig]) -> PartitionState:
    return PartitionState(zlib.compress(to_stored_order(numbers), 1), zlib.compress(texts, 1), departed_queues)


def seal(state: State) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(state, enc_hook=_plain), 1)


def unseal(checkpoint: bytes) -> State:
    if not isinstance(checkpoint, bytes):
        raise InvalidInputError(f"a checkpoint must be bytes, not {type(checkpoint).__name__}")
    try:
        content = _expanded(checkpoint, MAX_BYTES)
        version = msgspec.msgpack.decode(content, type=Versioned).version
        if not 1 <= version <= VERSION:
            raise InvalidInputError(f"the checkpoint has version {version}, and this yk reads up to {VERSION}")
        state, room = msgspec.msgpack.decode(content, type=State), MAX_BYTES
        for saved in state.partitions.values() if version >= 3 else ():
            saved.numbers = _expanded(saved.numbers, room)
            saved.texts = _expanded(saved.texts, room - len(saved.numbers))
            room -= len(saved.numbers) + len(saved.texts)
        return state
    except (zlib.error, msgspec.DecodeError, RecursionError) as error:
        raise damaged(error) from None


def _expanded(data: bytes, most_bytes: int) -> bytes:
    stream = zlib.decompressobj()
    content = stream.decompress(data, max(most_bytes, 1))
    if not stream.eof:
        raise InvalidInputError(f"the checkpoint is cut short, or larger than {MAX_BYTES >> 30} GiB")
    return content


def damaged(cause: object) -> InvalidInputError:
    return InvalidInputError(f"the checkpoint is damaged: {cause}")


def _plain(mapping: Mapping[str, object]) -> dict[str, object]:
    return dict(mapping)
