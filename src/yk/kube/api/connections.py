"""HTTP/1.1 to one server, over connections that are kept open.

Requests are most of what a pod costs yk, and these take under half the CPU of aiohttp's. The caller also gets
the connection before it sends, so it can ask its guard at the last moment, and nothing is ever sent twice unasked.
"""

import asyncio
import base64
import re
import ssl
import time
from collections import deque
from collections.abc import AsyncGenerator, Mapping
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

_BUFFER_BYTES = 2**20
_IDLE_S = 15.0  # well short of the time after which load balancers forget a connection
_STATUS_LINE = re.compile(r"HTTP/1\.([01]) ([0-9]{3}) ?(.*)")
_is_target = re.compile(r"[!-~]+").fullmatch
_is_hex = re.compile(rb"[0-9a-fA-F]{1,15}").fullmatch


class Route(NamedTuple):
    server: SplitResult
    tls: ssl.SSLContext
    server_name: str | None
    proxy: SplitResult | None


class Head(NamedTuple):
    status: int
    phrase: str
    headers: dict[str, str]  # by lowercase name


def parse_url(text: str) -> SplitResult:
    """Raises `ValueError`."""
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname or not _is_target(text) or url.port == 0:
        raise ValueError("the server and its proxy need an http or https URL")
    return url


class Connection:
    """Raises only `OSError`. After one, or a cancellation, it is not used again."""

    def __init__(self, route: Route, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.route, self._reader, self._writer = route, reader, writer
        self._host = route.server.netloc.rpartition("@")[2]
        self._is_between_requests = True
        self._will_close = False

    @classmethod
    async def open(cls, route: Route) -> "Connection":
        server, proxy = route.server, route.proxy
        tls = route.tls if server.scheme == "https" else None
        name = (route.server_name or server.hostname) if tls else None
        if proxy is None:
            return cls(route, *await _dial(server, tls, name))
        reader, writer = await _dial(proxy, ssl.create_default_context() if proxy.scheme == "https" else None, None)
        connection = cls(route, reader, writer)
        try:
            await connection._tunnel(proxy)
            if tls:
                await writer.start_tls(tls, server_hostname=name)
        except BaseException:
            connection.close()
            raise
        return connection

    @property
    def is_reusable(self) -> bool:
        has_ended = self._will_close or self._reader.at_eof() or self._writer.is_closing()
        return self._is_between_requests and not has_ended

    def close(self) -> None:
        self._writer.transport.abort()

    async def send(self, method: str, target: str, headers: Mapping[str, str], body: bytes = b"") -> Head:
        if not _is_target(target):
            raise ValueError(f"a path must be quoted: {target!r}")
        if self._writer.is_closing():
            raise ConnectionResetError("the server closed the connection")
        fields = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        head = f"{method} {target} HTTP/1.1\r\nHost: {self._host}\r\nContent-Length: {len(body)}\r\n{fields}\r\n"
        self._is_between_requests = False
        self._writer.write(head.encode() + body)
        while (answer := await self._read_head()).status < 200:
            pass
        return answer

    async def read(self, head: Head) -> bytes:
        length = "0" if head.status in (204, 304) else head.headers.get("content-length")
        if length is None or "transfer-encoding" in head.headers:
            return b"".join([piece async for piece in self.pieces(head)])
        try:
            body = await self._reader.readexactly(int(length))
        except (EOFError, ValueError) as error:
            raise ConnectionError("the answer was cut short") from error
        self._is_between_requests = True
        return body

    async def pieces(self, head: Head) -> AsyncGenerator[bytes, None]:
        """The body, each time as much as has come."""
        if "transfer-encoding" in head.headers:
            buffer, has_ended = bytearray(), False
            while not has_ended:
                if not (data := await self._reader.read(2 * _BUFFER_BYTES)):
                    raise ConnectionError("the answer was cut short")
                buffer += data
                piece, has_ended = _take_chunks(buffer)
                yield piece
            self._is_between_requests = not buffer
        elif "content-length" in head.headers:
            yield await self.read(head)
        else:
            while data := await self._reader.read(2 * _BUFFER_BYTES):
                yield data

    async def _read_head(self) -> Head:
        try:
            first, *lines = (await self._reader.readuntil(b"\r\n\r\n"))[:-4].decode("latin-1").split("\r\n")
        except EOFError as error:
            raise ConnectionResetError("the server closed the connection") from error
        except asyncio.LimitOverrunError as error:
            raise ConnectionError("the answer is not HTTP") from error
        if not (status := _STATUS_LINE.fullmatch(first)):
            raise ConnectionError("the answer is not HTTP")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        self._will_close = status[1] == "0" or "close" in headers.get("connection", "").lower()
        return Head(int(status[2]), status[3], headers)

    async def _tunnel(self, proxy: SplitResult) -> None:
        headers, server = {}, self.route.server
        if proxy.username:
            secret = base64.b64encode(f"{unquote(proxy.username)}:{unquote(proxy.password or '')}".encode())
            headers["Proxy-Authorization"] = f"Basic {secret.decode()}"
        answer = await self.send("CONNECT", self._host if server.port else f"{self._host}:{_port(server)}", headers)
        if answer.status >= 300:
            raise ConnectionRefusedError(f"the proxy answered {answer.status} {answer.phrase}")


class Pool:
    """Has no limit: callers bound their own requests, and a renewal of the lease must never queue."""

    def __init__(self) -> None:
        self._idle: deque[tuple[float, Connection]] = deque()

    async def take(self, route: Route) -> Connection:
        while self._idle and self._idle[0][0] < time.monotonic():
            self._idle.popleft()[1].close()
        while self._idle:
            _, connection = self._idle.pop()
            if connection.is_reusable and connection.route == route:
                return connection
            connection.close()
        return await Connection.open(route)

    def give_back(self, connection: Connection) -> None:
        if connection.is_reusable:
            self._idle.append((time.monotonic() + _IDLE_S, connection))
        else:
            connection.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()


def _port(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


async def _dial(
    url: SplitResult, tls: ssl.SSLContext | None, name: str | None
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    return await asyncio.open_connection(url.hostname, _port(url), ssl=tls, server_hostname=name, limit=_BUFFER_BYTES)


def _take_chunks(buffer: bytearray) -> tuple[bytes, bool]:
    """Removes the whole chunks. Returns their contents, and whether the last has come."""
    parts, start, has_ended = [], 0, False
    while not has_ended and (line_end := buffer.find(b"\r\n", start)) >= 0:
        if not _is_hex(digits := buffer[start:line_end].partition(b";")[0].strip()):
            raise ConnectionError("the answer is not HTTP")
        if size := int(digits, 16):
            if len(buffer) < (end := line_end + 2 + size) + 2:
                break
            parts.append(buffer[line_end + 2 : end])
            start = end + 2
        elif (end := buffer.find(b"\r\n\r\n", line_end)) >= 0:  # past any trailers
            start, has_ended = end + 4, True
        else:
            break
    del buffer[:start]
    return b"".join(parts), has_ended
