"""The objects that carry settings."""

from yk.kube.objects.meta import Object


class Namespace(Object):
    pass


class PriorityClass(Object):
    pass


class ConfigMap(Object):
    data: dict[str, str] = {}
    binary_data: dict[str, bytes] = {}
