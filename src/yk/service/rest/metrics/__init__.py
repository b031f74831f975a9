"""Prometheus metrics under YuniKorn's names, computed when they are scraped."""

from yk.service.rest.metrics.collection import scrape
from yk.service.rest.metrics.exposition import CONTENT_TYPE

__all__ = ["CONTENT_TYPE", "scrape"]
