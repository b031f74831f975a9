"""Serves the dashboard: the files of `static/`, as they are."""

from hashlib import sha256
from importlib.resources import files

from fastapi import FastAPI, Request, Response

# Not left to `mimetypes`, whose answer for ".js" depends on the host; a module of the wrong type does not load.
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

# With Trusted Types required and none defined, the browser refuses to turn any string into markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def mount(app: FastAPI) -> None:
    """Add the page at `/`, and its files under `/dashboard/`."""
    for file in files(__name__).joinpath("static").iterdir():
        if media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]):
            _serve(app, "/" if file.name == "index.html" else f"/dashboard/{file.name}", file.read_bytes(), media_type)


def _serve(app: FastAPI, path: str, content: bytes, media_type: str) -> None:
    headers = _HEADERS | {"ETag": f'W/"{sha256(content).hexdigest()[:16]}"'}

    async def send(request: Request) -> Response:
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return Response(content, headers=headers, media_type=media_type)

    app.add_route(path, send, methods=["GET"], include_in_schema=False)
