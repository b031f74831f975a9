"""yk: a cluster resource scheduler that makes Apache YuniKorn's decisions. Only the names listed here are public."""

from yk.admission import LdapResolver
from yk.clock import Clock, ManualClock
from yk.config import Config
from yk.errors import (
    AlreadyExistsError,
    ApplicationRejectedError,
    ConfigError,
    ConfigProblem,
    Error,
    InvalidInputError,
    InvariantError,
    NotFoundError,
)
from yk.partition import Partition
from yk.records import (
    Allocation,
    Application,
    ApplicationState,
    Ask,
    AskState,
    Event,
    EventChange,
    EventType,
    Node,
    Queue,
    Release,
    ReleaseReason,
    Reservation,
    StateChange,
    Usage,
)
from yk.resources import ResourceTable
from yk.results import Decisions, EventPage, Refusal, ResourceViews, Snapshot
from yk.rows import Rows
from yk.scheduler import Scheduler
from yk.subscription import Subscription

__all__ = [
    "Allocation",
    "AlreadyExistsError",
    "Application",
    "ApplicationRejectedError",
    "ApplicationState",
    "Ask",
    "AskState",
    "Clock",
    "Config",
    "ConfigError",
    "ConfigProblem",
    "Decisions",
    "Error",
    "Event",
    "EventChange",
    "EventPage",
    "EventType",
    "InvalidInputError",
    "InvariantError",
    "LdapResolver",
    "ManualClock",
    "Node",
    "NotFoundError",
    "Partition",
    "Queue",
    "Refusal",
    "Release",
    "ReleaseReason",
    "Reservation",
    "ResourceTable",
    "ResourceViews",
    "Rows",
    "Scheduler",
    "Snapshot",
    "StateChange",
    "Subscription",
    "Usage",
]
