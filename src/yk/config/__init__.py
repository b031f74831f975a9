"""queues.yaml, read into a validated and immutable `Config`."""

from yk.config.loader import Config

__all__ = ["Config"]
