"""URLs and times as the API spells them."""

import re
from datetime import UTC, datetime
from urllib.parse import quote

_is_plain = re.compile(r"[a-z0-9.-]+").fullmatch


def path_to(resource: str, namespace: str = "", name: str = "", subresource: str = "", *, group: str = "") -> str:
    """`group` has its version, as in `storage.k8s.io/v1`."""
    path = f"/apis/{group}" if group else "/api/v1"
    if namespace:
        path += f"/namespaces/{_segment(namespace)}"
    path += f"/{resource}"
    if name:
        path += f"/{_segment(name)}"
    return f"{path}/{subresource}" if subresource else path


def _segment(text: str) -> str:
    return text if _is_plain(text) else quote(text, safe="")


def timestamp() -> str:
    """Now, with the six fractional digits that a MicroTime needs and a Time accepts."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
