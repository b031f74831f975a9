"""Writing a report whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from yk.sim.errors import SimulationError


def check_target(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse before the run, not after it."""
    if os.path.exists(path):
        if any(os.path.exists(source) and path.samefile(source) for source in inputs):
            raise SimulationError(f"{path}: this is one of the input files; choose another name for the output")
        if not path.is_file():
            raise SimulationError(f"{path}: cannot write here: it is not an ordinary file")
    elif not os.path.isdir(path.parent):
        raise SimulationError(f"{path}: cannot write the file: there is no folder {path.parent}")


def check_distinct(first: Path, second: Path) -> None:
    if os.path.realpath(first) == os.path.realpath(second):
        raise SimulationError(f"{first}: --out and --report need a file each")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` once it is complete."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".yk-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="") as file:
            yield file
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise SimulationError(f"{path}: cannot write the file: {error.strerror or error}") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()
