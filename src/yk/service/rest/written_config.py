"""queues.yaml as it was written, which is what /config shows: `Config` has only what it means."""
# ruff: noqa: RUF012 - msgspec gives each instance its own copy of an empty default

import hashlib
import re
from functools import lru_cache
from typing import Any

import msgspec
import yaml
from msgspec import field

from yk.config import document, schema
from yk.config.report import Report
from yk.config.section import Section
from yk.service.rest.shapes import Shape
from yk.service.rest.values import weights

_CHECKSUM_ENTRY = re.compile(r"checksum: \S{0,64}")


class Written(Shape, rename="pascal"):
    pass


class WrittenResources(Written):
    guaranteed: dict[str, str] = {}
    max: dict[str, str] = {}


class WrittenTemplate(Written):
    resources: WrittenResources
    max_applications: int = 0
    properties: dict[str, str] = {}


class WrittenLimit(Written):
    limit: str
    users: list[str] = []
    groups: list[str] = []
    max_resources: dict[str, str] = {}
    max_applications: int = 0


class WrittenQueue(Written):
    name: str
    resources: WrittenResources
    child_template: WrittenTemplate
    parent: bool = False
    max_applications: int = 0
    properties: dict[str, str] = {}
    admin_acl: str = field(default="", name="AdminACL")
    submit_acl: str = field(default="", name="SubmitACL")
    queues: list["WrittenQueue"] = []
    limits: list[WrittenLimit] = []


class WrittenFilter(Written):
    type: str
    users: list[str] = []
    groups: list[str] = []


class WrittenRule(Written):
    name: str
    filter: WrittenFilter
    create: bool = False
    parent: "WrittenRule | None" = None
    value: str = ""


class WrittenPreemption(Written):
    enabled: bool | None = None
    quota_preemption_enabled: bool | None = None


class WrittenNodeSort(Written):
    type: str
    resource_weights: dict[str, float] = {}


class WrittenResolver(Shape):
    type: str = ""


class WrittenPartition(Written):
    name: str
    queues: list[WrittenQueue]
    preemption: WrittenPreemption
    node_sort_policy: WrittenNodeSort
    user_group_resolver: WrittenResolver
    placement_rules: list[WrittenRule] = []
    limits: list[WrittenLimit] = []


class WrittenConfig(Written):
    partitions: list[WrittenPartition]
    checksum: str
    deadlock_detection_enabled: bool
    deadlock_timeout_seconds: int
    extra: dict[str, str] = {}


@lru_cache(maxsize=1)
def read(text: str) -> WrittenConfig:
    """`text` must be that of a valid `Config`."""
    report = Report("queues.yaml")
    tree = next(iter(document.Documents(text, report)))
    assert isinstance(tree, document.Mapping)
    sections = Section(tree, schema.FILE, report, None).sections("partitions", schema.PARTITION)
    checksum = hashlib.sha256(_CHECKSUM_ENTRY.sub("", text).encode()).hexdigest().upper()
    # yk has no deadlock detector, so these two are YuniKorn's settings with its own turned off.
    return WrittenConfig([_partition(section) for section in sections], checksum, False, 60)


def to_yaml(config: WrittenConfig) -> str:
    # The C emitter would hold the GIL for the whole of a large file.
    return yaml.safe_dump(_lower_case(config), sort_keys=False, allow_unicode=True)


def _lower_case(value: Any) -> Any:
    """In YAML the keys are in lower case, and a part with nothing in it is left out."""
    if isinstance(value, list):
        return [_lower_case(item) for item in value]
    if not isinstance(value, msgspec.Struct):
        return dict(value) if isinstance(value, dict) else value
    fields = zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True)
    entries = ((name.lower(), _lower_case(item)) for name, item in fields)
    shows_false = isinstance(value, WrittenPreemption | WrittenConfig)
    return {name: item for name, item in entries if item or (shows_false and item is False)}


def _partition(section: Section) -> WrittenPartition:
    limits = _limits(section)
    queues = [_queue(queue) for queue in section.sections("queues", schema.QUEUE)]
    if len(queues) != 1 or queues[0].name.lower() != "root":
        queues = [WrittenQueue("root", WrittenResources(), WrittenTemplate(WrittenResources()), queues=queues)]
    queues[0].parent = True
    queues[0].limits = queues[0].limits or limits
    preemption = _part(section, "preemption", schema.PREEMPTION)
    flags = (preemption.flag(key) if preemption.has(key) else None for key in ("enabled", "quotapreemptionenabled"))
    return WrittenPartition(
        section.text("name"),
        queues,
        WrittenPreemption(*flags),
        _node_sort(section),
        WrittenResolver(_part(section, "usergroupresolver", schema.RESOLVER).text("type")),
        [_rule(rule) for rule in section.sections("placementrules", schema.RULE)],
        limits,
    )


def _node_sort(partition: Section) -> WrittenNodeSort:
    if isinstance(partition.entries.get("nodesortpolicy"), document.Scalar):
        return WrittenNodeSort(partition.text("nodesortpolicy"))
    policy = _part(partition, "nodesortpolicy", schema.NODE_SORT)
    given = _part(policy, "resourceweights")
    numbers = {name: given.number(name, "a weight") for name in given.entries}
    return WrittenNodeSort(policy.text("type"), weights(numbers))


def _queue(section: Section) -> WrittenQueue:
    template = _part(section, "childtemplate", schema.TEMPLATE)
    return WrittenQueue(
        section.text("name"),
        _resources(section),
        WrittenTemplate(_resources(template), template.count("maxapplications"), _texts(template, "properties")),
        section.flag("parent"),
        section.count("maxapplications"),
        _texts(section, "properties"),
        section.text("adminacl"),
        section.text("submitacl"),
        [_queue(child) for child in section.sections("queues", schema.QUEUE)],
        _limits(section),
    )


def _resources(owner: Section) -> WrittenResources:
    section = _part(owner, "resources", schema.RESOURCES)
    return WrittenResources(_texts(section, "guaranteed"), _texts(section, "max"))


def _limits(owner: Section) -> list[WrittenLimit]:
    return [
        WrittenLimit(
            limit.text("limit"),
            _names(limit, "users"),
            _names(limit, "groups"),
            _texts(limit, "maxresources"),
            limit.count("maxapplications"),
        )
        for limit in owner.sections("limits", schema.LIMIT)
    ]


def _rule(section: Section) -> WrittenRule:
    in_a_list = isinstance(section.entries.get("parent"), document.Sequence)
    parent = (
        next(section.sections("parent", schema.RULE), None) if in_a_list else section.section("parent", schema.RULE)
    )
    rule_filter = _part(section, "filter", schema.FILTER)
    return WrittenRule(
        section.text("name"),
        WrittenFilter(rule_filter.text("type"), _names(rule_filter, "users"), _names(rule_filter, "groups")),
        section.flag("create"),
        _rule(parent) if parent else None,
        section.text("value"),
    )


def _part(owner: Section, key: str, part: schema.Part | None = None) -> Section:
    return owner.section(key, part) or Section(document.Mapping(owner.line, {}, {}, []), part, owner.report, None)


def _texts(owner: Section, key: str) -> dict[str, str]:
    section = _part(owner, key)
    return {name: section.text(name) for name in section.entries}


def _names(owner: Section, key: str) -> list[str]:
    return [scalar.text for scalar in owner.scalars(key)]
