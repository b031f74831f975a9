"""Access control lists: users, one space, groups."""

import re

from yk.config.model import Acl
from yk.config.names import ACL_GROUP_NAME, ACL_USER_NAME, WILDCARD
from yk.config.report import quote
from yk.config.section import Section

NOBODY = Acl()
_EVERYONE = Acl(everyone=True)


def read_acl(queue: Section, key: str) -> Acl:
    if key not in queue.entries or not (text := queue.text(key)):
        return NOBODY
    if text.count(" ") > 1 or len(text.split()) > 2:
        form = "an ACL is 'user1,user2 group1,group2'"
        queue.error(key, f"{key} {quote(text)} has more than one space; {form}")
        return NOBODY
    users, _, groups = text.partition(" ")
    if WILDCARD in (text.strip(), users, groups):
        return _EVERYONE
    if users.endswith(",") and groups:
        queue.warn(key, f"{key}: the space starts the groups, so {quote(groups)} is not read as users")
    return Acl(
        users=_valid_names(queue, key, "user", users, ACL_USER_NAME),
        groups=_valid_names(queue, key, "group", groups, ACL_GROUP_NAME),
    )


def _valid_names(queue: Section, key: str, kind: str, names: str, form: re.Pattern[str]) -> frozenset[str]:
    valid = set()
    for name in names.split(","):
        if form.fullmatch(name):
            valid.add(name)
        elif name:
            queue.warn(key, f"{key}: {quote(name)} is not a valid {kind} name in an ACL, and is ignored")
    return frozenset(valid)
