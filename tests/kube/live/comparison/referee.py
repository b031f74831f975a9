"""Builds the worlds in a cluster, and puts one trial at a time to a scheduler."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from kube.live.comparison.world import SCHEDULERS
from kube.live.harness import eventually
from kube.storage import SELECTED_NODE

FITS, REFUSED = "fits", "refused"
_WATCHED = ("Pod", "PersistentVolumeClaim", "PersistentVolume")


def build(admin, worlds):
    """Before the schedulers start, so that neither can be asked ahead of what it has seen."""

    def create(manifest):
        kind, meta = manifest["kind"], manifest["metadata"]
        admin.create(manifest | {"metadata": {key: meta[key] for key in meta if key != "deletionTimestamp"}})
        if kind.startswith("Persistent") and "status" in manifest and manifest["spec"].get("claimRef") is None:
            admin.patch(kind, meta["name"], {"status": manifest["status"]}, meta.get("namespace"), "status")
        if "deletionTimestamp" in meta:
            admin.delete(kind, meta["name"], meta.get("namespace"))

    manifests = [each for world in worlds for each in world.objects]
    for world in worlds:
        trials = (world.trial(*question, scheduler) for question in world.questions() for scheduler in SCHEDULERS)
        manifests += (each for trial in trials for each in trial.objects)
    admin.create_all([each for each in manifests if each["kind"] == "Namespace"])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, [each for each in manifests if each["kind"] != "Namespace"]))
    for world in worlds:
        for name, namespace in world.terminating:
            admin.delete("Pod", name, namespace, grace_s=3600)


class Referee:
    def __init__(self, admin, yk):
        self._admin, self._yk = admin, yk
        self._seen = {}
        self._closed = False
        self._watches = {}
        self._threads = [threading.Thread(target=self._follow, args=(kind,), daemon=True) for kind in _WATCHED]
        for thread in self._threads:
            thread.start()

    def close(self):
        self._closed = True
        while any(thread.is_alive() for thread in self._threads):
            for watch in list(self._watches.values()):
                watch.close()
            time.sleep(0.01)

    def ask(self, trial):
        """REFUSED, or else what each of the pod's waiting claims was given. The pod is gone afterwards."""
        uid, namespace = self._admin.create(trial.pod)["metadata"]["uid"], trial.pod["metadata"]["namespace"]
        try:
            verdict = eventually(lambda: self._verdict(trial, uid), every_s=0.01)
        finally:
            self._admin.delete("Pod", trial.name, namespace)
        eventually(lambda: ("Pod", trial.name) not in self._seen, every_s=0.005)
        is_binding = verdict not in (FITS, REFUSED) and trial.pod["spec"]["schedulerName"] != "yunikorn"
        if is_binding and trial.disturbs_while_binding:  # kube-scheduler counts it until its next poll finds it gone
            eventually(lambda: self._admin.events(trial.name, "FailedScheduling", namespace), every_s=0.2)
        return verdict

    def _verdict(self, trial, uid):
        pod = self._seen.get(("Pod", trial.name))
        if pod is None:
            return None
        if pod["spec"].get("nodeName"):
            return FITS
        if given := self._volumes_given(trial):
            return f"fits with {given}".replace(trial.name, "")
        if any(each["status"] == "False" for each in pod["status"].get("conditions", ())):
            return REFUSED
        if pod["spec"]["schedulerName"] == "yunikorn":  # its condition would come only after half a second
            status, body = self._yk.fetch(f"/yk/v1/explain?app={trial.name}&key={uid}")
            if status == 200 and [each["kind"] for each in json.loads(body)["obstacles"]] == ["nodes"]:
                return REFUSED
        return None

    def _volumes_given(self, trial):
        """No controller runs to finish the binding, so the scheduler's part is all that shows."""
        given = {}
        for each in trial.objects:
            kind, name = each["kind"], each["metadata"]["name"]
            now = self._seen.get((kind, name), each)
            if kind == "PersistentVolume" and "uid" in now["spec"].get("claimRef", ()):
                given[now["spec"]["claimRef"]["name"]] = name
            elif kind == "PersistentVolumeClaim" and not each["metadata"].get("annotations"):
                given.setdefault(name, now["metadata"].get("annotations", {}).get(SELECTED_NODE))
        return sorted(given.items()) if all(given.values()) else None

    def _follow(self, kind):
        version = "0"
        while not self._closed:
            watch = self._watches[kind] = self._admin.watch(kind, "", resourceVersion=version)
            for change, found in watch:
                version = found["metadata"]["resourceVersion"]
                if change == "DELETED":
                    self._seen.pop((kind, found["metadata"]["name"]), None)
                else:
                    self._seen[kind, found["metadata"]["name"]] = found
