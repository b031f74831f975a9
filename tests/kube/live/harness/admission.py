"""Users of the cluster, and the webhook's traces in it."""

import json
from contextlib import contextmanager

from kube.live.harness.admin import Refused
from kube.live.harness.builders import pod
from kube.live.harness.processes import eventually

USER_INFO = "yunikorn.apache.org/user.info"
CONFIGURATIONS = {
    "MutatingWebhookConfiguration": "yunikorn-admission-controller-mutations",
    "ValidatingWebhookConfiguration": "yunikorn-admission-controller-validations",
}


class User:
    """Belongs to `staff`, which `webhook_in_use` lets do anything."""

    def __init__(self, api, name):
        self._api, self._headers = api, {"Impersonate-User": name, "Impersonate-Group": "staff"}
        self.info = json.dumps({"user": name, "groups": ["staff", "system:authenticated"]}, separators=(",", ":"))

    def send(self, method, path, body):
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        return self._api.request(method, path, body, content_type=content_type, headers=self._headers)

    def create(self, manifest, namespace=None, *, dry_run=False):
        path = self._api.path(manifest["kind"], namespace=namespace)
        return self.send("POST", path + "?dryRun=All" * dry_run, manifest)

    def may_create(self, manifest, namespace=None):
        try:
            return self.create(manifest, namespace, dry_run=True)
        except Refused:
            return None


def user_info(manifest):
    return manifest["metadata"].get("annotations", {}).get(USER_INFO)


def wait_until_called(admin):
    eventually(lambda: user_info(User(admin, "probe").may_create(pod("probe")) or pod("refused")))


@contextmanager
def webhook_in_use(admin):
    """Afterwards the configurations are empty again, so that other tests can make pods."""
    binding = {
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "staff"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "Group", "name": "staff"}],
    }
    admin.create(binding)
    try:
        yield
    finally:
        for kind, name in CONFIGURATIONS.items():
            admin.patch(kind, name, {"webhooks": None})
        eventually(lambda: User(admin, "probe").may_create(pod("probe", annotations={USER_INFO: "malformed"})))
        admin.delete("ClusterRoleBinding", "staff")
