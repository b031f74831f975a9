"""Puts the shapes of the answers into the OpenAPI document, which FastAPI cannot read off a streamed body."""

from typing import Any

import msgspec
from fastapi import FastAPI

from yk.service.rest import shapes

# The prefix keeps these apart from the models of /yk/v1, which have some of the same names.
_PREFIX = "ws."
_REFERENCE = f"#/components/schemas/{_PREFIX}{{name}}"

_components: dict[str, Any] = {}


def _content(shape: Any, media_type: str = "application/json") -> dict[str, Any]:
    (schema,), components = msgspec.json.schema_components([shape], ref_template=_REFERENCE)
    _components.update({_PREFIX + name: component for name, component in components.items()})
    return {media_type: {"schema": schema}}


def answers(shape: Any, *media_types: str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    contents = [_content(shape, media_type) for media_type in media_types or ["application/json"]]
    return {200: {"content": {name: body for content in contents for name, body in content.items()}}, **REFUSALS}


REFUSALS: dict[int | str, dict[str, Any]] = {
    "default": {"description": "A refusal, with its status and reason.", "content": _content(shapes.Error)}
}


def publish_shapes(app: FastAPI) -> None:
    generate = app.openapi

    def generate_with_shapes() -> dict[str, Any]:
        document = generate()
        document.setdefault("components", {}).setdefault("schemas", {}).update(_components)
        return document

    app.openapi = generate_with_shapes  # type: ignore[method-assign]
