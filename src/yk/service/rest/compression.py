"""gzip by YuniKorn's rules: when asked for, from 1,400 bytes, and never on an event stream."""

import re
import zlib

import anyio.to_thread
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MIN_BYTES = 1400

_EVENT_STREAM = "/ws/v1/events/stream"
_INLINE_BYTES = 32 * 1024  # more would keep the other connections waiting
_REFUSED = re.compile(r"q=0(\.0*)?")


class Compression:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] != _EVENT_STREAM and _accepts_gzip(Headers(scope=scope)):
            send = _Compressor(send)
        await self._app(scope, receive, send)


def _accepts_gzip(headers: Headers) -> bool:
    for choice in headers.get("accept-encoding", "").lower().split(","):
        coding, _, weight = choice.partition(";")
        if coding.strip() == "gzip":
            return not _REFUSED.fullmatch(weight.strip())
    return False


class _Compressor:
    """Holds the headers back until the first part of the body shows whether it is worth compressing."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._start: Message | None = None
        self._gzip: zlib._Compress | None = None

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start = message
            return
        if self._start is not None:
            start, self._start = self._start, None
            self._decide(start, message)
            await self._send(start)
        if self._gzip is not None:
            large = len(message.get("body", b"")) > _INLINE_BYTES
            body = await anyio.to_thread.run_sync(self._pack, message) if large else self._pack(message)
            message = {**message, "body": body}
        await self._send(message)

    def _decide(self, start: Message, first: Message) -> None:
        headers = MutableHeaders(scope=start)
        if "content-encoding" in headers or "content-range" in headers:
            return
        if headers.get("content-type", "").startswith("text/event-stream"):
            return
        if first.get("more_body") or len(first.get("body", b"")) >= MIN_BYTES:
            self._gzip = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=zlib.MAX_WBITS + 16)
            headers["Content-Encoding"] = "gzip"
            headers.add_vary_header("Accept-Encoding")
            del headers["Content-Length"]

    def _pack(self, message: Message) -> bytes:
        assert self._gzip is not None
        ending = zlib.Z_SYNC_FLUSH if message.get("more_body") else zlib.Z_FINISH
        return self._gzip.compress(message.get("body", b"")) + self._gzip.flush(ending)
