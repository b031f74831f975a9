"""URLs and times as the API spells them."""

from datetime import UTC, datetime
from urllib.parse import quote


def path_to(resource: str, namespace: str = "", name: str = "", subresource: str = "", *, group: str = "") -> str:
    """`group` has its version, as in `storage.k8s.io/v1`."""
    path = f"/apis/{group}" if group else "/api/v1"
    if namespace:
        path += f"/namespaces/{quote(namespace, safe='')}"
    path += f"/{resource}"
    if name:
        path += f"/{quote(name, safe='')}"
    return f"{path}/{subresource}" if subresource else path


def timestamp() -> str:
    """Now, with the six fractional digits that a MicroTime needs and a Time accepts."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
