"""The keys that each part of queues.yaml may have."""

from dataclasses import dataclass

from yk.config.report import quote, suggest


@dataclass(frozen=True, slots=True)
class Part:
    title: str
    keys: frozenset[str]


def _part(title: str, keys: str) -> Part:
    return Part(title, frozenset(keys.split()))


FILE = _part("the top level", "partitions checksum extra")
PARTITION = _part("a partition", "name queues placementrules limits preemption nodesortpolicy usergroupresolver")
QUEUE = _part(
    "a queue", "name parent resources maxapplications properties adminacl submitacl childtemplate queues limits"
)
RESOURCES = _part("'resources'", "guaranteed max")
TEMPLATE = _part("'childtemplate'", "maxapplications properties resources")
LIMIT = _part("a limit", "limit users groups maxresources maxapplications")
RULE = _part("a placement rule", "name create filter parent value")
FILTER = _part("'filter'", "type users groups")
PREEMPTION = _part("'preemption'", "enabled quotapreemptionenabled")
NODE_SORT = _part("'nodesortpolicy'", "type resourceweights")
RESOLVER = _part("'usergroupresolver'", "type")

_PARTS = (FILE, PARTITION, QUEUE, RESOURCES, LIMIT, RULE, FILTER, PREEMPTION, NODE_SORT)


def describe_unknown_key(key: str, part: Part) -> str:
    message = f"unknown key {quote(key)} in {part.title}"
    if "." in key:
        return f"{message}; a property belongs under a queue's 'properties'"
    if homes := [other.title for other in _PARTS if key.lower() in other.keys]:
        return f"{message}; it belongs in {' or '.join(homes)}"
    if meant := [known for known in sorted(part.keys) if key.lower().startswith(known)]:
        return message + (suggest(key, part.keys) or f"; did you mean {meant[0]!r}?")
    return message + (suggest(key, part.keys) or f"; the keys are {', '.join(sorted(part.keys))}")
