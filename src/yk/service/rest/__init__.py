"""The HTTP face of a service: YuniKorn's REST API and metrics, yk's own routes, and the dashboard."""

from yk.service.rest.app import create_app

__all__ = ["create_app"]
