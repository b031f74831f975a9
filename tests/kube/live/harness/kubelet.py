"""Stands in for every node's kubelet."""

import http.client
import threading
from contextlib import suppress

from kube.live.harness.admin import Refused

_OUTAGE = (OSError, http.client.HTTPException, Refused)


class Kubelet:
    """Marks bound pods Running and removes deleted ones. While paused it does neither, and then catches up."""

    def __init__(self, admin):
        self._admin = admin
        self._closed, self._working = threading.Event(), threading.Event()
        self._turn = threading.Lock()
        self._watch = None
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)

    def __enter__(self):
        self.resume()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        while self._thread.is_alive():
            if self._watch:
                self._watch.close()
            self._thread.join(0.05)

    def pause(self):
        with self._turn:
            self._working.clear()

    def resume(self):
        self._working.set()

    def _run(self):
        while not self._closed.wait(0.05):
            with suppress(*_OUTAGE):
                self._watch = self._admin.watch("Pod", "", fieldSelector="spec.nodeName!=", resourceVersion="0")
                for kind, pod in self._watch:
                    if kind in ("ADDED", "MODIFIED"):
                        self._serve_when_working(pod)

    def _serve_when_working(self, pod):
        while not self._closed.is_set():
            self._working.wait(0.05)
            with self._turn:
                if self._working.is_set():
                    return self._serve(pod)

    def _serve(self, pod):
        meta = pod["metadata"]
        try:
            if meta.get("deletionTimestamp"):
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}}
                self._admin.raw("DELETE", self._admin.path("Pod", meta["name"], meta["namespace"]), options)
            elif pod["status"]["phase"] == "Pending":
                changes = {"metadata": {"resourceVersion": meta["resourceVersion"]}, "status": {"phase": "Running"}}
                self._admin.patch("Pod", meta["name"], changes, meta["namespace"], "status")
        except Refused as refusal:
            if refusal.status not in (404, 409):  # the watch will bring what has changed
                raise
