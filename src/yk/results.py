"""What the scheduler's calls return."""

from dataclasses import dataclass

from msgspec import Struct

from yk.errors import Error
from yk.records import Allocation, Application, Ask, Event, Node, Queue, Release, Reservation, StateChange, Usage
from yk.resources import ResourceTable
from yk.rows import Rows


class Decisions(Struct, frozen=True):  # not a dataclass, which takes a microsecond to make
    """Everything decided since the previous `schedule()`, by it or by timers and other calls in between."""

    allocations: Rows[Allocation]
    releases: Rows[Release]
    state_changes: Rows[StateChange]
    finished: bool  # False if `max_steps` cut the call short


@dataclass(frozen=True, slots=True)
class Refusal:
    """A row of a batch that was left out, with what the single call would have raised."""

    row: int
    error: Error


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A partition at one instant."""

    time_ns: int
    nodes: Rows[Node]
    queues: Rows[Queue]
    applications: Rows[Application]  # those that finished lately too
    asks: Rows[Ask]
    reservations: Rows[Reservation]
    usage: Rows[Usage]


@dataclass(frozen=True, slots=True)
class ResourceViews:
    """The engine's own arrays, read-only and not copied. `Node.row` and `Ask.row` index them; spare rows are zero.

    They change as the engine works, without a lock, and stop changing once it has outgrown them.
    """

    node_capacity: ResourceTable
    node_free: ResourceTable
    ask_sizes: ResourceTable


@dataclass(frozen=True, slots=True)
class EventPage:
    events: Rows[Event]
    missed: int  # events before these that the reader will never get
    next_id: int  # where to go on reading
