"""What a queue, a user and a group may be called. Use each pattern with `fullmatch`."""

import re

QUEUE_NAME = re.compile(r"[A-Za-z0-9_:#/@-]{1,64}")
QUEUE_NAME_RULE = "use 1 to 64 letters, digits and _ : # / @ -"

USER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_:#/@.-]*\$?")
GROUP_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_:.-]*")

# ACLs allow fewer characters than limits and filters do.
ACL_USER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_@.-]*\$?")
ACL_GROUP_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")

WILDCARD = "*"
