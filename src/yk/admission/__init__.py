"""Who an application belongs to, and which queue takes it."""

from yk.admission.admission import Admission
from yk.admission.ldap import LdapResolver
from yk.admission.model import GroupLookup, GroupResolver, Identity, Placement, QueueLookup, QueueStatus, TagQuota

__all__ = [
    "Admission",
    "GroupLookup",
    "GroupResolver",
    "Identity",
    "LdapResolver",
    "Placement",
    "QueueLookup",
    "QueueStatus",
    "TagQuota",
]
