"""Serves recorded lists over TLS on loopback, in front of the real API server, which answers the rest."""

import itertools
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from kube.live.harness import Refused


class Playback(ThreadingHTTPServer):
    """`lists` maps a path to its number of items and a function that makes the nth. Watches bring nothing."""

    def __init__(self, cluster, lists):
        super().__init__(("127.0.0.1", 0), _Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(cluster.ca_file, cluster.ca_file.with_suffix(".key"))
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.admin, self.lists = cluster.admin, lists
        self.listed_bytes = 0
        self._versions = itertools.count(1)  # a real one moves on with every write, of whatever kind
        self.has_binding, self.closing = threading.Event(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *details):
        if not self.closing.is_set():
            super().handle_error(*details)

    def page(self, path, query):
        count, item = self.lists[path]
        start = int(query.get("continue", 0))
        end = min(start + int(query.get("limit", count)), count)
        meta = json.dumps({"resourceVersion": str(next(self._versions)), "continue": str(end) if end < count else ""})
        page = b'{"metadata":%s,"items":[%s]}' % (meta.encode(), b",".join(map(item, range(start, end))))
        self.listed_bytes += len(page)
        return page


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "watch" in query:
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.close_connection = self.server.closing.wait()
        elif url.path in self.server.lists:
            self._answer(200, self.server.page(url.path, query))
        elif url.path.endswith("/binding"):
            self._answer(201, b"{}")
            self.server.has_binding.set()
        else:
            self._pass_on(json.loads(body) if body else None)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass

    def _pass_on(self, body):
        content_type = self.headers.get("Content-Type", "application/json")
        account = {"Authorization": self.headers["Authorization"]}
        try:
            self._answer(200, self.server.admin.raw(self.command, self.path, body, content_type, account))
        except Refused as refusal:
            self._answer(refusal.status, refusal.message.encode())

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
