"""A partition's placement rules."""

import re

import yk
from yk.config.model import PartitionConfig, PlacementRule, RuleFilter
from yk.service.rest import shapes, written_config
from yk.service.rest.written_config import WrittenFilter, WrittenRule


def describe_rules(config: yk.Config, partition: PartitionConfig) -> list[shapes.Rule]:
    position = [other.name for other in config.partitions].index(partition.name)
    written = written_config.read(config.text).partitions[position].placement_rules
    rules = [_rule(*pair) for pair in zip(partition.placement_rules, written, strict=True)]
    implied = shapes.Rule("provided", {"create": "false"})
    return [*(rules or [implied]), shapes.Rule("recovery", {"queue": "root.@recovery@"})]


def _rule(rule: PlacementRule, written: WrittenRule) -> shapes.Rule:
    parameters = {"create": str(rule.create).lower()}
    if rule.name == "tag":
        parameters["tagName"] = rule.value
    elif rule.name == "fixed":
        parameters |= {"queue": rule.value, "qualified": str(rule.value.startswith("root")).lower()}
    parent = _rule(rule.parent, written.parent) if rule.parent and written.parent else None
    return shapes.Rule(rule.name, parameters, _filter(rule.filter, written.filter), parent)


def _filter(meant: RuleFilter, written: WrittenFilter) -> shapes.RuleFilter | None:
    if meant.users is None and meant.groups is None:
        return None
    # A compiled pattern has been rewritten for Python's `re`, so its text comes from the file.
    return shapes.RuleFilter(
        "allow" if meant.allow else "deny",
        user_list=sorted(meant.users) if isinstance(meant.users, frozenset) else [],
        group_list=sorted(meant.groups) if isinstance(meant.groups, frozenset) else [],
        user_exp=written.users[0] if isinstance(meant.users, re.Pattern) else "",
        group_exp=written.groups[0] if isinstance(meant.groups, re.Pattern) else "",
    )
