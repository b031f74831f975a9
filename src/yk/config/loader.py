"""`Config`: from a file or a string to validated partitions."""

import os
from dataclasses import dataclass, field

from yk.config.bounds import MAX_SIZE
from yk.config.model import PartitionConfig
from yk.config.partitions import read_partitions
from yk.config.report import Report
from yk.config.wrappers import unwrap
from yk.errors import ConfigProblem, InvalidInputError

_DEFAULT_TEXT = """\
partitions:
  - name: default
    placementrules:
      - name: tag
        value: namespace
        create: true
    queues:
      - name: root
        submitacl: '*'
"""
_TOO_LARGE = f"the configuration is too large: the limit is {MAX_SIZE >> 20} MiB"


@dataclass(frozen=True, slots=True)
class Config:
    """A validated queues.yaml. Make one with `load`, `parse` or `default`."""

    partitions: tuple[PartitionConfig, ...]
    warnings: tuple[ConfigProblem, ...]
    text: str = field(repr=False)  # queues.yaml itself, without any ConfigMap or Helm values around it

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Config":
        """Read a UTF-8 file as `parse` reads a string. A file that cannot be read raises `ConfigError` too."""
        source = os.fspath(path)
        report = Report(source)
        try:
            with open(source, "rb") as file:
                content = file.read(MAX_SIZE + 1)
        except (OSError, ValueError) as error:
            report.abort(None, None, f"cannot read the file: {getattr(error, 'strerror', None) or error}")
        if len(content) > MAX_SIZE:
            report.abort(None, None, _TOO_LARGE)
        try:
            text = content.decode()
        except UnicodeDecodeError as error:
            report.abort(content.count(b"\n", 0, error.start) + 1, None, "this is not UTF-8 text; save it as UTF-8")
        return cls.parse(text, source)

    @classmethod
    def parse(cls, text: str, source: str = "<string>") -> "Config":
        """Read queues.yaml, or a ConfigMap or Helm values file that holds it. `source` names it in messages.

        Raises `ConfigError` with every problem found.
        """
        if not isinstance(text, str):
            raise InvalidInputError(f"a configuration must be a str, not {type(text).__name__}")
        report = Report(source)
        if len(text) > MAX_SIZE:
            report.abort(None, None, _TOO_LARGE)
        text, tree = unwrap(text.removeprefix("\ufeff"), report)
        if not text:
            report.warn(None, None, "the configuration is empty, so the default one applies")
            return cls(cls.default().partitions, report.conclude(), _DEFAULT_TEXT)
        partitions = read_partitions(tree, report)
        return cls(partitions, report.conclude(), text)

    @classmethod
    def default(cls) -> "Config":
        """YuniKorn's default: anyone may submit, and each `namespace` tag gets a queue of its own."""
        return cls.parse(_DEFAULT_TEXT, "<default>")
