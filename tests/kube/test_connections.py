"""HTTP framing, as proxies in front of an API server may vary it."""

import asyncio
import ssl

import pytest

from yk.kube.api.connections import Connection, Route, parse_url

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
ROUTE = Route(parse_url("http://127.0.0.1"), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), None, None)


class Sink:
    def write(self, data):
        pass

    def is_closing(self):
        return False


def exchange(answer, step, closes=False, target="/"):
    """The body, and whether the connection may be used again, when the answer comes `step` bytes at a time."""

    async def scenario():
        reader = asyncio.StreamReader()
        connection = Connection(ROUTE, reader, Sink())

        async def ask():
            return await connection.read(await connection.send("GET", target, {}))

        body = asyncio.create_task(ask())
        for start in range(0, len(answer), step):
            reader.feed_data(answer[start : start + step])
            await asyncio.sleep(0)
        if closes:
            reader.feed_eof()
        return await asyncio.wait_for(body, 60), connection.is_reusable

    return asyncio.run(scenario())


@pytest.mark.parametrize("step", [1, 2, 3, 7, 1000])
@pytest.mark.parametrize(
    ("answer", "body", "is_reusable"),
    [
        (OK + b"content-LENGTH:  2\r\n\r\nhi", b"hi", True),
        (CHUNKED + b"5\r\n0\r\n\r\n\r\nA;x=y\r\n0123456789\r\n0\r\n\r\n", b"0\r\n\r\n0123456789", True),
        (CHUNKED + b"2\r\nhi\r\n0\r\nTrailer: x\r\n\r\n", b"hi", True),
        (b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 204\r\n\r\n", b"", True),
        (OK + b"Connection: Close\r\nContent-Length: 2\r\n\r\nhi", b"hi", False),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhi", b"hi", False),
    ],
)
def test_a_body_is_read_however_it_is_framed_and_split(answer, body, is_reusable, step):
    assert exchange(answer, step) == (body, is_reusable)


def test_a_body_without_a_length_ends_with_the_connection():
    assert exchange(OK + b"\r\nhi", 1, closes=True) == (b"hi", False)


@pytest.mark.parametrize("whole", [OK + b"Content-Length: 2\r\n\r\nhi", CHUNKED + b"2\r\nhi\r\n0\r\n\r\n"])
def test_an_answer_cut_anywhere_is_an_error(whole):
    for length in range(len(whole)):
        with pytest.raises(ConnectionError):
            exchange(whole[:length], 1000, closes=True)


@pytest.mark.parametrize(
    "answer",
    [b"SSH-2.0\r\n\r\n", b"x" * 100_000, CHUNKED + b"-2\r\nhi\r\n", OK + b"Content-Length: -1\r\n\r\n"],
    ids=["status", "endless head", "chunk", "length"],
)
def test_what_is_not_http_is_an_error(answer):
    with pytest.raises(ConnectionError):
        exchange(answer, 100_000)


def test_a_path_cannot_add_to_the_request():
    with pytest.raises(ValueError, match="must be quoted"):
        exchange(b"", 1, target="/a HTTP/1.1\r\nImpersonate-User: b")


@pytest.mark.parametrize("url", ["127.0.0.1:6443", "socks5://proxy", "https://", "https://a:b", "https://a/b c"])
def test_an_unusable_url_is_refused(url):
    with pytest.raises(ValueError, match=r"URL|Port"):
        parse_url(url)
